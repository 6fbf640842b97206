"""What `sga graph` finds in one population's diagram, with every uncertain arrow present."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from sgalang.causal.diagram import Diagram, Nodes
from sgalang.causal.from_model import Knowledge, diagram_of, visible
from sgalang.causal.independence import Check, Independence, checks
from sgalang.causal.quantity import outcomes_of, set_in
from sgalang.causal.question import read_question, target_of
from sgalang.causal.separation import adjustment_sets, independencies, instruments
from sgalang.causal.support import Chance, support_of
from sgalang.diagnostics import did_you_mean, error
from sgalang.model import Model, Population

MAX_INDEPENDENCIES = 500
MAX_ADJUSTMENT_SETS = 20


@dataclass(frozen=True)
class Edge:
    tail: str
    head: str
    bidirected: bool
    support: float | None  # None if it is certain


@dataclass(frozen=True)
class Instrument:
    node: str
    given: list[str]


@dataclass(frozen=True)
class Effect:
    cause: str
    effect: str
    adjustment_sets: list[list[str]]  # none if no adjustment will do; one empty if none is needed
    more_adjustment_sets: bool
    instruments: list[Instrument]


@dataclass(frozen=True)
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
        checks(Knowledge(model, place)),
        [_effect(diagram, *pair, seen) for pair in effects_in(model, place, effects)],
    )


def are_separated(population: Population, one: str, other: str, given: Sequence[str]) -> bool:
    _check_nodes(population, [one, other, *given])
    return diagram_of(population).separated({one}, {other}, set(given))


def effects_in(
    model: Model, population: Population, named: Sequence[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Those named, or else those that the file's `identify` questions ask about there."""
    pairs = list(named)
    for pair in named:
        _check_nodes(population, pair)
    for declaration in () if named else model.identifies.values():
        if target_of(declaration) == population.name:
            quantity = read_question(declaration, population).quantity
            causes, effects = set_in(quantity), outcomes_of(quantity)
            if len(causes) == len(effects) == 1 and causes != effects:
                pairs.append((min(causes), min(effects)))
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


def _effect(diagram: Diagram, cause: str, effect: str, seen: Nodes) -> Effect:
    sets = list(islice(adjustment_sets(diagram, cause, effect, seen), MAX_ADJUSTMENT_SETS + 1))
    return Effect(
        cause,
        effect,
        sorted((diagram.ordered(each) for each in sets[:MAX_ADJUSTMENT_SETS]), key=len),
        len(sets) > MAX_ADJUSTMENT_SETS,
        [
            Instrument(n, diagram.ordered(given))
            for n, given in instruments(diagram, cause, effect, seen)
        ],
    )
