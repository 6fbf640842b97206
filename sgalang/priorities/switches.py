"""The value of each support and parameter at which a verdict changes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sgalang.analysis.marginals import Support
from sgalang.engine import Posterior, Sample
from sgalang.model import Input
from sgalang.priorities.crossing import Between, Line, whole_numbers
from sgalang.priorities.glances import Glances
from sgalang.priorities.outlook import Outlook
from sgalang.priorities.results import Switch
from sgalang.priorities.scenarios import Scenarios
from sgalang.priorities.verdicts import Allowance, Standing, Target, rough
from sgalang.rounding import CLEAR_OF_ERROR

_FINE_SUPPORT = 0.001  # an error that leaves whole percentages right
_VAGUE_SUPPORT = 0.03  # and one that leaves it open whether any support changes the verdict
_LEVELS = (0.001, 0.1, 0.5, 0.9, 0.999)
_SEEN = (0.01, 0.1, 0.5, 0.9, 0.99)  # those that a glance has worlds enough for
_MULTIPLES = (0, 0.5, 1, 2, 10)  # of a constant
_CLEAR = 4  # errors
_NEAR = 0.005  # of the values searched
_MOST_VALUES = 12  # of a parameter, for each to be tried


class TooLong(Exception):
    """The allowance ended before a parameter's likely values had been judged."""


class TooClose(Exception):
    """Sampling error could hide a change, or be the cause of one."""


def support_switch(outlook: Outlook, name: str, supports: Mapping[str, Support]) -> Switch | None:
    """As if new evidence moved this one support, and the others only as they depend on it."""
    fails, holds = (outlook.worlds({name: state}) for state in (False, True))
    if fails is None or holds is None:
        return None
    target, stated = outlook.target, supports.get(name)
    ends = [target.readings_among(fails), target.readings_among(holds)]

    def judge(support: float) -> Standing | None:
        if support in (0, 1):
            return target.standing(ends[round(support)])
        if outlook.summarises:
            return outlook.moved(name, support)
        # A mean is a straight line in the support. The mean of a worst part is not.
        mixed = [
            ((1 - support) * a + support * b, math.hypot((1 - support) * e, support * f))
            for (a, e), (b, f) in zip(*ends, strict=True)
        ]
        if target.worst:
            weights = np.r_[(1 - support) * fails.weights, support * holds.weights]
            both = Sample(np.hstack([fails.values, holds.values]), weights, 1, "")
            leads = target.readings_among(both)
            mixed = [(lead, error) for (lead, _), (_, error) in zip(leads, mixed, strict=True)]
        return target.standing(mixed)

    kind = "assumption" if stated else "choice"
    if any(each.taken_as_certain for each in supports.values()):  # they are as before the threshold
        stated = None
    now = stated.support if stated else outlook.support(name)
    found, allowance = _switch(name, kind, now, Line(judge, [0, now, 1])), outlook.allowance

    def is_too_close() -> bool:
        standings = filter(None, map(target.standing, ends))
        is_unclear = any(abs(e.lead) < CLEAR_OF_ERROR * e.error for e in standings)
        return is_unclear and (found.to is None or (found.error or 0) > _VAGUE_SUPPORT)

    is_rough = (found.error or 0) > _FINE_SUPPORT or is_too_close()
    if is_rough and not target.worst and allowance.take(2 * allowance.run):
        finer = [outlook.readings({name: state}, outlook.posterior) for state in (False, True)]
        ends = [new or old for new, old in zip(finer, ends, strict=True)]
        found = _switch(name, kind, now, Line(judge, [0, now, 1]))
    if is_too_close():
        raise TooClose
    written = outlook.posterior.model.inputs[name].support if stated else None
    moved = stated and written and written.constant and abs(now - stated.stated) > 1e-9
    if stated and moved and found.at is not None:
        # Evidence multiplies the odds by the same ratio, whatever was stated.
        above = found.at * stated.stated * (1 - stated.support)
        below = (1 - found.at) * (1 - stated.stated) * stated.support
        found = replace(found, stated_at=above / (above + below) if above else 0.0)
    return found


