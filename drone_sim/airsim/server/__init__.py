"""The embedded simulator behind AirSim's protocol, as strict as the real server."""
