"""Timing that every benchmark shares."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any


def _cpu_seconds() -> float:
    """With those of finished children, as Squiggle runs in Node."""
    return time.process_time() + sum(os.times()[2:4])


def timed(work: Callable[[int], Any], seeds: Iterable[int]) -> tuple[float, list[Any]]:
    """The median CPU seconds, and what each seed gave."""
    seconds, results = [], []
    for seed in seeds:
        start = _cpu_seconds()
        results.append(work(seed))
        seconds.append(_cpu_seconds() - start)
    return statistics.median(seconds), results


def row(
    work: str, peer: str, ours: float, theirs: float, target: float, **more: Any
) -> dict[str, Any]:
    found = {"work": work, "peer": peer, "ours_seconds": ours, "peer_seconds": theirs}
    return {**found, "target": target, **more}
