"""Take worlds and units until the answers are as accurate as was asked, or the budget ends."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sgalang.engine.accuracy import Caution
from sgalang.engine.gathering import Gathering
from sgalang.engine.job import Job
from sgalang.engine.rare.pilot import SELDOM
from sgalang.engine.sample import Sample
from sgalang.engine.sobol import REPLICATES, power_of_two_below
from sgalang.engine.unit_count import is_blurred, needs_more_units, units_needed
from sgalang.engine.workers import run_each
from sgalang.settings import Settings

_STORED_VALUES = 2**23
GOOD_ENOUGH = 0.02  # of the sd: with a smaller error, an answer has converged
GOOD_FOR_RARE, _RARE_AIM = 0.015, 0.012  # of what rare worlds add, where they hold the variance
_UNSEEN = 0.016  # of the sd: by default, a posterior is not sampled at length for less
_DEAR = 4e4  # nor are worlds that each cost more than this, as those of a long cohort do
_BRIEF_WORK = 4e8
_FEWEST_STORED, _ALWAYS_STORED = 256, 2048  # draws in a replicate: at first, and if need be
_SD_ERROR, _FOR_THE_SD, _FEW = 0.03, 1024, 2  # aimed at up to so many worlds, for so few values
_FAR_OUT = 12  # sds; a nearer world may hold much of a small sample's variance by chance
_FEW_TO_JUDGE = 24  # values; among the points of a series, some always have a long tail
_SPANNED = 2048  # units, times the replicates in one block
_FEWEST = 64  # worlds in a replicate


def work_allowed(tolerance: float) -> float:
    """For one answer, in the nanoseconds that costs are counted in.

    It grows for a finer tolerance than the default, and a looser one takes none of it away.
    """
    return 8e9 * min(max(Settings.tolerance / tolerance, 1), 20)


def is_eased(world_cost: float, tolerance: float) -> bool:
    return world_cost > _DEAR and tolerance >= Settings.tolerance


def worlds_needed(world_cost: float, tolerance: float) -> float:
    """About how many one answer takes."""
    plain = tolerance**-2
    brief = max(_BRIEF_WORK / world_cost, _FEWEST * REPLICATES) if world_cost else plain
    return min(plain, brief) if is_eased(world_cost, tolerance) else plain


def sample_worlds(
    job: Job, watched: int, known: Sequence[bool], settings: Settings, label: str, budget: float
) -> Sample:
    """The first `watched` outputs set the accuracy; of those `known`, only the quantiles do."""
    work = budget / REPLICATES
    if not job.function.averages:
        return _with_units(job, watched, known, settings, label, work, 0)
    job.try_single()
    most = max(power_of_two_below(min(work / (4 * _FEWEST * job.function.unit_cost), 2**17)), 16)
    units, enough = units_needed(job, watched, settings, most)
    while True:
        sample = _with_units(job, watched, known, settings, label, work, units, units < most)
        if units >= most or not needs_more_units(sample, settings.tolerance):
            break
        units = min(8 * units, most)
    if job.tilts.shortfall or (enough and not is_blurred(sample)):
        return sample
    return replace(sample, shortfall=Caution.FEW_UNITS)


def _with_units(
    job: Job,
    watched: int,
    known: Sequence[bool],
    settings: Settings,
    label: str,
    work: float,
    units: int,
    may_have_more: bool = False,
) -> Sample:
    tolerance = settings.tolerance
    cost = job.world_cost + units * job.function.unit_cost
    room = _STORED_VALUES / REPLICATES / (len(job.outputs) + 1 + watched * bool(units))
    affordable = max(power_of_two_below(min(work / cost, room)), _FEWEST)
    cost += job.stored_cost
    most = min(job.most, affordable, max(power_of_two_below(work / cost), _ALWAYS_STORED))
    eased = bool(job.stored) and tolerance >= Settings.tolerance
    eased = eased or is_eased(job.world_cost, tolerance)
    # Quantiles need worlds even where the mean does not.
    wanted = (
        2 * (1 + bool(job.tilts.worlds)) * power_of_two_below((0.35 / tolerance) ** 2 / REPLICATES)
    )
    first = _BRIEF_WORK / REPLICATES if eased else work / 16
    fewest = (
        _FEWEST_STORED
        if job.stored and (watched or tolerance <= GOOD_ENOUGH)
        else _FEWEST * (2 if eased and tolerance < _UNSEEN / 2 else 1)
    )
    count = min(most, max(fewest, min(wanted, power_of_two_below(first / cost))))
    gathering, done = Gathering(job, watched, units), 0
    while True:
        job.prepare(count)
        size = min(job.block_size, done or count)
        # A large graph costs much for each call, so short blocks go several replicates at a time.
        span = min(job.block_size // size, power_of_two_below(_SPANNED / (units or 1)), REPLICATES)
        starts = range(done, count, size)
        tasks = [
            (at, start, size, units, span) for at in range(0, REPLICATES, span) for start in starts
        ]
        found = run_each(job.block, tasks, cost * (count - done) * REPLICATES, settings, label)
        for (at, start, *_), block in zip(tasks, found, strict=True):
            gathering.add(block, slice(at, at + span), slice(start, start + size), count)
        done = count
        if eased and 2 * cost * count * REPLICATES > _BRIEF_WORK:
            tolerance, wanted = (
                max(tolerance, _UNSEEN if cost * count < work else 0.9 * GOOD_ENOUGH),
                min(wanted, 1024),
            )
        sample = gathering.sample()
        if count >= most or any(each.failure for each in job.stored):
            break
        if may_have_more and needs_more_units(sample, tolerance):
            break
        excess = max(
            (
                _excess(sample, row, tolerance, job.is_sought)
                for row in range(watched)
                if not known[row]
            ),
            default=0,
        )
        excess = max(
            excess, math.sqrt(wanted * REPLICATES / 8 / sample.effective_size) if job.fits else 0
        )
        if watched <= _FEW and count < _FOR_THE_SD:
            spread = (row for row in range(watched) if not job.outputs[row].binary)
            excess = max([excess, *(_sd_excess(sample, row) for row in spread)])
        if excess <= 1:
            break
        count = min(most, count * (2 if excess < 2.5 or eased else 4))
    shortfall = job.tilts.shortfall or ("" if sample.effective_size >= 200 else Caution.FEW_WORLDS)
    failure = next((each.failure for each in job.stored if each.failure), "")
    # A copy would forget the means and sds that have been worked out.
    return replace(sample, shortfall=shortfall, failure=failure) if shortfall or failure else sample


def has_settled(sample: Sample, watched: int) -> bool:
    """Whether each mean is good enough, and each sd twice as good as is aimed at."""
    return not any(
        sample.mean(row)[1] > sample.error_allowed(row, GOOD_ENOUGH, GOOD_FOR_RARE)
        or (not sample.outputs[row].binary and _sd_excess(sample, row) > 0.5)
        for row in range(watched)
    )


def shows_a_long_tail(sample: Sample, watched: int, slack: float) -> bool:
    """Whether one far world holds a fiftieth of some value's variance; with `slack`, more."""
    if sample.failure or watched > _FEW_TO_JUDGE:
        return False
    for row in (row for row in range(watched) if not sample.outputs[row].binary):
        with np.errstate(all="ignore"):
            squares = sample.weights * np.square(sample.values[row] - sample.mean(row)[0])
        most = squares.argmax()
        if (
            squares[most]
            > max(0.02 * slack**0.5, _FAR_OUT**2 * sample.weights[most]) * squares.sum()
        ):
            return True
    return False


