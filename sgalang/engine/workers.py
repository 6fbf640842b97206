"""Run independent blocks: in turn, on threads, or on a Dask cluster. The results are the same."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sgalang.settings import Settings

T = TypeVar("T")
# In nanoseconds of work. Small jobs have short arrays, and threads would only wait for each other.
_WORTH_SENDING, _WORTH_THREADS = 2e7, 3e8


def run_all(
    work: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    cost: float,
    settings: Settings,
    label: str,
) -> list[T]:
    """`work(*task)` for each task, in order. `cost` is that of them all."""
    return list(run_each(work, tasks, cost, settings, label))


def run_each(
    work: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    cost: float,
    settings: Settings,
    label: str,
) -> Iterator[T]:
    """The same, for a caller that need not hold them all."""
    for done, result in enumerate(_results(work, tasks, cost, settings), 1):
        if settings.progress:
            settings.progress(label, done, len(tasks))
        yield result


def _results(
    work: Callable[..., T], tasks: Sequence[tuple[Any, ...]], cost: float, settings: Settings
) -> Iterator[T]:
    jobs = min(settings.jobs or os.cpu_count() or 1, len(tasks))
    if cost > _WORTH_SENDING and settings.scheduler:
        from sgalang.engine import cluster

        if cluster.can_travel(work):
            yield from cluster.on_cluster(settings.scheduler, work, tasks)
            return
    if cost <= _WORTH_THREADS or jobs <= 1:
        yield from (work(*task) for task in tasks)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(jobs, initializer=partial(np.seterr, all="ignore")) as pool:
        yield from pool.map(work, *zip(*tasks, strict=True))
