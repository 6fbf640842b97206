"""Draws that a page can reweight to answer for other supports.

A slider multiplies the odds of a support, whatever that depends on. So each draw keeps the two
supports between which its level fell: the greatest that failed, and the least that held.
Evidence, requirements and data are other factors, and are already in the weight.
"""

from __future__ import annotations

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.analysis.marginals import means
from sgalang.engine import Posterior, dot, power_of_two_below
from sgalang.model import Input
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of

_MOST_DRAWS = 2**14
_MOST_BYTES, _TRIAL = 500_000, 512
_HUGE, _SPREAD_BINS = 1e30, 50
_MOST_KURTOSIS, _RARE = 50, 0.03
_PACKING = 5  # the default level takes twice as long, to save a tenth


def can_reweight(posterior: Posterior, group: Sequence[Input]) -> bool:
    """False if a support can be 0 or 1: the worlds that this rules out were never drawn."""
    prior = Posterior(posterior.model, posterior.settings, (), posterior.held)
    supports = [each.support for each in group if each.support]
    edges = [
        build.compare("==", support, end)
        for support in supports
        for end in (build.ZERO, build.ONE)
        if support.low <= end.data <= support.high
    ]
    return not edges or prior.at_tolerance(0.01).mean(build.disjunction(edges)) == 0


@record()
class _Factor:
    """One declaration's part in a world's weight."""

    held: Vertex  # how many of its draws hold
    bands: list[Vertex]  # for each draw, the greatest support that failed and the least that held
    supports: list[Vertex]
    ends: tuple[Vertex, Vertex]  # the chance that all hold, and that none does


