"""The integrands of some averages, arranged once for every function that samples them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

from sgalang.engine.hoisting import hoisted, is_mixed
from sgalang.engine.merged_noise import with_merged_noise
from sgalang.records import record
from sgalang.symbolic.tape import Tape, world_inputs
from sgalang.symbolic.vertex import Vertex, reachable


@record(eq=False)
class Stage:
    """Of averages that do not read each other."""

    stated: Sequence[Vertex]  # their arguments, which `tape` gives
    inputs: Sequence[Vertex]  # what only worlds move
    pooled: Sequence[Vertex]  # what only noise moves
    tape: Tape


# By the outermost average, which no stage reads, so that an entry goes when its graph does.
_known: WeakKeyDictionary[Vertex, dict[Hashable, list[Stage]]] = WeakKeyDictionary()


def stages_of(levels: Sequence[Sequence[Vertex]], merges: bool) -> list[Stage]:
    """`levels` are the averages, the innermost first. Noise that is tilted cannot be merged."""
    if not levels:
        return []
    key = merges, *(average.key for level in levels for average in level)
    known = _known.setdefault(levels[-1][-1], {})
    if key not in known:
        stated = [list(dict.fromkeys(arg for v in level for arg in v.args)) for level in levels]
        every = [arg for level in stated for arg in level]
        merged = dict(zip(every, with_merged_noise(every) if merges else every, strict=True))
        known[key] = [_stage(own, hoisted([merged[arg] for arg in own])) for own in stated]
    return known[key]


def _stage(stated: Sequence[Vertex], roots: Sequence[Vertex]) -> Stage:
    inputs = world_inputs(roots)
    pooled = [v for v in reachable(roots, is_mixed) if v.unit and not is_mixed(v)]
    return Stage(stated, inputs, pooled, Tape(roots, {*inputs, *pooled}))
