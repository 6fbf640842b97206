"""The value of each support and parameter at which a verdict changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from sgalang.analysis.marginals import Support
from sgalang.engine.sample import Sample
from sgalang.model import Input
from sgalang.priorities.outlook import Outlook
from sgalang.priorities.results import Switch
from sgalang.priorities.scenarios import Scenarios
from sgalang.priorities.verdicts import Allowance, Standing, Target, compile_cost, rough

Judge = Callable[[float], Standing | None]
_LEVELS = (0.001, 0.1, 0.5, 0.9, 0.999)
_MULTIPLES = (0, 0.5, 1, 2, 10)  # of a constant
_MOST_VALUES = 12  # of a parameter, for each to be tried


def support_switch(outlook: Outlook, name: str, supports: Mapping[str, Support]) -> Switch | None:
    """As if new evidence moved this one support, and the others only as they depend on it."""
    fails, holds = (outlook.worlds({name: state}) for state in (False, True))
    if fails is None or holds is None:
        return None
    target, stated = outlook.target, supports.get(name)
    ends = target.among(fails), target.among(holds)

    def judge(support: float) -> Standing | None:
        if support in (0, 1) or not ends[0] or not ends[1]:
            return ends[round(support)]
        weights = np.r_[(1 - support) * fails.weights, support * holds.weights]
        found = target.among(Sample(np.hstack([fails.values, holds.values]), weights, 1, ""))
        error = math.hypot((1 - support) * ends[0].error, support * ends[1].error)
        return found and replace(found, error=error)

    kind = "assumption" if stated else "choice"
    if any(each.taken_as_certain for each in supports.values()):  # they are as before the threshold
        stated = None
    now = stated.support if stated else outlook.support(name)
    changing = any(end and end.changed for end in ends) or target.worst
    found = _nearest(name, kind, now, [0, now, 1] if changing else [0, 1], judge, 1e-10)
    written = outlook.posterior.model.inputs[name].support if stated else None
    moved = stated and written and written.constant and abs(now - stated.stated) > 1e-9
    if stated and moved and found.at is not None:
        # Evidence multiplies the odds by the same ratio, whatever was stated.
        above = found.at * stated.stated * (1 - stated.support)
        below = (1 - found.at) * (1 - stated.stated) * stated.support
        found = replace(found, stated_at=above / (above + below) if above else 0.0)
    return found


def parameter_switch(
    scenarios: Scenarios, target: Target, known: Input, allowance: Allowance
) -> Switch | None:
    """As if it were known, as `--fix` has it. Nothing if it does not bear on the target."""
    posterior, exact = scenarios.posterior, True
    compiling = compile_cost(posterior.model) * (known.kind != "random")
    if known.kind == "constant":
        now = float(known.value.data)
        points = [now * each for each in _MULTIPLES] + [1.0] * (0 < now < 1) if now else [-1, 0, 1]
        allowance.take(compiling)
        nudged = scenarios.fixing(known.name, now / 2 or 1)
        if nudged and not scenarios.touches(nudged, target):
            return None
    else:
        sample = rough(posterior).sample([known.value])
        now, points = sample.mean(0)[0], sample.quantiles(0, _LEVELS).tolist()
        taken = np.unique(sample.values[0, sample.weights > 0])
        exact = not (known.value.whole or len(taken) <= _MOST_VALUES)
        if known.kind == "interval":
            points = np.linspace(known.value.low, known.value.high, len(_LEVELS)).round(12).tolist()
        elif not exact and len(taken) <= 4 * _MOST_VALUES:
            points = taken.tolist()

    def judge(value: float) -> Standing | None:
        allowance.take(allowance.scenario + compiling)
        changed = scenarios.fixing(known.name, value)
        glance = scenarios.standing(rough(changed) if changed else None, target)
        settled = glance is None or abs(glance.lead) >= 4 * glance.error
        return glance if settled and value in points else scenarios.standing(changed, target)

    return _nearest(known.name, known.kind, now, sorted(set(points)), judge, 1e-6 * exact)


def _nearest(
    name: str, kind: str, now: float, points: Sequence[float], judge: Judge, fineness: float
) -> Switch:
    """The change nearest to `now`. With no `fineness`, only the points themselves can be taken."""
    judge = cache(judge)
    valid = {point: found for point in points if (found := judge(point))}
    searched = [min(valid), max(valid)] if valid else []
    steps = [(a, b) for a, b in pairwise(valid) if valid[a].changed != valid[b].changed]
    if not steps:
        always = next((each.verdict for each in valid.values() if each.changed), None)
        return Switch(name, kind, now, None, always, None, searched)
    low, high = min(steps, key=lambda step: max(step[0] - now, now - step[1]))
    far = high if valid[high].changed else low
    at, beyond, error = far, valid[far], high - low if fineness else 0.0
    run = (high - low) / abs(valid[high].lead - valid[low].lead or 1)
    seen = {far: beyond}

    def lead(point: float) -> float:
        if (found := judge(point)) is None:
            raise ValueError
        if found.changed:
            seen[point] = found
        # A verdict may rest on a lead of exactly 0 over a whole stretch.
        return found.lead or (-1e-300 if found.changed else 1e-300)

    with suppress(ValueError):  # some value between them is not allowed
        if fineness:
            step = max((high - low) * fineness, run * min(valid[low].error, valid[high].error) / 10)
            at = brentq(lead, low, high, xtol=step, disp=False)
            error = _doubt(judge, at, low, high, run)
    to = seen[min(seen, key=lambda point: abs(point - at))].verdict
    side = "above" if far == high else "below"
    if abs(at - far) <= 1e-5 * (high - low):
        at, side = far, "at" if far in searched else f"at or {side}"
    return Switch(name, kind, now, at, to, error, searched, side)


def _doubt(judge: Judge, at: float, low: float, high: float, run: float) -> float:
    """The lead's error over its slope: the flatter of that across the step and that close by."""
    there = judge(at)
    if not there or not there.error:
        return 0.0
    other = at + (high - low) / 4 * (1 if at - low < high - at else -1)
    if (near := judge(other)) and near.lead != there.lead:
        run = max(run, abs((other - at) / (near.lead - there.lead)))
    return min(run * there.error, high - low)
