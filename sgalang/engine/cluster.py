"""Blocks on a Dask cluster.

A job travels as its expression graph, and is rebuilt where it lands.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from sgalang.diagnostics import error
from sgalang.engine.function import WorldFunction
from sgalang.engine.job import Job
from sgalang.engine.rare.tilts import Tilts
from sgalang.engine.stored import StoredPoints
from sgalang.symbolic import compound_families, families
from sgalang.symbolic.vertex import Operation, Vertex, in_order, leaf, make

_PATIENCE = 10  # seconds


def can_travel(work: Callable[..., Any]) -> bool:
    owner = getattr(work, "__self__", None)
    if isinstance(owner, Job):
        return all(isinstance(each, StoredPoints) for each in owner.stored)
    return isinstance(owner, WorldFunction)


def on_cluster(
    address: str, work: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]
) -> Iterator[Any]:
    """Dask runs a block again if its worker is lost, and it then gives the same numbers."""
    try:
        from distributed import Client
    except ImportError:
        raise error(
            "`--scheduler` needs Dask", hint="install sgalang with the `dask` extra"
        ) from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        hint = "check the address, such as tcp://127.0.0.1:8786, and that the scheduler is running"
        raise error(f"cannot reach a Dask scheduler at {address}", hint=hint) from None
    with client, client.get_executor(pure=False) as executor:  # type: ignore[no-untyped-call]
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            hint = f"start one with `dask worker {address}`, or leave out `--scheduler`"
            raise error(f"the Dask scheduler at {address} has no workers", hint=hint) from None
        packed = _packed(work)
        yield from map(
            pickle.loads, executor.map(_run, [packed] * len(tasks), list(map(_packed, tasks)))
        )


def _run(work: bytes, task: bytes) -> bytes:
    return _packed(_unpacked(work)(*pickle.loads(task)))


_unpacked = lru_cache(maxsize=4)(pickle.loads)


def _packed(value: Any) -> bytes:
    buffer = io.BytesIO()
    _Packer(buffer).dump(value)
    return buffer.getvalue()


class _Packer(pickle.Pickler):
    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer)
        self._met: set[Vertex] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Vertex):
            # Its arguments go first, leaves up, so that no graph is too deep to pickle.
            below = [] if value in self._met else in_order(value.args, lambda v: v not in self._met)
            self._met.update(below, [value])
            return _vertex, (below, value.op, value.args, value.data)
        if isinstance(value, families.Family):
            return _family, (value.name, value.parts, len(value.parameters))
        if isinstance(value, Job):
            made_from = value.stated, value.outputs, value.fits, value.seed, value.function.names
            return _job, (made_from, value.tilts, value.single)
        if isinstance(value, WorldFunction):
            return WorldFunction, (value.outputs, value.seed, value.names, value.tilt, value.quiet)
        return NotImplemented


def _vertex(_: object, op: Operation, args: tuple[Vertex, ...], data: Any) -> Vertex:
    return leaf(op, data) if op.leaf else make(op, args, data)


def _job(made_from: Any, tilts: Tilts, single: bool) -> Job:
    job = Job(*made_from)
    job.tilt(tilts)
    job.single = single
    return job


def _family(name: str, parts: Any, size: int) -> families.Family:
    makers: dict[str, Callable[[], families.Family]] = {
        "categorical": lambda: families.categorical(size),
        "discrete": lambda: compound_families.listed(parts),
        "mixture": lambda: compound_families.mixture(parts),
        "truncated": lambda: compound_families.truncated(*parts),
        "percentiles": lambda: compound_families.through_percentiles(parts),
    }
    return makers[name]() if name in makers else families.FAMILIES[name]
