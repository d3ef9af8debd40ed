"""Gives each job slot a ROS domain that nobody else on this machine is using."""

import contextlib
import queue
import socket
from collections.abc import Iterator
from functools import cache

from drone_core.errors import InfrastructureError, InputError
from drone_core.ros.transport import user_domain, watch_hint
from drone_core.runtime.progress import Progress

DOMAINS = range(101, 0, -1)  # beyond 101, DDS ports meet the kernel's; users pick the low ones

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
    if not _lock(user_domain()):
        raise InputError(
            f"another flight is using ROS domain {user_domain()}; set ROS_DOMAIN_ID to a free one"
        )
    return user_domain()


def _lock_free_domain() -> int:
    for domain in DOMAINS:
        if domain != user_domain() and _is_silent(domain) and _lock(domain):
            return domain
    raise InfrastructureError("every ROS domain on this machine is in use; lower --jobs")


def _lock(domain: int) -> bool:
    """An abstract socket: it has no file, binds every user, and is freed when its holder dies."""
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0dronelab-ros-domain-{domain}")
    except OSError:
        lock.close()
        return False
    _locks.append(lock)
    return True


def _is_silent(domain: int) -> bool:
    first_participant_port = 7410 + 250 * domain
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", first_participant_port))
        except OSError:
            return False
    return True
