"""Has the model loaded and answering before a flight, and keeps it loaded through one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from drone_core.judgment import JudgmentStatus
from drone_core.settings import Settings
from drone_perception.vlm import pictures, replies
from drone_perception.vlm.choice import Choice, choose
from drone_perception.vlm.client import THOUGHT, Prompt, VlmClient

COLOUR = "white"
REMINDER_S = 120.0  # Ollama unloads a model after 300 idle seconds
REMINDER = Prompt("reminder", "Be brief.", ["Hello."], replies.record(), max_tokens=1)


class Ready(NamedTuple):
    model: str  # as the server names it
    colour: Choice  # what it made of a picture that is all COLOUR


def require_vlm(settings: Settings) -> Ready:
    """Returns once the model has loaded and replied about a picture; else InfrastructureError.

    A wrong or wordy reply passes, since a poor model is a result.
    """
    vlm = settings.vlm
    client = VlmClient(vlm)
    served = client.check()
    side = pictures.SQUARE_PX
    white = pictures.square_jpeg(np.full((side, side, 3), 255, np.uint8))
    question = "Which colour is this picture?"
    choice = choose(client, question, (COLOUR, "black"), white, vlm.load_timeout_s)
    if choice.status is JudgmentStatus.NO_REPLY:
        raise client.failure(f"cannot show a picture to '{vlm.model}' ({choice.raw})")
    if _never_reaches_an_answer(choice):
        raise client.failure(
            f"gets no answer from '{vlm.model}' to a one-word question, only {choice.raw!r:.60}; "
            "turn its thinking off in the server, or name a model that does not think"
        )
    return Ready(served, choice)


@contextmanager
def kept_warm(settings: Settings) -> Iterator[None]:
    """An arm that only scans may ask nothing for minutes, and would then wait for a load."""
    require_vlm(settings)
    client, over = VlmClient(settings.vlm), threading.Event()

    def remind() -> None:
        while not over.wait(REMINDER_S):
            client.ask(REMINDER, settings.vlm.load_timeout_s)

    threading.Thread(target=remind, daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _never_reaches_an_answer(choice: Choice) -> bool:
    said = choice.raw.strip()
    cut_off = choice.status is JudgmentStatus.TRUNCATED
    return choice.answer is None and (cut_off or not said or said.startswith(THOUGHT))
