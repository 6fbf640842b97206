"""What a budget could be spent on: plans, and matters whose `cost` would settle them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sgalang.compile.plan_probes import Figure, Looks, Probe, Sight
from sgalang.model import Input, Model
from sgalang.planning.results import PlanResult
from sgalang.symbolic import build
from sgalang.symbolic.values import possible_values

_MOST_VALUES = 16


@dataclass(frozen=True, eq=False)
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
        if matter.notes.cost is not None and matter.uncertain and matter.kind != "shares":
            description = f"settle {matter.notes.label or name}"
            probes, itself = (_settling(matter),), frozenset([matter.value])
            yield Candidate(name, "matter", description, matter.notes.cost, None, probes, itself)


def _settling(matter: Input) -> Probe:
    values = possible_values(matter.value)
    if values is None or len(values) > _MOST_VALUES:
        return Figure(matter.value)
    sights = (
        Sight(f"{value:g}", (build.compare("==", matter.value, build.const(value)),), (value,))
        for value in sorted(values)
    )
    return Looks(matter.name, 1, tuple(sights))
