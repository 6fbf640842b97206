"""Expression graphs are many objects and no cycles, so searching them for garbage is wasted."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

SELDOM = 2_000_000  # allocations between searches


@contextmanager
def seldom_collecting() -> Iterator[None]:
    before = gc.get_threshold()[0]
    if not 0 < before < SELDOM:  # switched off, or raised already by another thread
        yield
        return
    gc.set_threshold(SELDOM)
    try:
        yield
    finally:
        gc.set_threshold(before)
