"""Indexed names taken whole: one input for all their members, and one box in a diagram."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sgalang.model import Arrow, Input, Node, Population
from sgalang.symbolic import build


def series_among(inputs: Iterable[Input]) -> list[Input]:
    """One for each indexed parameter that has uncertain members, or only constants."""
    groups: dict[tuple[str, str], dict[str, Input]] = {}
    for each in inputs:
        if each.is_member and (member := each.declaration.member):
            groups.setdefault((each.population, member.series), {})[each.name] = each
    found = []
    for (_, name), group in groups.items():
        members = tuple(each for each in group.values() if each.uncertain)
        if members or all(each.kind == "constant" for each in group.values()):
            own = members or tuple(group.values())
            found.append(replace(as_one(name, own), population=own[0].population))
    return found


def as_one(name: str, members: Sequence[Input]) -> Input:
    """Its value tells apart the worlds in which any member differs."""
    weights = random.Random(0)
    code = build.weighted((1 + weights.random(), each.value) for each in members)
    first = members[0]
    return Input(
        name, "series", code, first.declaration, "base", first.notes, members=tuple(members)
    )


def collapsed(population: Population) -> Population:
    """With one node for each indexed one. An arrow among its members runs from it to itself."""
    whole = {name: node.declaration.stated_name for name, node in population.nodes.items()}
    if all(name == own for name, own in whole.items()):
        return population
    arrows: dict[tuple[str, str, bool, tuple[str, ...]], Arrow] = {}
    for arrow in population.arrows:
        tail, head = whole[arrow.tail], whole[arrow.head]
        key = tail, head, arrow.bidirected, arrow.assumptions
        arrows.setdefault(key, replace(arrow, tail=tail, head=head))
    nodes: dict[str, Node] = {}
    for name, node in population.nodes.items():
        parents = (a.tail for a in arrows.values() if a.head == whole[name] and not a.bidirected)
        if whole[name] not in nodes:
            nodes[whole[name]] = replace(
                node, name=whole[name], parents=tuple(dict.fromkeys(parents))
            )
    differs = frozenset(whole.get(name, name) for name in population.differs)
    return replace(population, nodes=nodes, arrows=tuple(arrows.values()), differs=differs)
