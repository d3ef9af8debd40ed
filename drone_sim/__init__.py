"""The vehicle: embedded simulator, AirSim adapter, AirSim-protocol server and audit."""