def shows_a_rare_claim(sample: Sample, watched: int) -> bool:
    """Whether some claim is so seldom true, or false, that how seldom is known only roughly.

    Beside other values it would set off the whole search for their losses, so it does not count.
    """
    claims = (sample.mean(row) for row in range(watched) if sample.outputs[row].binary)
    are_claims = all(each.binary or each.constant for each in sample.outputs[:watched])
    return (
        are_claims
        and watched <= _FEW_TO_JUDGE
        and any(
            0 < min(chance, 1 - chance) < min(SELDOM, error / GOOD_FOR_RARE)
            for chance, error in claims
        )
    )


def betters(one: Sample, other: Sample, watched: int) -> bool:
    """Whether it has the other's means and spread, so all its rare worlds, and less error."""
    pairs = ((one.mean(row), other.mean(row), one.sd(row), other.sd(row)) for row in range(watched))
    return all(
        abs(mean - theirs) <= 3 * math.hypot(error, more) and error <= more and sd >= 0.9 * spread
        for (mean, error), (theirs, more), sd, spread in pairs
    )


def _sd_excess(sample: Sample, row: int) -> float:
    """An sd is shown with no error, and in a long tail it settles more slowly than the mean."""
    with np.errstate(all="ignore"):
        variance, error = sample.mean_of(np.square(sample.values[row] - sample.mean(row)[0]))
    return min(error / (2 * variance) / _SD_ERROR, 2) if variance > 0 else 0.0


def _excess(sample: Sample, row: int, tolerance: float, is_sought: bool) -> float:
    """The error over what it may be. Where there is no mean, the shares of such worlds stand in."""
    values = sample.values[row]
    if np.isfinite(values[sample.possible]).all():
        error = sample.mean(row)[1]
        # Where no rare world was sought, how rare a claim is does not matter either.
        is_rough = sample.outputs[row].binary and not is_sought
        of_rare = math.inf if is_rough else min(4 * tolerance, _RARE_AIM)
        allowed = sample.error_allowed(row, tolerance, of_rare)
    else:
        share, error = sample.mean_of(np.isfinite(values) * 1.0)
        allowed = 2 * tolerance * math.sqrt(abs(share * (1 - share)))
    return error / allowed if allowed > 0 else 0.0
