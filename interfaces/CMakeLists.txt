cmake_minimum_required(VERSION 3.20)
project(drone_interfaces)
include(messages.cmake)
