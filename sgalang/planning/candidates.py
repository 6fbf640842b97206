"""What a budget could be spent on: plans, and matters whose `cost` would settle them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sgalang.least_squares import slopes_from
from sgalang.model import Input, Model
from sgalang.model.plans import Looks, Measurement, Probe, Sight
from sgalang.planning.draws import Draws
from sgalang.planning.goal import Goal
from sgalang.planning.results import PlanResult
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.tape import Array
from sgalang.symbolic.values import possible_values
from sgalang.symbolic.vertex import TINY

_MOST_VALUES = 16


@record(eq=False)
class Candidate:
    name: str
    kind: str
    description: str
    cost: float
    unit: str | None
    probes: tuple[Probe, ...]
    claims: frozenset[object]  # two that share one cannot both be chosen


def candidates_of(model: Model, plans: Mapping[str, PlanResult]) -> Iterator[Candidate]:
    for name, plan in sorted(model.plans.items()):
        ways = {way.description: way for way in plan.ways}
        least = set()
        # Best first, so of the ways with one cost only the best is kept.
        for design in plans[name].designs or [plans[name]]:
            way = ways[design.description]
            if way.cost is not None and way.cost not in least:
                least.add(way.cost)
                claims = frozenset([*plan.members, *(pick[:2] for pick in way.picks)])
                yield Candidate(
                    name, "plan", way.description, way.cost, plan.notes.unit, way.probes, claims
                )
    for name, matter in sorted(model.inputs.items()):
        if (
            matter.notes.cost is not None
            and matter.uncertain
            and matter.kind != "shares"
            and not matter.is_member
        ):
            description = f"settle {matter.notes.label or name}"
            probes, itself = (
                tuple(map(_settling, matter.members or [matter])),
                frozenset([matter.value]),
            )
            yield Candidate(name, "matter", description, matter.notes.cost, None, probes, itself)


def promises_of(
    candidates: Sequence[Candidate], goal: Goal, draws: Draws
) -> dict[Candidate, float]:
    """The variance of the goal that each explains, even if too little to change a choice.

    Each of many small parts is lost in the noise of the others, but not in one regression on all.
    """
    sample = draws.sample

    def centred(rows: list[Array]) -> Array:
        table = np.array(rows)
        return np.asarray((table - (table @ sample.weights)[:, None]) * np.sqrt(sample.weights))

    owners = [(each, probe.reads[0]) for each in candidates for probe in each.probes if probe.reads]
    seen = centred([draws[value] for _, value in owners])
    seen /= np.linalg.norm(seen, axis=1, keepdims=True) + TINY
    leads = [draws[v] - draws[c.reads[0]] for c in goal.choices for v in c.reads[1:]]
    aims = centred(leads or [draws[q.value] / q.variance**0.5 for q in goal.questions])
    links = seen @ seen.T
    slopes = slopes_from(links, seen @ aims.T, ridge=1e-6)
    links[np.abs(links) < 5 / sample.effective_size**0.5] = 0  # as chance alone would make
    promises = dict.fromkeys(candidates, 0.0)
    for (each, _), explained in zip(owners, np.square(links @ slopes).sum(axis=1), strict=True):
        promises[each] = max(promises[each], float(explained))
    return promises


def _settling(matter: Input) -> Probe:
    values = possible_values(matter.value)
    if values is None or len(values) > _MOST_VALUES:
        return Measurement(matter.value)
    sights = (
        Sight(f"{value:g}", (build.compare("==", matter.value, build.const(value)),), (value,))
        for value in sorted(values)
    )
    return Looks(matter.name, 1, tuple(sights))
