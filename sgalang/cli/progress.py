"""A progress bar on a terminal, for work that passes a second or two."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 1.5  # seconds
_WIDTH = 24
_CLEAR = "\r\033[K"


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    started = time.monotonic()

    def show(task: str, done: int, total: int) -> None:
        if time.monotonic() - started > _PATIENCE:
            bar = ("#" * (_WIDTH * done // total)).ljust(_WIDTH, ".")
            # It goes as each task ends, so that output never lands beside it.
            sys.stderr.write(_CLEAR + (f"[{bar}] {task[:40]}" if done < total else ""))
            sys.stderr.flush()

    try:
        yield show
    finally:
        sys.stderr.write(_CLEAR * (time.monotonic() - started > _PATIENCE))
