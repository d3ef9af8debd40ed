"""Writes a cycle's state and obstacle field over its frame."""

import math

import cv2
import numpy as np

from drone_analysis import palette
from drone_analysis.language import number
from drone_analysis.run.flight import Flight
from drone_core.geometry import Array

BAND = 20  # pixels
WHITE, RED = (255, 255, 255), (255, 70, 60)
Colour = tuple[int, ...]


def rgb(colour: str) -> Colour:
    return tuple(bytes.fromhex(colour.removeprefix("#")))


def annotate(picture: Array, flight: Flight, row: int) -> Array:
    """Draws on the picture, and gives it back with a band of text above and below."""
    _draw_field(picture, flight, row)
    framed = cv2.copyMakeBorder(picture, BAND, BAND, 0, 0, cv2.BORDER_CONSTANT, value=(20, 24, 30))
    decision, truth = flight.decision.messages[row], flight.truth.messages[row]
    (x, y, z), speed = truth.position, math.hypot(*truth.velocity)
    cv2.rectangle(
        framed, (0, 0), (7, BAND - 1), rgb(palette.ROUTES.get(decision.route, "#888888")), -1
    )
    goal = f"{decision.wp_label[:22]} {decision.dist_to_wp_m:.0f} m"
    write(framed, f"{decision.route}  {decision.action}  >  {goal}", 13, 14)
    place = f"x {_tenths(x)}  y {_tenths(y)}  alt {_tenths(-z)} m  {_tenths(speed)} m/s"
    when = f"#{decision.cycle}  {_tenths(flight.t[row])} s"
    heading = f"yaw {math.degrees(truth.attitude[2]):z.0f}"
    write(framed, f"{when}  {place}  {heading}", 6, len(framed) - 6)
    if truth.contact:
        cv2.rectangle(framed, (0, BAND), (framed.shape[1] - 1, len(framed) - BAND), RED, 6)
    return framed


def _draw_field(picture: Array, flight: Flight, row: int) -> None:
    """A blocked cell is boxed in red. A cell shows its time to collision, or ? without evidence."""
    field = flight.field.messages[row]
    ys, xs = ([side * third // 3 for third in range(4)] for side in picture.shape[:2])
    for inner in (1, 2):
        for line in (picture[ys[inner]], picture[:, xs[inner]]):
            line[:] = line // 2 + 110
    for cell, (ttc, confidence) in enumerate(zip(field.ttc_s, field.confidence, strict=True)):
        band, sector = divmod(cell, 3)
        left, top = xs[sector], ys[band]
        if field.blocked[cell]:
            corner = xs[sector + 1] - 2, ys[band + 1] - 2
            cv2.rectangle(picture, (left + 2, top + 2), corner, RED, 2)
        if text := "?" if confidence == 0 else f"{_tenths(ttc)} s" if ttc < 20 else "":
            picture[top + 4 : top + 20, left + 4 : left + 11 + 7 * len(text)] //= 3
            write(picture, text, left + 7, top + 16)


def _tenths(value: float) -> str:
    return number(value, 1).replace("−", "-")  # OpenCV 4 writes only ASCII


def write(picture: Array, text: str, x: int, y: int) -> None:
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.42, WHITE, 1, cv2.LINE_AA)


def blank(width: int, height: int, text: str) -> Array:
    picture = np.full((height, width, 3), 40, np.uint8)
    write(picture, text, 12, height // 2)
    return picture
