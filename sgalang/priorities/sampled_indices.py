"""Shares of variance from swapped draws. Each bundle gets only as many worlds as it needs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine import Method, power_of_two_below, run_all
from sgalang.priorities.dependence import Bundle
from sgalang.priorities.indices import Indices
from sgalang.priorities.pick_freeze import PickFreeze
from sgalang.priorities.scales import VarianceScale
from sgalang.priorities.swaps import REPLICATES, Swapped, Swaps
from sgalang.records import record
from sgalang.settings import Settings

_FIT_COST = 150.0  # for each world and input
_FOR_A_LOSS = 2048  # worlds in each replicate: with fewer, a lesser way in to it may not show
_ROUGH = 6  # times the error that is needed


@record()
class Effort:
    needed: float  # the error to reach
    most: float  # the work allowed for that
    fine: float  # a smaller error to try for
    spare: float  # the work allowed for that
    pilot: int  # worlds in each replicate at first


def least_cost(swaps: Swaps, bundles: Sequence[Bundle]) -> float:
    return REPLICATES * swaps.fewest * _cost(swaps, bundles)


def sampled_indices(
    swaps: Swaps,
    bundles: Sequence[Bundle],
    split: bool,
    scale: VarianceScale,
    effort: Effort,
    settings: Settings,
) -> Indices | None:
    """With `split`, the quantitative share too. Nothing if the draws cannot show it."""
    found = Indices(method=Method.SAMPLING)
    active: list[Bundle | None] = [*bundles, *[None] * split]
    blocks: list[list[Swapped]] = [[] for _ in range(REPLICATES)]
    affordable = power_of_two_below(effort.most / 2 / REPLICATES / _cost(swaps, active))
    pilot = max(effort.pilot, _FOR_A_LOSS if swaps.tilt else 0)
    count, done, spent = min(max(min(pilot, affordable), swaps.fewest), swaps.most), 0, 0.0
    while active:
        swaps.prepare(count)
        size = min(done or count, swaps.job.block_size)
        swapped = [each for each in active if each is None or len(bundles) > 1]
        span = min(swaps.span_for(size), REPLICATES)
        together = [range(first, first + span) for first in range(0, REPLICATES, span)]
        tasks = [(each, at, size, swapped) for each in together for at in range(done, count, size)]
        cost = REPLICATES * (count - done) * _cost(swaps, active)
        for task, made in zip(tasks, run_all(swaps, tasks, cost, settings, "drivers"), strict=True):
            for replicate, block in zip(task[0], made, strict=True):
                if not np.isfinite(block.values).all():
                    return None
                blocks[replicate].append(block)
        reading = PickFreeze([block for each in blocks for block in each], swaps, scale, found)
        spent, done, count, found.worlds = spent + cost, count, 2 * count, reading.size
        errors = {each: reading.doubt(each) for each in active}
        going: list[Bundle | None] = []
        for target, budget in ((effort.fine, effort.spare), (effort.needed, effort.most)):
            # If more worlds must be drawn anyway, those that are only just sure enough go along.
            bar = target * (0.6 if max(errors.values()) > target else 1)
            unsure = sorted((e for e in active if errors[e] > bar), key=lambda e: -errors[e])
            room = (budget - spent) / (REPLICATES * done) - swaps.world_cost
            fitting = max(int(room / (swaps.variant_cost + _FIT_COST)), 0)
            going = max(going, unsure[:fitting] if count <= swaps.most else [], key=len)
        if not going and reading.has_missed_it:
            return None
        for each in active:
            if each not in going:
                reading.record(each)
        # A regression's own error is known only now.
        rough = [e for e in active if e and e not in going and _is_rough(e, found, effort)]
        going += rough[: max(fitting - len(going), 0)] if count <= swaps.most else []
        active = [each for each in active if each in going]
    return found


def _is_rough(bundle: Bundle, found: Indices, effort: Effort) -> bool:
    return any(found.firsts[each.name][1] > _ROUGH * effort.needed for each in bundle.members)


def _cost(swaps: Swaps, active: Sequence[Bundle | None]) -> float:
    fits = sum(len(each.members) for each in active if each and each.support is None)
    return swaps.world_cost + len(active) * swaps.variant_cost + fits * _FIT_COST
