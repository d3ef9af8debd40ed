"""The embedded simulator behind AirSim's protocol, as strict as the real server.

It keeps AirSim's traps: exact argument counts and types; BGR in Microsoft's dialect and RGB in
Cosys's; half-precision depth; a collision flag that the first reader clears; commands ignored
without API control, which a reset drops; the watchdog that flies back; teleports drawn a frame
late; `takeoff` and `hover` answering false; and a state that stays Flying until the motors stop.
A call that would crash Unreal gets an error. Each public method in `*_calls.py` is a call.
"""
