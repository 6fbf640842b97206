"""The integrands of some averages, arranged once for every function that samples them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

from sgalang.engine.hoisting import hoisted, is_mixed
from sgalang.engine.merged_noise import with_merged_noise
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Tape, world_inputs
from sgalang.symbolic.vertex import Vertex, make, reachable

HOW = make(ops.SEALED, (build.ZERO,))  # no graph reads it: it names the function that sums units up


@record(eq=False)
class Stage:
    """Of averages that do not read each other."""

    inputs: Sequence[Vertex]  # what only worlds move
    pooled: Sequence[Vertex]  # what only noise moves
    tape: Tape  # it hands each one's place and arguments to `HOW`, while they are in the cache


# By the outermost average, which no stage reads, so that an entry goes when its graph does.
_known: WeakKeyDictionary[Vertex, dict[Hashable, list[Stage]]] = WeakKeyDictionary()


def stages_of(levels: Sequence[Sequence[Vertex]], merges: bool) -> list[Stage]:
    """`levels` are the averages, the innermost first."""
    if not levels:
        return []
    key = merges, *(average.key for level in levels for average in level)
    known = _known.setdefault(levels[-1][-1], {})
    if key not in known:
        every = [arg for level in levels for average in level for arg in average.args]
        merged = dict(zip(every, with_merged_noise(every) if merges else every, strict=True))
        known[key] = [_stage([[merged[arg] for arg in v.args] for v in level]) for level in levels]
    return known[key]


def _stage(arguments: Sequence[Sequence[Vertex]]) -> Stage:
    stated = list(dict.fromkeys(arg for own in arguments for arg in own))
    roots = hoisted(stated)
    new = dict(zip(stated, roots, strict=True))
    sums = [
        make(ops.SUMMED_UP, (HOW, *(new[e] for e in own)), at) for at, own in enumerate(arguments)
    ]
    inputs = world_inputs(roots)
    pooled = [v for v in reachable(roots, is_mixed) if v.unit and not is_mixed(v)]
    return Stage(inputs, pooled, Tape(sums, {HOW, *inputs, *pooled}))
