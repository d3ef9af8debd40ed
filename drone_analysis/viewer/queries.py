"""What the viewer tells of each query: its answer, its own sub-goal, and its frames."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from drone_analysis.bag import Bag
from drone_analysis.run.cycle_table import plain
from drone_analysis.run.flight import Flight, load_flight
from drone_analysis.run.spans import Consultation, sets_subgoal
from drone_core.camera import Camera, decode_jpeg
from drone_core.errors import InputError
from drone_core.files.outputs import writing
from drone_core.geometry import Array, Pose
from drone_core.ros import standard, topics
from drone_core.run_spec import RunFolder

PHOTOS = "photos"  # the folder


def told_queries(bag: Bag, flight: Flight, asked: list[Consultation]) -> list[dict[str, Any]]:
    points = {event.query_id: event.point for _, event in flight.events if sets_subgoal(event)}
    # A sub-goal is placed by odometry, so only odometry tells which sector it was in.
    stamps = {int(s) for c in asked if c.query.id in points for s in c.query.frame_stamps_ns}
    odometry = bag.messages(topics.ODOMETRY, at=stamps)
    poses = {stamp: standard.read_pose(message) for _, stamp, message in odometry}
    told = []
    for consultation in asked:
        query, subgoal = consultation.query, None
        if (point := points.get(query.id)) is not None:
            view, cell = _sector(bag.camera, [*map(poses.get, query.frame_stamps_ns)], point)
            subgoal = {"point": plain(point), "view": view, "cell": cell}
        photos = [name for name, _ in _photos(bag.folder, flight, query)]
        told.append(_told(flight, consultation) | {"subgoal": subgoal, "photos": photos})
    return told


def save_photos(folder: RunFolder, out: Path) -> int:
    """Every query's frames as they were recorded, at their full size. Gives their number."""
    flight, names = load_flight(folder), dict[int, list[str]]()
    for query in flight.queries.messages:
        for name, stamp in _photos(folder, flight, query):
            names.setdefault(stamp, []).append(name)
    with Bag(folder) as bag:
        if not bag.count(topics.FRAME):
            raise InputError(f"{folder.path}: its bag holds no frames")
        with writing(out / PHOTOS) as scratch:
            for frame in filter(lambda frame: frame.jpeg, bag.frames(set(names))):
                bgr = cv2.cvtColor(decode_jpeg(frame.jpeg), cv2.COLOR_RGB2BGR)
                png = cv2.imencode(".png", bgr)[1]
                for name in names[frame.stamp_ns]:
                    png.tofile(scratch / name)
            return len(list(scratch.iterdir()))


def _photos(folder: RunFolder, flight: Flight, query: Any) -> Iterator[tuple[str, int]]:
    """The file name and the stamp of each frame."""
    stamps = query.frame_stamps_ns.tolist()
    for stamp, row in zip(stamps, flight.rows_at(stamps), strict=True):
        yield f"photo-{folder.path.name}-query-{query.id}-cycle-{row + 1}.png", stamp


def _sector(
    camera: Camera, poses: list[Pose | None], point: Array
) -> tuple[int, int] | tuple[None, None]:
    """The view that looks most nearly at a point, and which of its nine cells holds it."""
    side = min(camera.width, camera.height) / camera.focal / 3
    found = []
    for view, pose in enumerate(poses):
        ahead, right, down = (point - pose.position) @ pose.rotation if pose else np.zeros(3)
        if ahead > 0:
            row, column = (round(part / ahead / side) + 1 for part in (down, right))
            if 0 <= row < 3 and 0 <= column < 3:
                found.append((abs(right / ahead), view, 3 * row + column))
    return min(found)[1:] if found else (None, None)


def _told(flight: Flight, consultation: Consultation) -> dict[str, Any]:
    query, answer = consultation.query, consultation.answer
    views = [
        {"free": view.free.tolist(), "depth": plain(view.depth_m.round(1)), "scene": view.scene}
        for view in (answer.views if answer else ())
    ]
    goal = query.goal_distance_m, query.goal_azimuth_deg, query.goal_elevation_deg
    return {
        "id": query.id,
        "kind": query.kind,
        "row": consultation.asked,
        "settled": consultation.settled,
        "outcome": consultation.outcome,
        "frames": flight.rows_at(query.frame_stamps_ns).tolist(),
        "goal": [query.goal_label, *plain(np.array(goal))],
        "views": views,
        "answer": answer
        and {
            **{key: getattr(answer, key) for key in ("status", "source", "prompt", "raw")},
            "latency": round(answer.latency_ms, 1),
        },
    }
