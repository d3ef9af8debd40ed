"""The language of reports and viewers. Messages are written in English, and looked up by it.

A language's catalogue is every .po file in locale/LANGUAGE, read as it stands.
"""

import math
import string
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

LOCALES = Path(__file__).with_name("locale")
SOURCE_LANGUAGE = "en"
LANGUAGES = (SOURCE_LANGUAGE, "es")
NONE = "–"  # stands for a value that is not known
TERM = "term"  # the context of codes in a catalogue

_current = ContextVar("language", default=SOURCE_LANGUAGE)


def language() -> str:
    return _current.get()


@contextmanager
def speaking(chosen: str) -> Iterator[None]:
    token = _current.set(chosen)
    try:
        yield
    finally:
        _current.reset(token)


@cache
def catalogue(chosen: str) -> dict[str, tuple[str, ...]]:
    """The forms of each message, singular first. A context comes before it, and then `|`."""
    if chosen == SOURCE_LANGUAGE:
        return {}
    from babel.messages.pofile import read_po

    found = {}
    for path in sorted((LOCALES / chosen).glob("*.po")):
        with path.open("rb") as file:
            for message in read_po(file, chosen, abort_invalid=True):
                key, forms = _forms(message.id)[0], _forms(message.string)
                if key and all(forms):
                    found[f"{message.context}|{key}" if message.context else key] = forms
    return found


def _forms(text: Any) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else tuple(text)


def _(message: str, /, **values: Any) -> str:
    """Fills `{name}` and `{name:.1f}`; a float gets the language's decimal mark."""
    return _fill(catalogue(language()).get(message, (message,))[0], values)


def ngettext(one: str, many: str, n: float, /, **values: Any) -> str:
    """The count fills `{n}`."""
    return _fill(catalogue(language()).get(one, (one, many))[n != 1], values | {"n": n})


def pgettext(context: str, message: str, /, **values: Any) -> str:
    """For English words that need another translation elsewhere."""
    return _fill(catalogue(language()).get(f"{context}|{message}", (message,))[0], values)


def N_(message: str) -> str:  # noqa: N802
    """Marks a constant for the catalogue. It stays English until `_` is called on it."""
    return message


def term(code: str) -> str:
    """The word for a code, such as `collision`. The code itself, in English or if it has none."""
    return pgettext(TERM, str(code))


class _Filler(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        text = format(value, format_spec)
        return decimal(text) if isinstance(value, float) else text


def _fill(template: str, values: dict[str, Any]) -> str:
    return _Filler().vformat(template, (), values) if values else template


@cache
def _decimal_mark(chosen: str) -> str:
    from babel.numbers import get_decimal_symbol

    return get_decimal_symbol(chosen)


def decimal(figure: str) -> str:
    """A number that Python wrote, with the language's decimal mark and a true minus sign."""
    if (chosen := language()) != SOURCE_LANGUAGE:
        figure = figure.replace(".", _decimal_mark(chosen))
    return f"−{figure[1:]}" if figure.startswith("-") else figure


def number(value: float | None, decimals: int = 2, signed: bool = False) -> str:
    if value is None or math.isnan(value):
        return NONE
    return decimal(f"{value:{'+' if signed else ''}z.{decimals}f}")


def percent(share: float, decimals: int = 0) -> str:
    return NONE if math.isnan(share) else f"{number(100 * share, decimals)} %"


def listed(names: Iterable[str]) -> str:
    *first, last = [*names] or [""]
    return _("{first} and {last}", first=", ".join(first), last=last) if first else last
