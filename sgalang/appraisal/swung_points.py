"""The worlds of a tornado: the best guess, with one input at a time moved to each of its ends."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from sgalang.analysis.marginals import Parameter
from sgalang.appraisal.guess_point import Point, point_at
from sgalang.engine import Posterior
from sgalang.model import Input, Model
from sgalang.syntax import ast

ENDS = 0.05, 0.95


def swung_points(
    posterior: Posterior,
    inputs: Sequence[Input],
    params: Mapping[str, Parameter],
    guesses: Mapping[str, float],
    start: Point,
) -> list[Point]:
    """Two for each input.

    Those declared in terms of it keep their levels, and correlated ones their values.
    """
    ends = {each.name: _ends(each, params) for each in inputs}
    tied = {name: guesses[name] for name in _correlated(posterior.model) if name in guesses}
    readers = Counter(each.source for each in inputs)
    # Those that read only a draw of their own can be solved for all at once.
    alone = {
        each.name: each.source
        for each in inputs
        if each.source and each.value.sources == each.source.sources
        if readers[each.source] == 1 and not tied
    }
    both = [point_at(posterior, {name: ends[name][at] for name in alone}, start) for at in (0, 1)]
    found: list[Point] = []
    for each in inputs:
        if (own := alone.get(each.name)) and own in both[0]:
            found += (start | {own: point[own]} for point in both)
        else:
            kept = tied if each.kind == "random" else {}
            found += (point_at(posterior, kept | {each.name: e}, start) for e in ends[each.name])
    return found


def _ends(each: Input, params: Mapping[str, Parameter]) -> Sequence[float]:
    if each.kind == "random":
        return [params[each.name].quantiles.at(level) or 0.0 for level in ENDS]
    return each.value.low, each.value.high


def _correlated(model: Model) -> list[str]:
    blocks = (each.body for each in model.declarations if isinstance(each, ast.Population))
    stated = (each for block in (model.declarations, *blocks) for each in block)
    if not any(isinstance(each, ast.Correlate) for each in stated):
        return []
    return [n for n, e in model.inputs.items() if e.description and e.value.sources.bit_count() > 1]
