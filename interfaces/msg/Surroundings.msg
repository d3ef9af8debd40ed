# What the remembered obstacle points leave free around the vehicle. +Inf: nothing known there.
float32[] free_m      # along level tubes at equal steps of azimuth, clockwise from the nose
float64 above_m
float64 below_m
float64[3] nearest    # to the nearest point at the vehicle's height, NED m; NaN if there is none
float32[] higher_m    # as free_m, for tubes 3 m higher
float32[] lower_m     # and 3 m lower
