"""Where each picture was really taken: odometry, as the pictures themselves correct it."""
