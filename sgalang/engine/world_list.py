"""List the worlds, with their exact weights, where every draw is discrete and they are few."""

from __future__ import annotations

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from sgalang.symbolic.network import discrete_bits, outcome_count, stretch
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.vertex import Vertex, bits_of, in_order, leaves


def all_worlds(outputs: Sequence[Vertex], most: int) -> tuple[dict[Vertex, Array], Array] | None:
    """A value for each source from each stretch in which no draw changes, and the weights."""
    over = bits_of(outputs)
    if discrete_bits(outputs, over) != over:
        return None
    draws: dict[Vertex, list[Vertex]] = {u: [] for u in leaves(over)}
    for vertex in in_order(outputs, lambda vertex: vertex.sources & over):
        if outcome_count(vertex) and vertex.args[0] in draws:
            if any(arg.sampled for arg in vertex.args):
                return None
            draws[vertex.args[0]].append(vertex)
    needs = {
        u: leaves(bits_of(arg for draw in each for arg in draw.args[1:]))
        for u, each in draws.items()
    }
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        return None
    worlds: dict[Vertex, Array] = {}
    weights = np.ones(1)
    for u in order:
        cuts = [stretch(d, v, d.args[1:])[0] for d in draws[u] for v in range(1, outcome_count(d))]
        found = np.broadcast_arrays(weights * 0, weights * 0 + 1, *Tape(cuts)(worlds))
        # A cut outside its domain is NaN, and shows as such in the draw itself.
        ends = np.sort(np.nan_to_num(np.clip(found, 0, 1)), axis=0)
        widths = np.diff(ends, axis=0)
        piece, world = np.nonzero(widths > 1e-15)
        if len(world) > most:
            return None
        worlds = {other: values[world] for other, values in worlds.items()}
        worlds[u] = ends[piece, world] + widths[piece, world] / 2
        weights = weights[world] * widths[piece, world]
    return worlds, weights
