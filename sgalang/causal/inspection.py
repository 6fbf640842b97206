"""What `sga graph` finds in one population's diagram, with every uncertain arrow present."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice

from sgalang.causal.advice import Effect, advice_on
from sgalang.causal.diagram import Nodes
from sgalang.causal.from_model import Knowledge, diagram_of, visible
from sgalang.causal.independence import Check, Independence, checks
from sgalang.causal.separation import independencies
from sgalang.causal.support import Chance, support_of
from sgalang.diagnostics import did_you_mean, error
from sgalang.model import Model, Population
from sgalang.model.quantity import outcomes_of, set_in
from sgalang.records import record

MAX_INDEPENDENCIES = 500


@record()
class Edge:
    tail: str
    head: str
    bidirected: bool
    support: float | None  # None if it is certain


@record()
class Inspection:
    population: str
    nodes: list[str]
    latent: list[str]
    differs: list[str]
    edges: list[Edge]
    independencies: list[Independence]
    more_independencies: bool
    checks: list[Check]  # against the data of all populations, each under its own diagram
    effects: list[Effect]


def inspect_graph(
    model: Model, chance: Chance, population: str = "base", effects: Sequence[tuple[str, str]] = ()
) -> Inspection:
    place = population_named(model, population)
    diagram, seen = diagram_of(place), visible(place)
    knowledge, asked = Knowledge(model, place), effects_in(model, place, effects)
    implied = list(islice(independencies(diagram, seen), MAX_INDEPENDENCIES + 1))
    return Inspection(
        population,
        list(place.nodes),
        diagram.ordered(diagram.nodes - seen),
        diagram.ordered(place.differs & diagram.nodes),
        [Edge(a.tail, a.head, a.bidirected, support_of(a, chance)) for a in place.arrows],
        [
            Independence(a, b, diagram.ordered(given))
            for a, b, given in implied[:MAX_INDEPENDENCIES]
        ],
        len(implied) > MAX_INDEPENDENCIES,
        checks(knowledge),
        [effect for pair in asked for effect in advice_on(knowledge, *pair)],
    )


def are_separated(population: Population, one: str, other: str, given: Sequence[str]) -> bool:
    _check_nodes(population, [one, other, *given])
    return diagram_of(population).separated({one}, {other}, set(given))


def effects_in(
    model: Model, population: Population, named: Sequence[tuple[str, str]]
) -> list[tuple[Nodes, Nodes]]:
    """The causes and outcomes named, or else those of the file's `identify` questions there."""
    for pair in named:
        _check_nodes(population, pair)
    pairs = [(frozenset([cause]), frozenset([effect])) for cause, effect in named]
    is_marked = any(node.adjusted for node in population.nodes.values())
    for question in () if named else model.identifies.values():
        if question.population == population.name:
            causes, effects = set_in(question.quantity), outcomes_of(question.quantity)
            # A question that sets several nodes may be about mediation, and not their joint effect.
            is_single = len(causes) == len(effects) == 1
            if causes and effects and causes.isdisjoint(effects) and (is_single or is_marked):
                pairs.append((causes, effects))
    return list(dict.fromkeys(pairs))


def population_named(model: Model, name: str) -> Population:
    if name not in model.populations:
        hint = (
            did_you_mean(name, model.populations) or f"choose from {', '.join(model.populations)}"
        )
        raise error(f"there is no population `{name}`", hint=hint)
    return model.populations[name]


def _check_nodes(population: Population, names: Iterable[str]) -> None:
    named = set()
    for name in names:
        if name not in population.nodes:
            hint = did_you_mean(name, population.nodes) or "`sga graph FILE` lists the nodes"
            raise error(f"`{name}` is not a node of `{population.name}`", hint=hint)
        if name in named:
            raise error(f"`{name}` is named twice", hint="name different nodes")
        named.add(name)
