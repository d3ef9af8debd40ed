"""dronelab.yaml: the settings that the user keeps in the working folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from drone_core.errors import InputError
from drone_core.files.documents import parse_document
from drone_core.settings import Settings, flatten

USER_FILE = Path("dronelab.yaml")


def named_settings(typed: Mapping[str, Any], origin: str) -> dict[str, Any]:
    """The settings that the user named, checked: the file's, then those typed at `origin`."""
    saved = (parse_document(USER_FILE) or {}) if USER_FILE.is_file() else {}
    if not isinstance(saved, dict):
        raise InputError(f"{USER_FILE}: expected settings, such as 'flight.cruise_speed: 4'")
    values = Settings().changed(saved, str(USER_FILE)).changed(typed, origin).flat()
    return {name: values[name] for name in flatten(saved) | flatten(typed)}
