import shutil
from pathlib import Path

import nbformat
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[2] / "examples"
WHILE_DEVELOPING = """
import dronelab
for function in (dronelab.fly, dronelab.lote):
    function.__kwdefaults__["allow_dirty"] = True
"""


def test_the_tour_runs_in_a_kernel(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, ignore=shutil.ignore_patterns("runs"), dirs_exist_ok=True)
    tour = nbformat.read(tmp_path / "tour.ipynb", 4)
    tour.cells.insert(0, nbformat.v4.new_code_cell(WHILE_DEVELOPING))
    NotebookClient(tour, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(tour, tmp_path / "flown.ipynb")  # to look at

    outputs = [output for cell in tour.cells for output in cell.get("outputs", [])]
    shown = [output.data for output in outputs if "data" in output]
    assert sum("image/png" in data for data in shown) == 2
    assert "<Run past_the_depot, fsm:depth, seed 7: success" in shown[0]["text/plain"]
    streams = [output for output in outputs if output.output_type == "stream"]
    assert {stream.name for stream in streams} == {"stderr"}
    assert "lote detours: 4/4" in "".join(stream.text for stream in streams)
