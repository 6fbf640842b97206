"""Shares of variance from swapped draws. Each bundle gets only as many worlds as it needs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sgalang.engine.sample import Sample
from sgalang.engine.sampling import power_of_two_below
from sgalang.engine.tape import Array
from sgalang.engine.workers import run_all
from sgalang.model import Input
from sgalang.priorities.dependence import Bundle, is_vector
from sgalang.priorities.indices import Figure, Indices, means_by_state
from sgalang.priorities.scales import Scale
from sgalang.priorities.signals import Signal
from sgalang.priorities.swaps import Swapped, Swaps
from sgalang.settings import Settings

_REPLICATES = 8
_FIT_COST = 150.0  # for each world and input


@dataclass(frozen=True)
class Effort:
    """Errors should be within `needed`, for at `most` some work; and `fine`, with any `spare`."""

    needed: float
    most: float
    fine: float
    spare: float
    pilot: int  # worlds in each replicate at first


def least_cost(swaps: Swaps, bundles: Sequence[Bundle]) -> float:
    return _REPLICATES * swaps.fewest * _cost(swaps, bundles)


def sampled_indices(
    swaps: Swaps,
    bundles: Sequence[Bundle],
    split: bool,
    scale: Scale,
    effort: Effort,
    settings: Settings,
) -> Indices:
    """With `split`, the quantitative share too."""
    found = Indices(method="sampling")
    active: list[Bundle | None] = [*bundles, *[None] * split]
    blocks: list[list[Swapped]] = [[] for _ in range(_REPLICATES)]
    affordable = power_of_two_below(effort.most / 2 / _REPLICATES / _cost(swaps, active))
    count, done, spent = min(max(min(effort.pilot, affordable), swaps.fewest), swaps.most), 0, 0.0
    while active:
        swaps.prepare(count)
        size = min(done or count, swaps.job.block_size)
        swapped = [each for each in active if each is None or len(bundles) > 1]
        tasks = [
            (r, at, size, swapped) for r in range(_REPLICATES) for at in range(done, count, size)
        ]
        cost = _REPLICATES * (count - done) * _cost(swaps, active)
        for task, block in zip(
            tasks, run_all(swaps, tasks, cost, settings, "drivers"), strict=True
        ):
            blocks[task[0]].append(block)
        reading = _Reading([block for each in blocks for block in each], swaps, scale)
        spent, done, count, found.worlds = spent + cost, count, 2 * count, reading.sample.size
        errors = {each: reading.doubt(each) for each in active}
        going: list[Bundle | None] = []
        for target, budget in ((effort.fine, effort.spare), (effort.needed, effort.most)):
            unsure = sorted((e for e in active if errors[e] > target), key=lambda e: -errors[e])
            room = (budget - spent) / (_REPLICATES * done) - swaps.world_cost
            fitting = max(int(room / (swaps.variant_cost + _FIT_COST)), 0)
            going = max(going, unsure[:fitting] if count <= swaps.most else [], key=len)
        for each in active:
            if each not in going:
                reading.record(each, found)
        active = [each for each in active if each in going]
    return found


def _cost(swaps: Swaps, active: Sequence[Bundle | None]) -> float:
    fits = sum(len(each.members) for each in active if each and each.support is None)
    return swaps.world_cost + len(active) * swaps.variant_cost + fits * _FIT_COST


class _Reading:
    """What the worlds so far show. Values are standardised, so a variance is a share."""

    def __init__(self, blocks: Sequence[Swapped], swaps: Swaps, scale: Scale) -> None:
        self._blocks, self._rows, self._scale = blocks, swaps.rows, scale
        self._raw = self._joined(lambda block: block.values)
        self._values = values = self._standard(self._raw)
        # The answer has found these two moments far better than this sample can.
        self._noise = self._joined(lambda block: block.noise)
        controls = np.array([values, values**2 - self._noise**2 / scale.variance - 1])
        weights = np.full(len(values), 1 / len(values))
        self.sample = Sample(values[None], weights, _REPLICATES, "", controls=controls)
        self._unpooled = replace(self.sample, replicates=len(values))
        self._totals: dict[Bundle | None, Figure] = {}

    def doubt(self, bundle: Bundle | None) -> float:
        """About the largest error of the bundle's indices."""
        total, error = self._total(bundle)
        if bundle is None or bundle.support is not None:
            return error
        # A first-order index has noise from all that it does not explain.
        return max(error, min(total, 0.5) / math.sqrt(self.sample.size))

    def record(self, bundle: Bundle | None, found: Indices) -> None:
        total, error = self._total(bundle)
        if bundle is None:
            found.quantitative = (total, self._widened(total, error)) if error < 0.2 else None
            return
        found.totals[bundle] = total, error and self._widened(total, error)
        for member in bundle.members:
            rows = self._signal(member)
            if bundle.support is not None and self._is_swapped(bundle):
                variant = self._variant(bundle)
                states = (
                    np.where(rows[0], variant, self._raw),
                    np.where(rows[0], self._raw, variant),
                )
                found.means[member.name] = [self.sample.mean_of(each) for each in states]
                gap, error = self.sample.mean_of(np.subtract(*map(self._standard, states)))
                error = math.hypot(error, math.sqrt(self._scale.kurtosis) / self.sample.size)
                weight = bundle.support * (1 - bundle.support)
                first, error = weight * gap**2, weight * error * (2 * abs(gap) + error)
            else:
                if member.structural:
                    found.means[member.name] = means_by_state(
                        member, rows[0], self._raw, self.sample
                    )
                first, error = self._first(bundle, member, rows, total)
            found.firsts[member.name] = first, error and self._widened(first, error)

    def _first(self, bundle: Bundle, member: Input, rows: Array, total: float) -> Figure:
        swapped = self._is_swapped(bundle)
        if not swapped and not bundle.dependent:
            return 1.0, 0.0
        changes = [self._values]
        if swapped:  # given the input, the change has the value's mean, and often far less noise
            changes.append(self._values - self._standard(self._variant(bundle)))
        if is_vector(member) and not bundle.dependent:
            donors = self._standard(self._joined(lambda block: block.donors))
            return self.sample.mean_of(-changes[-1] * donors)
        centred = np.array([each - each.mean() for each in changes[-1 if total < 0.1 else 0 :]])
        means = Signal(rows, self.sample).means(centred)
        found = []
        for fitted, held_out in zip(*(mean * (2 * centred - mean) for mean in means), strict=True):
            first, error = self.sample.mean_of((2 * fitted + held_out) / 3)
            found.append((first, math.hypot(error, float((fitted - held_out).mean()) / 3)))
        return min(found, key=lambda figure: figure[1])

    def _total(self, bundle: Bundle | None) -> Figure:
        if not self._is_swapped(bundle):
            return 1.0, 0.0
        if bundle not in self._totals:
            variant = self._variant(bundle)
            weight = (
                0.5
                if not bundle or bundle.support is None
                else bundle.support * (1 - bundle.support)
            )
            noise = self._noise - self._joined(lambda block: block.variant_noise[bundle])
            squares = np.square(self._values - self._standard(variant))
            terms = weight * (squares - noise**2 / self._scale.variance)
            lost = ~np.isfinite(variant)
            terms[lost] = 1.0 if lost.all() else terms[~lost].mean()
            total, error = self.sample.mean_of(terms)
            # Few replicates may agree by chance, and rare worlds may not have been met at all.
            each_alone = self._unpooled.mean_of(terms)[1]
            unmet = self._scale.kurtosis / 4 / len(terms)
            error = max(error, 0.8 * each_alone, unmet)
            self._totals[bundle] = total, error + float(lost.mean())
        return self._totals[bundle]

    def _widened(self, share: float, error: float) -> float:
        return math.hypot(error, share * self._scale.doubt)

    def _is_swapped(self, bundle: Bundle | None) -> bool:
        return bundle in self._blocks[0].variants

    def _variant(self, bundle: Bundle | None) -> Array:
        return self._joined(lambda block: block.variants[bundle])

    def _signal(self, member: Input) -> Array:
        return self._joined(lambda block: block.signals[self._rows[member.name]])

    def _joined(self, part: Callable[[Swapped], Array]) -> Array:
        return np.concatenate([part(block) for block in self._blocks], axis=-1)

    def _standard(self, values: Array) -> Array:
        return (self._scale.apply(values) - self._scale.mean) / math.sqrt(self._scale.variance)
