"""Reads YAML and JSON files into checked models, with errors that name file, field and cause."""

import difflib
import json
import logging
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import yaml
from bs4.dammit import UnicodeDammit
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from drone_core.errors import InputError

MAX_DOCUMENT_BYTES = 32 << 20
MAX_NESTING = 32
MAX_VALUES = 4_000_000  # with YAML aliases expanded

logging.getLogger("bs4").addHandler(logging.NullHandler())  # it warns of any empty file

Model = TypeVar("Model", bound=BaseModel)


class Document(BaseModel):
    """Base of all that users write: immutable, finite, and with no key that we do not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.keys() <= _keys_of(cls):
            return data
        tidy = {str(key).strip().lower(): value for key, value in data.items()}
        if len(tidy) < len(data):
            raise ValueError("two keys differ only in letter case or spacing")
        for key in sorted(tidy.keys() - cls.model_fields.keys()):
            raise ValueError(f"unknown key '{key}'; {suggest(key, list(cls.model_fields))}")
        return tidy


@cache
def _keys_of(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(model.model_fields)


def suggest(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f"did you mean '{close[0]}'?" if close else f"use one of {', '.join(known)}"


def read_text(path: Path, max_bytes: int = MAX_DOCUMENT_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes >> 20} MB")
    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_document(path: Path, model: type[Model]) -> Model:
    return validate(parse_document(path), model, str(path))


def parse_document(path: Path) -> Any:
    text = read_text(path)
    try:
        if path.suffix.lower() == ".json":
            return json.loads(text, object_pairs_hook=_unique_keys)
        _check_extent(text)
        return yaml.load(text, _Loader)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: line {error.lineno}: not valid JSON: {error.msg}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(f"{path}: line {line}: not valid YAML: {error.problem}") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested deeper than the limit of {MAX_NESTING}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from error


def validate(data: Any, model: type[Model], origin: str) -> Model:
    """`data` as a `model`, or an InputError about its first fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        field = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in fault["loc"])
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "model_type":
            cause = "expected keys with values"
        if fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
            cause += f", not {fault['input']!r:.60}"
        raise InputError(": ".join(filter(None, [origin, field.lstrip("."), cause]))) from error


def _unique_keys(pairs: list[tuple[Hashable, Any]]) -> dict[Hashable, Any]:
    mapping: dict[Hashable, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key '{key}' is given twice")
        mapping[key] = value
    return mapping


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated key, whose first value PyYAML would drop in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        _unique_keys([(str(key.value), None) for key, _ in node.value])
        return super().construct_mapping(node, deep)


def _check_extent(text: str) -> None:
    """Measures a YAML text from its events, before anything recurses or expands an alias."""
    values = 0
    opened: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(text, yaml.CSafeLoader):
        values += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.AliasEvent) and event.anchor in dict(opened):
            line = event.start_mark.line + 1 if event.start_mark else "?"
            raise ValueError(f"line {line}: the anchor &{event.anchor} refers to itself")
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = values - before
        if len(opened) > MAX_NESTING:
            raise RecursionError
        if values > MAX_VALUES:
            raise ValueError(f"more than the limit of {MAX_VALUES} values")
