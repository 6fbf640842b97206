"""Shapley values: each cause of a gap gets what it adds, averaged over all orders."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, combinations

import numpy as np

from sgalang.engine import generator
from sgalang.records import record
from sgalang.rounding import Reading
from sgalang.symbolic.tape import Array

Made = frozenset[str]
# Some figures with only these changes made; None if they cannot be made without others.
Measure = Callable[[Made], Sequence[Reading] | None]
Ends = tuple[str, Reading, Reading]  # what kind of figure, and its best readings at both ends

_ROUNDING = 1e-11


@record()
class Part:
    """What one difference, or a few that cannot be made apart, adds to a gap."""

    name: str
    amount: float
    error: float


@record()
class Split:
    """A waterfall: `start` plus the parts' amounts is `end`. The largest part comes first."""

    measure: str  # "mean"; "median" where there is no mean; or the "lead" of one option
    start: float
    end: float
    error: float  # of the gap
    parts: list[Part]


class _Unmeasurable(Exception):
    def __init__(self, made: Made) -> None:
        self.made = made


def split(causes: Iterable[str], measure: Measure, ends: Sequence[Ends], most: int) -> list[Split]:
    """The Shapley values of each figure.

    Every mixture is measured if there are at most `most`; otherwise orders are sampled.
    """
    measure = cache(measure)
    groups = [frozenset([cause]) for cause in sorted(causes)]
    while len(groups) > 1:
        try:
            amounts, errors = _shapley(groups, measure, most)
        except _Unmeasurable as stuck:
            groups = _merged(groups, stuck.made, measure)
        else:
            return [_adding_up(groups, amounts[:, i], errors[:, i], e) for i, e in enumerate(ends)]
    return [_adding_up(groups, np.full(1, np.nan), np.zeros(1), each) for each in ends]


def mixtures_of(causes: Iterable[str], most: int) -> list[Made]:
    """Those that `split` will measure, if all of them can be made."""
    asked: list[Made] = []

    def note(made: Made) -> list[Reading]:
        asked.append(made)
        return [(0.0, 0.0)]

    if len(groups := [frozenset([cause]) for cause in sorted(causes)]) > 1:
        _shapley(groups, note, most)
    return asked


def _shapley(groups: list[Made], measure: Measure, most: int) -> tuple[Array, Array]:
    """Amounts and their errors: a row for each group, a column for each figure."""

    @cache
    def at(made: Made) -> Array:
        if (found := measure(made)) is None:
            raise _Unmeasurable(made)
        return np.array(found, dtype=float).reshape(-1, 2).T

    def step(group: Made, earlier: Iterable[Made]) -> Array:
        made = frozenset(chain(*earlier))
        (start, start_error), (end, end_error) = at(made), at(made | group)
        with np.errstate(invalid="ignore"):
            still = np.isfinite(end - start) & (abs(end - start) <= _ROUNDING * abs(start))
            return np.where(still, 0, [end - start, np.hypot(start_error, end_error)])

    n = len(groups)
    if 2**n <= most:
        found = np.array(
            [
                sum(
                    step(group, earlier) / (n * math.comb(n - 1, size))
                    for size in range(n)
                    for earlier in combinations([g for g in groups if g != group], size)
                )
                for group in groups
            ]
        )
        return found[:, 0], found[:, 1]
    # An order and its reverse together are exact for causes that interact only in pairs.
    pairs, rng = [], generator("orders")
    for _ in range(max(most // (2 * n), 3)):
        order = [groups[index] for index in rng.permutation(n)]
        sides = ((g, order[: order.index(g)], order[order.index(g) + 1 :]) for g in groups)
        pairs.append([(step(g, ahead) + step(g, behind)) / 2 for g, ahead, behind in sides])
    amounts, errors = np.moveaxis(np.array(pairs), 2, 0)
    among_orders = amounts.std(axis=0, ddof=1) / math.sqrt(len(pairs))
    return amounts.mean(axis=0), np.hypot(errors.mean(axis=0), among_orders)


def _merged(groups: list[Made], stuck: Made, measure: Measure) -> list[Made]:
    """Fewer groups: one that `stuck` could do without is joined to one that it lacks."""
    made, lacking = [g for g in groups if g <= stuck], [g for g in groups if not g <= stuck]
    everything = frozenset(chain(*groups))
    if not made or not lacking:
        return [everything]
    # Undo changes, then make others, for as long as it stays stuck: what is left is the cause.
    for group in [*made, *lacking]:
        if (stuck ^ group) not in (frozenset(), everything) and measure(stuck ^ group) is None:
            stuck ^= group
    one = next((g for g in made if g <= stuck), made[0])
    other = next((g for g in lacking if not g <= stuck), lacking[0])
    return sorted([one | other, *(g for g in groups if g not in (one, other))], key=sorted)


def _adding_up(groups: list[Made], amounts: Array, errors: Array, ends: Ends) -> Split:
    """Mixtures are measured more roughly than the ends, so the parts share what is left over."""
    measure, (start, start_error), (end, end_error) = ends
    error, left = math.hypot(start_error, end_error), end - start - sum(amounts.tolist())
    slack = 6 * (error + errors.sum()) + 1e3 * _ROUNDING * (abs(start) + abs(end))
    if not abs(left) <= slack:  # some mixture has no such figure, so only the whole is known
        whole = Part(part_name(chain(*groups)), end - start, error)
        return Split(measure, start, end, error, [whole] * differ(start, end))
    shares = errors if errors.any() else abs(amounts)
    if shares.any():
        amounts = amounts + left * shares / shares.sum()
    parts = [
        Part(part_name(group), float(amount), float(own))
        for group, amount, own in zip(groups, amounts, errors, strict=True)
        if amount or own
    ]
    parts.sort(key=lambda part: (-float(f"{abs(part.amount):.9e}"), part.name))
    return Split(measure, start, end, error, parts)


def part_name(causes: Iterable[str]) -> str:
    return " and ".join(sorted(causes))


def differ(one: float, other: float) -> bool:
    return not math.isclose(one, other, rel_tol=_ROUNDING)
