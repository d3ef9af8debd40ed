"""Asks a VLM what stands on one square of a map."""

from typing import Protocol

from drone_core.camera import encode_jpeg
from drone_core.judgment import JudgmentStatus
from drone_core.maps import RegisteredMap
from drone_perception.vlm.choice import Choice, choose
from drone_perception.vlm.client import VlmClient
from drone_perception.vlm.pictures import outline_third

PATCH_M = 48.0
SQUARE_M = PATCH_M / 3  # the part that is judged; the rest is its context
PATCH_PX = 336
PATCH_QUALITY = 88
QUESTION = "This is a map photographed from above. What does the red square mostly hold?"
CLASSES = ("street", "building", "trees", "parking", "elevated road")
OPEN_CLASSES = ("street", "parking")
OPEN_ABOVE = 0.5


class PatchJudge(Protocol):
    def __call__(self, x: float, y: float) -> float | None:
        """The chance that the square round a point is open ground; None if it cannot say."""


class VlmPatchJudge:
    """Asks about each point once. A server that stops answering raises InfrastructureError."""

    def __init__(self, client: VlmClient, chart: RegisteredMap) -> None:
        self._client, self._chart = client, chart
        self.choices: dict[tuple[float, float], Choice] = {}

    def __call__(self, x: float, y: float) -> float | None:
        return openness(self.ask(x, y))

    def ask(self, x: float, y: float) -> Choice:
        point = round(float(x), 1), round(float(y), 1)
        if point not in self.choices:
            picture = outline_third(self._chart.patch(*point, PATCH_M, PATCH_PX), 1, 1)
            choice = choose(self._client, QUESTION, CLASSES, encode_jpeg(picture, PATCH_QUALITY))
            if choice.status is JudgmentStatus.NO_REPLY:
                raise self._client.failure(f"gave no answer about the map ({choice.raw})")
            self.choices[point] = choice
        return self.choices[point]


def openness(choice: Choice) -> float | None:
    if choice.probabilities:
        return sum(choice.probabilities[name] for name in OPEN_CLASSES)
    return None if choice.answer is None else float(choice.answer in OPEN_CLASSES)
