"""Makes a run's videos and page from its bag."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from drone_analysis.backdrop import MARGIN_M, backdrop
from drone_analysis.bag import Bag
from drone_analysis.pages import data_url, render
from drone_analysis.run.flight import Flight, load_flight
from drone_analysis.run.metrics import Measurements
from drone_analysis.viewer.follow import Studio
from drone_analysis.viewer.overlay import annotate, blank
from drone_analysis.viewer.story import ending, story
from drone_analysis.viewer.video import resized, write_video
from drone_core.camera import decode_jpeg, encode_jpeg
from drone_core.extent import Extent
from drone_core.files.outputs import require_free, write_output, writing_file
from drone_core.geometry import Array
from drone_core.ros import topics
from drone_core.ros.topics import Topic
from drone_core.run_spec import RunFolder
from drone_core.runtime.progress import Progress
from drone_sim.world.world import world_of

VIDEO_WIDTH, STILL_WIDTH, MAP_WIDTH = 480, 320, 1400
MOST_FULL_STILLS = 500  # more are made smaller, down to half, so that the page opens at once
_SUFFIXES = ("viewer.html", "webm", "follow.webm")


def build_viewer(folder: RunFolder, out: Path | None = None, progress: bool = False) -> Path:
    """Writes the page last, into the run's folder unless `out` names another."""
    flight = load_flight(folder)
    measured = Measurements(flight)
    told = story(measured)
    page = (out or folder.path) / folder.file("viewer.html").name
    require_free(page.with_name(folder.file(suffix).name) for suffix in _SUFFIXES)
    with Bag(folder) as bag:
        footage = _Footage(bag, flight, {row for q in told["queries"] for row in q["frames"]})
        videos = {}
        for suffix, (pictures, caption) in footage.reels().items():
            path = page.with_name(folder.file(suffix).name)
            shown = _counted(pictures, path.name, len(flight.t)) if progress else pictures
            with writing_file(path) as draft:
                write_video(draft, shown, told["rate"])
            videos[suffix] = {"file": quote(path.name), "caption": caption}
        told["camera"] = vars(bag.camera)
    values = {"summary": measured.summary(), "ending": ending(flight), "stills": footage.stills}
    html = render("viewer.html", story=told | _map(folder, flight), videos=videos, **values)
    write_output(page, html.encode())
    return page


def _counted(pictures: Iterator[Array], title: str, total: int) -> Iterator[Array]:
    with Progress(title, total, "frame") as progress:
        for picture in pictures:
            yield picture
            progress.advance()


def _map(folder: RunFolder, flight: Flight) -> dict[str, Any]:
    points = np.vstack([flight.position, flight.mission.route])
    extent = Extent.around(points, MARGIN_M).grown_to_aspect(4 / 3, 4 / 3)
    image, description = backdrop(flight.spec, folder, extent, MAP_WIDTH)
    picture = "" if image is None else data_url("image/jpeg", encode_jpeg(image, 88))
    return {"map": {"bounds": extent, "picture": picture, "description": description}}


class _Footage:
    """The pictures of a run: recorded where the bag has them, else rendered from its world."""

    def __init__(self, bag: Bag, flight: Flight, still_rows: set[int]) -> None:
        self.bag, self.flight, self.still_rows = bag, flight, still_rows
        self.stills: dict[int, str] = {}  # the frames that queries asked about, once filmed

    def reels(self) -> dict[str, tuple[Iterator[Array], str]]:
        world = world_of(self.flight.spec)
        studio = Studio(self.flight, world) if world else None
        reels = {}
        if self.bag.count(topics.FRAME):
            reels["webm"] = self._front(self._recorded(topics.FRAME)), "Front camera"
        elif studio:
            caption = "Front view, rendered again"
            reels["webm"] = self._front(studio.front(self.bag.camera)), caption
        if self.bag.count(topics.FOLLOW):
            pictures = (resized(p, VIDEO_WIDTH) for p in self._recorded(topics.FOLLOW))
            reels["follow.webm"] = pictures, "Follow camera"
        elif studio:
            reels["follow.webm"] = studio.follow(), "Follow view, rendered from the true pose"
        return reels

    def _front(self, frames: Iterator[Array]) -> Iterator[Array]:
        share = MOST_FULL_STILLS / max(len(self.still_rows), MOST_FULL_STILLS)
        width = round(STILL_WIDTH * max(share**0.5, 0.5))
        for row, frame in enumerate(frames):
            if row in self.still_rows:
                still = encode_jpeg(resized(frame, width), 60)
                self.stills[row] = data_url("image/jpeg", still)
            yield annotate(resized(frame, VIDEO_WIDTH), self.flight, row)

    def _recorded(self, topic: Topic) -> Iterator[Array]:
        """A picture for every cycle. A topic that skips cycles shows its latest."""
        camera, messages = self.bag.camera, self.bag.messages(topic)
        picture = missing = blank(camera.width, camera.height, "no picture")
        upcoming = next(messages, None)
        for stamp in self.flight.truth.stamps:
            while upcoming and upcoming[1] <= stamp:
                picture = _decoded(upcoming[2].data.tobytes(), missing)
                upcoming = next(messages, None)
            yield picture


def _decoded(jpeg: bytes, missing: Array) -> Array:
    try:
        return decode_jpeg(jpeg) if jpeg else missing
    except ValueError:
        return missing
