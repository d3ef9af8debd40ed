"""Has the model loaded and answering before a flight, and keeps it loaded through one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from drone_core.judgment import JudgmentStatus
from drone_core.settings import Settings
from drone_perception.vlm import pictures, replies
from drone_perception.vlm.choice import Choice, choose
from drone_perception.vlm.client import THOUGHT, Prompt, VlmClient

GREY_LEVELS = {"white": 255, "black": 0}
REMINDER_S = 120.0  # Ollama unloads a model after 300 idle seconds
REMINDER = Prompt("reminder", "Be brief.", ["Hello."], replies.record(), max_tokens=1)


def require_vlm(settings: Settings) -> str:
    """The model's name, once it has loaded and replied about a picture; else InfrastructureError.

    A wrong or wordy reply passes, since a poor model is a result.
    """
    vlm = settings.vlm
    client = VlmClient(vlm)
    served = client.check()
    choice = _ask_colour(client, "white")
    if choice.status is JudgmentStatus.NO_REPLY:
        raise client.failure(f"cannot show a picture to '{vlm.model}' ({choice.raw})")
    if _never_reaches_an_answer(choice):
        raise client.failure(
            f"gets no answer from '{vlm.model}' to a one-word question, only {choice.raw!r:.60}; "
            "turn its thinking off in the server, or name a model that does not think"
        )
    return served


def colours_seen(settings: Settings) -> dict[str, Choice]:
    """Of two pictures, since Ollama lets a model with no vision answer from the text alone."""
    client = VlmClient(settings.vlm)
    return {colour: _ask_colour(client, colour) for colour in GREY_LEVELS}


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


def _ask_colour(client: VlmClient, colour: str) -> Choice:
    side = pictures.SQUARE_PX
    jpeg = pictures.square_jpeg(np.full((side, side, 3), GREY_LEVELS[colour], np.uint8))
    question = "Which colour is this picture?"
    return choose(client, question, tuple(GREY_LEVELS), jpeg, client.settings.load_timeout_s)


def _never_reaches_an_answer(choice: Choice) -> bool:
    said = choice.raw.strip()
    cut_off = choice.status is JudgmentStatus.TRUNCATED
    return choice.answer is None and (cut_off or not said or said.startswith(THOUGHT))
