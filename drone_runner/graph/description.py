"""The one description of a run's graph. The runner and flight.launch.py both start it from here."""

import json
from typing import Any

from drone_core.experiment.design import Cell
from drone_core.run_spec import RunFolder, RunSpec
from drone_core.settings import Settings

Graph = dict[str, dict[str, Any]]  # the parameters of each node, by its name
ARMS_NODES = ("flow", "judge", "agent")  # no other is told of an arm's own settings


def lay_out(
    spec: RunSpec, folder: RunFolder, cell: Cell, settings: Settings, model_host: str
) -> Graph:
    """Writes the files that the nodes read. Only the vehicle and the audit are given the world.

    `cell` and `settings` are the spec's, with the full paths of the user's files.
    """
    place = folder.path.resolve()
    place.mkdir(parents=True, exist_ok=True)
    folder.spec.write_text(spec.model_dump_json(indent=1), encoding="utf-8")
    mission = spec.flown_mission
    mission_file = place / "mission.json"
    mission_file.write_text(mission.model_dump_json(exclude_defaults=True), encoding="utf-8")
    world = {"world": spec.level_file or spec.world_name}
    if spec.world:
        world = {"world": str(place / "world.json")}
        (place / "world.json").write_text(json.dumps(spec.world), encoding="utf-8")
    task = {"mission": str(mission_file), "noise_key": spec.noise_key}
    options: Graph = {
        "vehicle": {**world, **task},
        "flow": {},
        "judge": {"strategy": spec.strategy, "model_host": model_host},
        "agent": {**task, "cell": str(cell)},
        "audit": world,
        "recorder": {"folder": str(place)},
    }
    flown, shared = (each.differences(Settings()) for each in (settings, spec.lote_settings))
    return {name: (flown if name in ARMS_NODES else shared) | own for name, own in options.items()}