def stored_draws(
    posterior: Posterior, values: Sequence[Vertex], groups: Sequence[Sequence[Input]]
) -> dict[str, Any]:
    """Rows of 32-bit floats: weights, values, then the `bands` of each group."""
    factors = [_factor(posterior, group) for group in groups]
    extras = [vertex for each in factors for vertex in each.bands]
    ends = [build.recip(chance) for each in factors for chance in each.ends]
    sought, counts = _worth_seeking(posterior, factors), [each.held for each in factors]
    # A page shows a chance in whole points, so no claim's rare worlds are sought.
    watched = [*sought, *sorted(values, key=lambda value: value.binary)]
    extras += [*ends, *counts]
    claims, known = sum(value.binary for value in values), [True] * len(watched)
    sample = posterior.sample(watched, extras, known, "what-if draws", len(watched) - claims)
    places = [*map(watched.index, values), *range(len(watched), len(sample.values))]
    possible, last = sample.possible, [-len(ends) - len(counts), -len(counts)]
    rows, rarities, held = np.split(sample.values[places][:, possible], last)
    weights, count = sample.weights[possible], _MOST_DRAWS
    if not sample.listed:  # packing is slow, so a few draws first show about how many will fit
        trial = np.ascontiguousarray(
            rows[:, :: rows.shape[1] // _TRIAL + 1].clip(-_HUGE, _HUGE), "<f4"
        )
        fitting = _MOST_BYTES * trial.shape[1] / len(zlib.compress(trial.tobytes(), _PACKING))
        count = min(count, power_of_two_below(1.3 * fitting))
    while True:
        exact = sample.listed and len(weights) <= count
        kept = (
            np.vstack([weights, rows])
            if exact
            else _thinned(rows, weights, held, len(values), count)
        )
        with np.errstate(over="ignore"):
            packed = zlib.compress(kept.astype("<f4").tobytes(), _PACKING)
        if len(packed) <= _MOST_BYTES:
            break
        count //= 2
    rarity = np.minimum((rarities * weights).sum(axis=1), _HUGE).reshape(-1, 2).round(3).tolist()
    return {
        "count": kept.shape[1],
        "exact": exact,
        "effective": round(min(count, np.inf if sample.listed else sample.effective_size)),
        "groups": [
            {
                "size": len(f.bands) // 2,
                "rarity": r,
                "spread": _spread(posterior, f.supports),
                "even": len({*f.supports}) == 1 and f.supports[0].constant,
            }
            for f, r in zip(factors, rarity, strict=True)
        ],
        "packed": base64.b64encode(packed).decode(),
    }


def _worth_seeking(posterior: Posterior, factors: Sequence[_Factor]) -> list[Vertex]:
    """A slider may make a rare state common, so it is sought for its own sake.

    The rare states share half the draws. Where they are many, that may be fewer than they had.
    """
    lone = [each.held for each in factors if each.held.binary]
    chances = (min(mean, 1 - mean) for mean, _ in means(posterior, lone, aimed=False))
    rare = {claim: each for claim, each in zip(lone, chances, strict=True) if each < _RARE}
    counts = [each.held for each in factors if not each.held.binary]
    return [*counts, *(claim for claim, chance in rare.items() if 4 * len(rare) * chance <= 1)]


def are_alike(packed: str, other: str) -> bool:
    """Processors differ in the last digit, and builds of zlib in how they pack."""
    try:
        one, two = (
            np.frombuffer(zlib.decompress(base64.b64decode(each)), "<f4")
            for each in (packed, other)
        )
    except (ValueError, zlib.error):
        return False
    return one.shape == two.shape and np.allclose(one, two, atol=0, equal_nan=True)


def _factor(posterior: Posterior, group: Sequence[Input]) -> _Factor:
    by_draw: dict[Vertex | None, list[Input]] = {}
    for each in group:
        by_draw.setdefault(each.source, []).append(each)
    held, bands, holding, failing, every = [], [], [], [], []
    for sharing in by_draw.values():
        supports = [_plain_support(posterior, each, len(group) == 1) for each in sharing]
        pairs = [(each.value, support) for each, support in zip(sharing, supports, strict=True)]
        holding.append(build.least(*supports))
        failing.append(build.negation(build.greatest(*supports)))
        held.append(build.conjunction([each.value for each in sharing]))
        bands.append(build.greatest(*(build.select(v, build.ZERO, s) for v, s in pairs)))
        bands.append(build.least(*(build.select(v, s, build.ONE) for v, s in pairs)))
        every += supports
    return _Factor(build.add(*held), bands, every, (build.mul(*holding), build.mul(*failing)))


def _spread(posterior: Posterior, supports: Sequence[Vertex]) -> list[list[float]]:
    """Some values of the supports as stated, each with its chance."""
    prior = Posterior(posterior.model, posterior.settings, (), posterior.held).at_tolerance(0.01)
    sample = prior.sample([], supports)
    values, weights = sample.values.ravel(), np.tile(sample.weights, len(supports)) / len(supports)
    bins = np.unique((values * _SPREAD_BINS).round(), return_inverse=True)[1]
    chances = np.bincount(bins, weights)
    found = np.column_stack([np.bincount(bins, weights * values) / chances, chances])
    return [[float(f"{each:.6g}") for each in pair] for pair in found[chances > 0]]


def _plain_support(posterior: Posterior, assumption: Input, alone: bool) -> Vertex:
    """A mere interval, which nothing else reads, counts as its mean: the weights then vary less."""
    assert assumption.support
    support, intervals = assumption.support, posterior.model.intervals.values()
    own = bits_of(each.source for each in intervals if each.of == assumption.name)
    if not alone or not own or support.sources != own:
        return support
    return Posterior(posterior.model, posterior.settings, ()).expectation(support) or support


def _thinned(rows: Array, weights: Array, held: Array, values: int, count: int) -> Array:
    """Fewer draws. Rare states and losses get more than their share, and less weight to match."""
    favour = np.ones(len(weights))
    for states in held:
        which = states.astype(np.intp)
        shares = np.bincount(which, weights)
        favour += 1 / (shares[which] * np.count_nonzero(shares) * len(held))
    for row in np.nan_to_num(rows[:values], posinf=0, neginf=0).clip(-_HUGE, _HUGE):
        squares = np.square(row - dot(weights, row))
        squares /= dot(weights, squares) or 1
        if dot(weights, squares**2) > _MOST_KURTOSIS:
            favour += squares / values
    # Evenly spaced picks from sorted draws miss less than random ones.
    order = np.lexsort((rows[0], *held))
    passed = np.cumsum((weights * favour)[order])
    marks = (np.arange(count) + 0.5) * passed[-1] / count
    picked, times = np.unique(np.searchsorted(passed, marks), return_counts=True)
    return np.vstack([times / favour[order[picked]], rows[:, order[picked]]])
