"""Run independent blocks: in turn, on threads, or on a Dask cluster. The results are the same."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sgalang.settings import Settings

T = TypeVar("T")
_WORTH_THREADS = 2e7  # nanoseconds of work


def run_all(
    work: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    cost: float,
    settings: Settings,
    label: str,
) -> list[T]:
    """`work(*task)` for each task, in order. `cost` is that of them all."""
    jobs = min(settings.jobs or os.cpu_count() or 1, len(tasks)) if cost > _WORTH_THREADS else 1
    pool = ThreadPoolExecutor(jobs) if jobs > 1 else None
    results = []
    try:
        for result in (pool.map if pool else map)(work, *zip(*tasks, strict=True)):
            results.append(result)
            if settings.progress:
                settings.progress(label, len(results), len(tasks))
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return results
