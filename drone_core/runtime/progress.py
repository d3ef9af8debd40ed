"""Progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import math
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Self, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
LINE_PERIOD_S = 5.0
INSTANT_S = 2.0
tqdm.monitor_interval = 0  # its watcher is a thread, and runs are forked


class Progress:
    def __init__(self, title: str, total: int | None, unit: str = "run", done: int = 0) -> None:
        self.title, self.total, self.done, self._unit = title, total, done, unit
        self._first = done
        self._started = self._printed = time.monotonic()
        self._bar = tqdm(
            desc=title, total=total, unit=unit, initial=done, smoothing=0, disable=None
        )

    @property
    def seconds_left(self) -> float:
        if self.total is None or self.done == self._first:
            return math.nan
        pace = (time.monotonic() - self._started) / (self.done - self._first)
        return pace * (self.total - self.done)

    def advance(self, count: int = 1, note: str = "") -> None:
        self.done += count
        if not self._bar.disable:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(count)
        elif time.monotonic() - self._printed >= LINE_PERIOD_S or self.done == self.total:
            self._printed = time.monotonic()
            out_of = self._unit if self.total is None else f"/{self.total}"
            left = f"{tqdm.format_interval(self.seconds_left)} left" if count and self.total else ""
            self.say(", ".join(filter(None, [f"{self.title}: {self.done}{out_of}", left, note])))

    @staticmethod
    def say(line: str) -> None:
        """Prints a line without breaking the bar."""
        tqdm.write(line, file=sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()


def shown_if_slow(items: Iterable[Item], title: str, total: int, unit: str) -> Iterator[Item]:
    """For a loop that is usually instant."""
    remaining, deadline = iter(items), time.monotonic() + INSTANT_S
    for done, item in enumerate(remaining, 1):
        yield item
        if done < total and time.monotonic() > deadline:
            with Progress(title, total, unit, done) as progress:
                for later in remaining:
                    yield later
                    progress.advance()
