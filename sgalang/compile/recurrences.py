"""The order in which a recurrence's members can be worked out, from what each reads."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from sgalang.compile.frames import StateRead
from sgalang.symbolic.arrays.axes import Axes, Axis, Numbers, axes_of, count, positions, values_of
from sgalang.symbolic.arrays.plan import Schedule

_MOST_TURNS = 64  # that a state takes at one time
Reads = Sequence[Sequence[StateRead]]  # of each state
Member = tuple[int, tuple[int, ...]]  # a state, and a place along each of its axes
Turns = list[tuple[int, Numbers | None]]


def schedule_for(axes: Sequence[Axes], reads: Reads) -> Schedule | None:
    """Along the longest axis that all states have, and along which all reads go one way."""
    shared = sorted((a for a in axes[0] if all(a in own for own in axes)), key=lambda a: -a.size)
    for time, backward in itertools.product(shared, (False, True)):
        if (turns := _turns(axes, reads, time, -1 if backward else 1)) is not None:
            return Schedule(tuple(axes), time, backward, tuple(turns))
    return None


def parallel_axes(axes: Sequence[Axes], reads: Reads) -> set[Axis]:
    """Those along which each member reads only others at its own position, as arms do."""

    def keeps_to(axis: Axis, read: StateRead) -> bool:
        subscript = read.subscripts[axes[read.state].index(axis)]
        every = tuple(sorted({axis, *axes_of(subscript, read.reached)}))
        strays = values_of(subscript, every) != values_of(positions(axis), every)
        return not (strays & (values_of(read.reached, every) > 0)).any()

    shared = (axis for axis in axes[0] if all(axis in own for own in axes))
    return {axis for axis in shared if all(keeps_to(axis, e) for own in reads for e in own)}


def _links(
    axes: Sequence[Axes], reads: Reads, time: Axis | None = None, way: int = 0
) -> Iterator[tuple[int, Any, int, Any] | None]:
    """For each read: the reader and its members, and the state and its members, all flat.

    With a `time`, only the reads of the same time, by their other axes; nothing for a later one.
    """
    for reader, read in ((at, each) for at, own in enumerate(reads) for each in own):
        ours, theirs = axes[reader], axes[read.state]
        every = tuple(sorted({*ours, *axes_of(read.reached, *read.subscripts)}))
        here = {axis: values_of(positions(axis), every) for axis in ours}
        there = {a: values_of(each, every) for a, each in zip(theirs, read.subscripts, strict=True)}
        counts = values_of(read.reached, every) > 0
        if time:
            lead = (there.pop(time) - here.pop(time)) * way
            if (counts & (lead > 0)).any():
                yield None
            counts, dimension = counts & (lead == 0), every.index(time)
            if all(each.shape[dimension] == 1 for each in there.values()):
                counts = counts.any(dimension, keepdims=True)
        if counts.any():
            counts, tails, heads = np.broadcast_arrays(counts, _flat(here), _flat(there))
            yield reader, tails[counts], read.state, heads[counts]


def _flat(places: dict[Axis, Any]) -> Any:
    found = np.zeros((), dtype=np.intp)
    for axis in sorted(places):
        found = found * axis.size + places[axis].astype(np.intp)
    return found


def _turns(axes: Sequence[Axes], reads: Reads, time: Axis, way: int) -> Turns | None:
    """Whole states in turn, if that will do; else the members that are ready, again and again."""
    links = []
    for link in _links(axes, reads, time, way):
        if link is None:
            return None
        links.append(link)
    needs = {
        at: [state for reader, _, state, _ in links if reader == at] for at in range(len(axes))
    }
    try:
        return [(at, None) for at in TopologicalSorter(needs).static_order()]
    except CycleError:
        pass
    left = [np.ones(count(own) // time.size, dtype=bool) for own in axes]
    turns: Turns = []
    for at, own in itertools.islice(itertools.cycle(enumerate(axes)), _MOST_TURNS * len(axes)):
        ready = left[at].copy()
        for _, ours, state, theirs in (link for link in links if link[0] == at):
            ready[ours[left[state][theirs]]] = False
        if ready.any():
            shape = [1 if axis == time else axis.size for axis in sorted(own)]
            turns.append((at, Numbers(ready.reshape(shape) * 1.0)))
            left[at] &= ~ready
        if not any(each.any() for each in left):
            return turns
    return None


def cycle_among(axes: Sequence[Axes], reads: Reads) -> list[Member]:
    """Members of which each needs the next, and the last the first; none if there are none such."""
    from scipy import sparse
    from scipy.sparse import csgraph

    starts = np.cumsum([0, *map(count, axes)])
    pairs = [
        (starts[reader] + ours, starts[state] + theirs)
        for reader, ours, state, theirs in filter(None, _links(axes, reads))
    ]
    tails, heads = (np.concatenate(each) for each in zip(*pairs, strict=True))
    needs = sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(starts[-1],) * 2)
    _, parts = csgraph.connected_components(needs, connection="strong")
    if not (inside := np.flatnonzero(parts[tails] == parts[heads])).size:
        return []
    link = inside[tails[inside].argmin()]
    _, before = csgraph.breadth_first_order(needs, heads[link])
    path = [tails[link]]
    while path[-1] != heads[link]:
        path.append(before[path[-1]])

    def member(flat: int) -> Member:
        state = int(np.searchsorted(starts, flat, "right")) - 1
        own = sorted(axes[state])
        at = np.unravel_index(flat - starts[state], [axis.size for axis in own])
        return state, tuple(int(at[own.index(axis)]) for axis in axes[state])

    return [member(each) for each in (path[0], *path[:0:-1])]
