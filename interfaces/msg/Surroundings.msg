# What the remembered obstacle points leave free around the vehicle. +Inf: nothing known there.
float32[] free_m      # along level tubes at equal steps of azimuth, clockwise from the nose
float64 above_m
float64 below_m
float64[3] nearest    # from the vehicle to the nearest point, NED m; NaN if there is none
