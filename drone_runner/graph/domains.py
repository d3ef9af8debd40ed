"""Gives each job slot a ROS domain that nobody else on this machine is using."""

import contextlib
import queue
import socket
from collections.abc import Iterator
from functools import cache

from drone_core.errors import InputError
from drone_core.ros.domain_locks import lock, lock_free_domain
from drone_core.ros.transport import user_domain, watch_hint
from drone_core.runtime.progress import Progress

_locks: list[socket.socket] = []  # held until this process ends
_idle: queue.SimpleQueue[int] = queue.SimpleQueue()


def reserve(count: int, users_own: bool, watched: bool = True) -> int:
    """Locks domains now, to say where to watch, and returns the first."""
    if users_own:
        domains = [lock_user_domain()]
    else:
        domains = [_lock_free_domain() for _ in range(count)]
        for domain in domains:
            _idle.put(domain)
    if watched or users_own:
        Progress.say(watch_hint(domains))
    return domains[0]


@contextlib.contextmanager
def lease(users_own: bool = False) -> Iterator[int]:
    if users_own:
        yield lock_user_domain()
        return
    try:
        domain = _idle.get_nowait()
    except queue.Empty:
        domain = _lock_free_domain()
    try:
        yield domain
    finally:
        _idle.put(domain)


@cache
def lock_user_domain() -> int:
    """For flights in real time, which stay where the user's own tools are listening."""
    if not (held := lock(user_domain())):
        raise InputError(
            f"another flight is using ROS domain {user_domain()}; set ROS_DOMAIN_ID to a free one"
        )
    _locks.append(held)
    return user_domain()


def _lock_free_domain() -> int:
    domain, held = lock_free_domain()
    _locks.append(held)
    return domain
