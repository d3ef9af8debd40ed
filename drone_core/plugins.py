"""Finds a user's own arm or judgment source: FILE.py:CLASS, or an entry point's name."""

import importlib.metadata
import importlib.util
import inspect
import sys
from functools import cache
from pathlib import Path

from drone_core.errors import InputError

ARMS = "dronelab.arms"
SOURCES = "dronelab.sources"


def installed_plugins(group: str) -> list[str]:
    return sorted(importlib.metadata.entry_points(group=group).names)


def is_plugin(name: str, group: str) -> bool:
    return ".py:" in name or name in installed_plugins(group)


@cache
def load_plugin(name: str, group: str) -> type:
    file, _, class_name = name.rpartition(":")
    if file and not Path(file).is_file():
        raise InputError(f"{name}: there is no file {file}")
    try:
        if file:
            return _class_in_file(Path(file), class_name)
        return importlib.metadata.entry_points(group=group)[name].load()
    except Exception as error:  # it is the user's code, so anything may be raised
        raise InputError(f"{name}: cannot be loaded: {type(error).__name__}: {error}") from error


def plugin_file(name: str, group: str) -> Path:
    return Path(name.rpartition(":")[0] or inspect.getfile(load_plugin(name, group)))


def _class_in_file(file: Path, class_name: str) -> type:
    spec = importlib.util.spec_from_file_location(f"dronelab_plugin_{file.stem}", file)
    assert spec and spec.loader  # holds for any .py file
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, class_name)
