"""Trains the compact depth network: python -m drone_lab.training"""
