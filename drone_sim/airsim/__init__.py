"""Flies Cosys-AirSim and Microsoft AirSim, through the cosysairsim client."""
