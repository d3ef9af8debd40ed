# How far the runner is.
string lote
uint32 done
uint32 total
float64 seconds_left  # NaN until a run has finished
string last_run
