"""The best guess as one world: a level for each draw, at which its input has its guess."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from sgalang.analysis.ensemble import heaviest
from sgalang.analysis.marginals import Parameter, means
from sgalang.engine import Posterior
from sgalang.model import Input
from sgalang.symbolic import operations as ops
from sgalang.symbolic import special
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.values import possible_values
from sgalang.symbolic.vertex import BELOW_ONE, TINY, Vertex, bits_of, leaves

Point = dict[Vertex, float]
_FAR, _BITS = 8.2, 32  # the reach of the search in normal scores, and the digits that it brackets


def is_listed(each: Input) -> bool:
    return each.value.whole or possible_values(each.value) is not None


def guesses(posterior: Posterior, params: Mapping[str, Parameter]) -> dict[str, float]:
    """Of each input that has a draw of its own. Listed members of a series have none."""
    inputs = [e for e in posterior.model.inputs.values() if e.source and e.source.op is ops.SOURCE]
    models = heaviest(posterior, 1, []) if any(each.structural for each in inputs) else []
    states, found = models[0].states if models else {}, {}
    rows = [each for each in inputs if each.kind == "shares"]
    for each, (mean, _) in zip(
        rows, means(posterior, [each.value for each in rows], aimed=False), strict=True
    ):
        found[each.name] = mean
    for each in inputs:
        known = params.get(each.name)
        if (state := states.get(each.name)) is not None:
            found[each.name] = each.alternatives.index(state) if isinstance(state, str) else state
        elif known and each.guess is not None and known.sd != 0:
            found[each.name] = each.guess
        elif each.kind == "interval":
            found[each.name] = (each.value.low + each.value.high) / 2
        elif known and not (each.is_member and is_listed(each) and known.sd):
            by_median = is_listed(each) or known.mean is None or not known.converged
            guess = known.quantiles["0.5"] if by_median else known.mean
            found[each.name] = np.nan if guess is None else guess
    return found


def point_at(posterior: Posterior, wanted: Mapping[str, float], start: Point) -> Point:
    """`start`, with the draws of these inputs moved until they have these values."""
    inputs = [posterior.model.inputs[name] for name in wanted]
    values = posterior.resolved([each.value for each in inputs])
    todo, point = dict[Vertex, tuple[Input, Vertex]](), dict(start)
    # One draw may serve several populations; the first input that reads it sets it.
    for each, value in zip(inputs, values, strict=True):
        if each.source and each.source.sources & value.sources and not value.sampled:
            todo.setdefault(each.source, (each, value))

    def generation(pair: tuple[Input, Vertex]) -> int:
        return pair[1].sources.bit_count()

    for _, group in groupby(sorted(todo.values(), key=generation), generation):
        point |= _solved(list(group), wanted, point)
    return point


def _solved(
    group: Sequence[tuple[Input, Vertex]], wanted: Mapping[str, float], point: Point
) -> Point:
    """Each value rises with its own draw. Of the levels that give it, the middle is taken."""
    found: Point = {}
    drawn: list[tuple[Vertex, Vertex, float]] = []
    for each, value in group:
        assert each.source
        if each.kind == "assumption":
            found[each.source] = BELOW_ONE if wanted[each.name] else TINY
        elif all(leaf.op is ops.SOURCE for leaf in leaves(value.sources)):
            drawn.append((each.source, value, wanted[each.name]))
    if not drawn:
        return found
    sources, values, targets = zip(*drawn, strict=True)
    tape = Tape(values)
    gained = 8 if tape.cost < 50 * len(drawn) < 500 else 4  # digits in each round, by their cost
    steps = np.linspace(0, 1, 2**gained + 1)
    others = {leaf: np.float64(point.get(leaf, 0.5)) for leaf in leaves(bits_of(values))}
    # For each: the least score that reaches the value, and the least that passes it.
    lows, width = np.full((len(drawn), 2, 1), -_FAR), 2 * _FAR
    gaps, short = np.empty((len(drawn), 2, len(steps))), np.empty(lows.shape, dtype=np.intp)
    for _ in range(_BITS // gained):
        levels = _levels(lows + width * steps)
        for at, row in enumerate(tape(others | dict(zip(sources, levels, strict=True)))):
            gaps[at] = row - targets[at]
        short[:, 0, 0], short[:, 1, 0] = (
            (gaps[:, 0, 1:-1] < 0).sum(1),
            (gaps[:, 1, 1:-1] <= 0).sum(1),
        )
        width /= 2**gained
        lows += width * short
    # In so narrow a bracket, a straight line gives all the other digits.
    below, above = (np.take_along_axis(gaps, short + end, axis=2) for end in (0, 1))
    with np.errstate(all="ignore"):
        along = np.nan_to_num(below / (below - above), nan=0.5).clip(0, 1)
    middles = _levels(lows + width * along).mean(axis=(1, 2))
    return found | dict(zip(sources, middles.tolist(), strict=True))


def _levels(scores: Array) -> Array:
    return np.asarray(special.ndtr(scores).clip(TINY, BELOW_ONE))
