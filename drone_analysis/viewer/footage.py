"""The pictures of a run: recorded where the bag has them, else rendered from its world."""

from collections.abc import Iterator
from typing import NamedTuple

from drone_analysis.bag import Bag
from drone_analysis.language import _
from drone_analysis.pages import data_url
from drone_analysis.run.flight import Flight
from drone_analysis.viewer.follow import Studio
from drone_analysis.viewer.overlay import annotate, blank
from drone_analysis.viewer.video import resized
from drone_core.camera import decode_jpeg, encode_jpeg
from drone_core.geometry import Array
from drone_core.ros import topics
from drone_core.ros.topics import Topic
from drone_sim.world.world import world_of

VIDEO_WIDTH = 400
MOST_STILL_BYTES = 8 << 20  # more are made smaller, so that the page opens at once
LEAST_STILL_WIDTH = 160


class Reel(NamedTuple):
    pictures: Iterator[Array]
    caption: str


class Footage:
    def __init__(self, bag: Bag, flight: Flight, still_rows: set[int]) -> None:
        self.bag, self.flight, self.still_rows = bag, flight, still_rows
        self.recorded = bool(bag.count(topics.FRAME))
        self._stills: dict[int, bytes] = {}

    def reels(self) -> dict[str, Reel]:
        """By the name of the view."""
        world = world_of(self.flight.spec)
        studio = Studio(self.flight, world) if world else None
        reels = {}
        if self.recorded:
            caption = _("Front camera. TTC: red is blocked, ? unknown")
            reels["front"] = Reel(self._front(self._recorded(topics.FRAME)), caption)
        elif studio:
            caption = _("Front view, rendered again. TTC: red is blocked, ? unknown")
            reels["front"] = Reel(self._front(self._rendered(studio)), caption)
        if self.bag.count(topics.FOLLOW):
            pictures = (resized(picture, VIDEO_WIDTH) for picture in self._recorded(topics.FOLLOW))
            reels["follow"] = Reel(pictures, _("Follow camera"))
        elif studio:
            reels["follow"] = Reel(studio.follow(), _("Follow view, rendered from the true pose"))
        return reels

    def stills(self) -> tuple[dict[int, str], str]:
        """The frames that queries asked about, once filmed; and whether they are as recorded."""
        stills, quality = self._stills, "whole"
        if (share := MOST_STILL_BYTES / max(sum(map(len, stills.values())), 1)) < 1:
            width = max(round(self.bag.camera.width * share**0.5 * 0.8), LEAST_STILL_WIDTH)
            smaller = ((row, resized(decode_jpeg(jpeg), width)) for row, jpeg in stills.items())
            stills, quality = {row: encode_jpeg(picture, 60) for row, picture in smaller}, "reduced"
        urls = {row: data_url("image/jpeg", jpeg) for row, jpeg in stills.items()}
        return urls, quality if self.recorded else "rendered"

    def _front(self, frames: Iterator[Array]) -> Iterator[Array]:
        for row, frame in enumerate(frames):
            yield annotate(resized(frame, VIDEO_WIDTH), self.flight, row)

    def _rendered(self, studio: Studio) -> Iterator[Array]:
        for row, picture in enumerate(studio.front(self.bag.camera)):
            if row in self.still_rows:
                self._stills[row] = encode_jpeg(picture)
            yield picture

    def _recorded(self, topic: Topic) -> Iterator[Array]:
        """A picture for every cycle. A topic that skips cycles shows its latest."""
        camera, messages = self.bag.camera, self.bag.messages(topic)
        picture = missing = blank(camera.width, camera.height, _("no picture"))
        upcoming, jpeg = next(messages, None), b""
        for row, stamp in enumerate(self.flight.truth.stamps):
            while upcoming and upcoming[1] <= stamp:
                picture = _decoded(jpeg := upcoming[2].data.tobytes(), missing)
                upcoming = next(messages, None)
            if topic is topics.FRAME and row in self.still_rows and picture is not missing:
                self._stills[row] = jpeg
            yield picture


def _decoded(jpeg: bytes, missing: Array) -> Array:
    try:
        return decode_jpeg(jpeg) if jpeg else missing
    except ValueError:
        return missing
