import subprocess
import sys

MODULE = """
from numba import njit
from drone_core.kernels import loads_kernels

@njit(cache=True, fastmath=True)
def twice(x):
    return 2 * x

@loads_kernels
def warm_up():
    twice(1.0)
"""


def test_even_a_first_start_runs_kernels_loaded_from_the_cache(tmp_path):
    (tmp_path / "cold.py").write_text(MODULE)
    script = "import cold; cold.warm_up(); print(sum(cold.twice.stats.cache_hits.values()))"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"1"], done.stderr
