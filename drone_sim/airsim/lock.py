"""Keeps two of the user's commands from driving one simulator."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from filelock import FileLock, Timeout

from drone_core.errors import InputError
from drone_core.files.paths import config_folder
from drone_core.settings import Settings


@contextmanager
def simulator_lock(settings: Settings) -> Iterator[None]:
    """The lock goes when its process does."""
    airsim = settings.airsim
    try:
        host = socket.gethostbyname(airsim.host)  # so that localhost and 127.0.0.1 are one
    except (OSError, UnicodeError):
        host = airsim.host  # connecting will say what is wrong with it
    lock = FileLock(config_folder() / "locks" / quote(f"{host}-{airsim.port}.lock", safe=""))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another dronelab command is using AirSim at {airsim.address}; wait for it to end"
        ) from None
    with held:
        yield
