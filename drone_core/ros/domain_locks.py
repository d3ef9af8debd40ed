"""Takes a ROS domain that nobody else on this machine is using."""

import socket

from drone_core.errors import InfrastructureError
from drone_core.ros.transport import user_domain

DOMAINS = range(101, 0, -1)  # beyond 101, DDS ports meet the kernel's; users pick the low ones
PARTICIPANTS = 32  # that the loopback profile looks for in a domain


def ports_of(domain: int) -> range:
    """Those that its participants listen on, two each, after the ten that are for multicast."""
    first = 7400 + 250 * domain
    return range(first, first + 10 + 2 * PARTICIPANTS)


def lock(domain: int) -> socket.socket | None:
    """An abstract socket: it has no file, binds every user, and is freed when its holder dies."""
    held = socket.socket(socket.AF_UNIX)
    try:
        held.bind(f"\0dronelab-ros-domain-{domain}")
    except OSError:
        held.close()
        return None
    return held


def lock_free_domain() -> tuple[int, socket.socket]:
    for domain in DOMAINS:
        if domain != user_domain() and _is_silent(domain) and (held := lock(domain)):
            return domain, held
    raise InfrastructureError("every ROS domain on this machine is in use; lower --jobs")


def _is_silent(domain: int) -> bool:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", ports_of(domain)[10]))
        except OSError:
            return False
    return True