def parameter_switch(
    scenarios: Scenarios,
    target: Target,
    known: Input,
    allowance: Allowance,
    glances: Glances | None = None,
) -> Switch | None:
    """As if it were known, as `--fix` has it. Nothing if it does not bear on the target.

    A glance stands in for a run where it leaves no doubt, or the allowance is spent.
    """
    posterior = scenarios.posterior
    compiling = scenarios.cost_of(known.name)
    allowance.take(scenarios.compiling * (known.kind != "random"))
    between: Between | None = None
    if known.kind == "constant":
        now = float(known.value.data)
        points = [now * each for each in _MULTIPLES] + [1.0] * (0 < now < 1) if now else [-1, 0, 1]

        def changed(value: float) -> Posterior | None:
            allowance.take(compiling)
            return scenarios.fixing({known.name: value})

        # A cap or a threshold may bear on it only far from its value.
        tried = map(changed, (now // 2 or now / 2 or 1, points[0], points[-1]))
        if not any(each is None or scenarios.touches(each, target) for each in tried):
            return None
        if now.is_integer() and not changed(now + 0.5) and not changed(now - 0.5):
            points, between = [float(round(point)) for point in points], whole_numbers
    elif glances:
        now, points, between = _likely_values(glances.sample, glances.row(known.name), known)
    else:
        now, points, between = _likely_values(rough(posterior).sample([known.value]), 0, known)
    glance, is_bracketed = glances.along(known.name) if glances and not between else None, False
    glanced: dict[float, Standing] = {}

    def judge(value: float) -> Standing | None:
        if glances and glance:
            found, is_spent = glance(value), allowance.left < allowance.scenario
            is_clear = found is not None and abs(found.lead) > _CLEAR * found.error
            if (is_clear and glances.is_sure) or is_spent:
                glanced.update({value: found} if found else {})
                return found if is_clear or is_bracketed else None
        allowance.take(allowance.scenario + compiling)
        is_coarse = bool(between or value in points)
        return _standing(scenarios, scenarios.fixing({known.name: value}), target, is_coarse)

    line = Line(judge, sorted(set(points)), between)
    if not (0 < now < 1 and line.allowed.keys() >= {0, 1}):  # a chance can go no further
        line.widen()
    if known.kind == "random" and not between and all(e.changed for e in line.allowed.values()):
        # The verdict rests on rare values, which a sample for the target reaches.
        values = target.values(posterior.model)
        sample = rough(posterior).sample(values, [known.value], [True] * len(values))
        met = sample.values[-1, sample.weights > 0]
        line.try_also([float(met.min()), float(met.max())])
    required = []
    if glances and glance and allowance.left < allowance.scenario:
        line.try_also(required := glances.sample.quantiles(glances.row(known.name), _SEEN).tolist())
    is_bracketed = True
    found = _switch(known.name, known.kind, now, line)
    may_check = allowance.left >= allowance.scenario or not found.error
    if found.at is not None and glanced and may_check:
        # A window smooths over a step, and may be sure of the wrong side just short of it.
        at = found.at
        nearest, glance = min(glanced, key=lambda value: abs(value - at)), None
        is_near = abs(nearest - at) < _NEAR * np.ptp(points)
        if is_near and (run := judge(nearest)) and run.changed != glanced[nearest].changed:
            return parameter_switch(scenarios, target, known, allowance)
    if found.at is None and not line.allowed.keys() >= set(required):
        raise TooLong
    return found


def series_switch(
    scenarios: Scenarios, target: Target, known: Input, allowance: Allowance
) -> Switch | None:
    """All its members together: constants times one factor, or else each at the same percentile."""
    posterior, names = scenarios.posterior, [each.name for each in known.members]
    values = [each.value for each in known.members]
    cost = allowance.scenario + scenarios.compiling
    sample = (
        rough(posterior).sample(values, known=[True] * len(values)) if known.uncertain else None
    )
    points = list(_LEVELS if sample else _MULTIPLES)

    def fixing(at: float) -> Posterior | None:
        allowance.take(cost)
        each = (
            sample.quantiles(row, [at])[0] if sample else at * value.data
            for row, value in enumerate(values)
        )
        return scenarios.fixing(dict(zip(names, map(float, each), strict=True)))

    tried = map(fixing, () if sample else (0.5, 2))
    if not sample and not any(each and scenarios.touches(each, target) for each in tried):
        return None
    line = Line(lambda at: _standing(scenarios, fixing(at), target, at in points), points)
    return _switch(known.name, *(("percentile", 0.5) if sample else ("multiple", 1.0)), line)


def _standing(
    scenarios: Scenarios, fixed: Posterior | None, target: Target, is_coarse: bool
) -> Standing | None:
    if not is_coarse:
        return scenarios.standing(fixed, target)
    glance = scenarios.standing(rough(fixed) if fixed else None, target)
    return glance if glance is None or glance.is_clear else scenarios.standing(fixed, target)


def _likely_values(
    sample: Sample, row: int, known: Input
) -> tuple[float, list[float], Between | None]:
    """An uncertain parameter's mean, the values to try first, and any that alone it can take."""
    now, points = sample.mean(row)[0], sample.quantiles(row, _LEVELS).tolist()
    if known.kind == "interval":
        ends = known.value.low, known.value.high
        return now, np.linspace(*ends, len(_LEVELS)).round(12).tolist(), None
    taken, most = sample.values[row, sample.possible], _MOST_VALUES * (1 + 3 * known.value.whole)
    if len(np.unique(taken[:1000])) <= most and len(each := np.unique(taken).tolist()) <= most:
        return now, each, lambda low, high: [value for value in each if low <= value <= high]
    return now, points, whole_numbers if known.value.whole else None


def _switch(name: str, kind: str, now: float, line: Line) -> Switch:
    found, known = line.nearest_crossing(now), line.allowed
    searched = [min(known), max(known)] if known else []
    if found is None:
        always = next((each.verdict for each in known.values() if each.changed), None)
        return Switch(name, kind, now, None, always, None, searched)
    side = "above" if found.above else "below"
    if found.inclusive:
        side = "at" if found.at in searched else f"at or {side}"
    return Switch(name, kind, now, found.at, found.to, found.error, searched, side)
