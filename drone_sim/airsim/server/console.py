"""What the server tells whoever started it."""

import sys
from functools import lru_cache

MAX_LINE = 500
REMEMBERED_LINES = 1024


def say(line: str) -> None:
    """A client's words can neither drive the terminal nor fill it."""
    shown = "".join(letter if letter.isprintable() else " " for letter in line[:MAX_LINE])
    sys.stderr.write(f"{shown}\n")


def say_once(line: str) -> None:
    _say_new(line[:MAX_LINE])


_say_new = lru_cache(REMEMBERED_LINES)(say)
