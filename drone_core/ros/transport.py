"""Keeps ROS traffic on this machine, unless the user asks otherwise."""

import os
import sys

from rclpy.utilities import get_rmw_implementation_identifier

from drone_core.errors import InputError
from drone_core.paths import data_folder

NETWORK_VARIABLE = "DRONELAB_ROS_NETWORK"
MAX_DOMAIN = 232


def configure_transport() -> None:
    """Call before rclpy.init."""
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)  # the ROS wheels leave it unset
    if os.environ.get(NETWORK_VARIABLE) == "1":
        return
    # A sourced ROS sets the range to SUBNET, so its value says nothing about the user's wish.
    # Given LOCALHOST, Fast DDS would add shared memory and unbound sockets to our profile's one.
    fast_dds = "fastrtps" in get_rmw_implementation_identifier()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT" if fast_dds else "LOCALHOST"
    profile = str(data_folder() / "config" / "fastdds_loopback.xml")
    os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = profile
    if os.environ.get("ROS_DISTRO") == "jazzy":
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = profile


def user_domain() -> int:
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not text.isdecimal() or int(text) > MAX_DOMAIN:
        raise InputError(f"ROS_DOMAIN_ID is '{text}'; it must be from 0 to {MAX_DOMAIN}")
    return int(text)


def watch_hint(domains: list[int]) -> str:
    """What another terminal needs in order to see the flights."""
    local = os.environ.get(NETWORK_VARIABLE) != "1"
    others = f"  # or {', '.join(map(str, domains[1:4]))}" if domains[1:] else ""
    return (
        f"To watch: export ROS_DOMAIN_ID={domains[0]}"
        f"{' ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST' * local}{others}"
    )
