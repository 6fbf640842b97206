"""A line of progress on a terminal, for work that passes a second or two."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE, _TICK = 1.5, 0.25  # seconds
_WIDTH, _LONGEST = 24, 44
_CLEAR = "\r\033[K"


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    line, finished = _Line(), threading.Event()

    def tick() -> None:
        while not finished.wait(_TICK):
            line.draw()

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield line.note
    finally:
        finished.set()
        line.end()


class _Line:
    """Shows the tasks under way, and the innermost one's steps. A long step shows a clock."""

    def __init__(self) -> None:
        self._tasks: dict[str, float] = {}  # the outermost first, with the share that is done
        self._started, self._lock, self._is_shown = time.monotonic(), threading.RLock(), False

    def note(self, task: str, done: int, total: int) -> None:
        with self._lock:
            self._tasks[task] = done / total
            while done >= total and task in self._tasks:
                self._tasks.popitem()
            if not self._tasks:  # so that output never lands beside it
                self.end()

    def draw(self) -> None:
        with self._lock:
            seconds = time.monotonic() - self._started
            if self._tasks and seconds > _PATIENCE:
                names = [name for name in self._tasks if name]
                label = ": ".join(dict.fromkeys(names[:1] + names[-1:]))[:_LONGEST]
                bar = ("#" * int(_WIDTH * [*self._tasks.values()][-1])).ljust(_WIDTH, ".")
                self._write(f"[{bar}] {label} ({seconds:.0f} s)")

    def end(self) -> None:
        with self._lock:
            self._tasks.clear()
            if self._is_shown:
                self._write("")

    def _write(self, text: str) -> None:
        sys.stderr.write(_CLEAR + text)
        sys.stderr.flush()
        self._is_shown = bool(text)
