"""Writes an average as a sum of products of c-factors, which the studies may or may not give."""

from __future__ import annotations

from sgalang.causal.diagram import Diagram, Nodes, closure
from sgalang.causal.formula import Slots, names
from sgalang.causal.worlds import Number, ParallelWorlds, Readings
from sgalang.model.quantity import Average
from sgalang.model.trees import Tree, apply, leaves, replaced
from sgalang.records import record


@record()
class Expansion:
    """The sum over `over` of the `values` times the c-factor of each district at its slots."""

    over: Nodes
    values: tuple[Tree[str], ...]
    districts: tuple[tuple[Nodes, Slots], ...]


@record()
class Fraction:
    above: Expansion
    below: Expansion


@record(eq=False)
class CrossWorld:
    """The average needs these nodes in two worlds at once, which no study can show."""

    nodes: Nodes


def expanded(average: Average, diagram: Diagram) -> Tree[Fraction | CrossWorld]:
    conditions = ParallelWorlds(diagram, average.given)
    everything = ParallelWorlds(diagram, average.given | average.event)
    if everything.clashes:
        unsure = conditions.clashes or [
            pair for pair in everything.clashes if None in (pair[0].value, pair[1].value)
        ]
        return CrossWorld(names(unsure[0])) if unsure else 0.0
    linked = _linked(conditions, average) if average.given else diagram.nodes
    above = _expansion(everything, replaced(average.value, everything.read), linked)
    if isinstance(above, CrossWorld):
        return above
    below = _expansion(conditions, 1.0, linked)
    return below if isinstance(below, CrossWorld) else Fraction(above, below)


def _linked(worlds: ParallelWorlds, average: Average) -> Nodes:
    """The nodes whose factors do not cancel: the other conditions act as interventions (rule 2)."""
    outcomes = [worlds.read(variable) for variable in sorted(average.outcomes, key=repr)]
    instances = [worlds.instances[number] for number in worlds.needed(outcomes)]
    links = {instance.node: set(worlds.diagram.siblings[instance.node]) for instance in instances}
    for instance in instances:
        for cause, reading in instance.reads:
            if isinstance(reading, Number):
                links[instance.node].add(cause)
                links[cause].add(instance.node)
    starts = (worlds.slot(reading).node for reading in outcomes if isinstance(reading, Number))
    return closure(starts, links, links.keys())


def _expansion(worlds: ParallelWorlds, value: Readings, linked: Nodes) -> Expansion | CrossWorld:
    numbers: dict[str, Number] = {}
    for number in worlds.needed(leaves(value)):
        node = worlds.instances[number].node
        if numbers.setdefault(node, number) != number and node in linked:
            return CrossWorld(frozenset([node]))
    instances = {node: worlds.instances[n] for node, n in numbers.items() if node in linked}
    policies = {node: i.policy for node, i in instances.items() if i.policy is not None}
    districts = []
    for district in worlds.diagram.districts(instances.keys() - policies.keys()):
        readings = [reading for node in district for _, reading in instances[node].reads]
        slots = frozenset(map(worlds.slot, [*readings, *(numbers[node] for node in district)]))
        if len(names(slots)) < len(slots):
            return CrossWorld(district)
        districts.append((district, slots))
    rules = (apply("==", node, worlds.in_nodes(rule)) for node, rule in sorted(policies.items()))
    over = frozenset(node for node in instances if numbers[node] not in worlds.known)
    return Expansion(over, (worlds.in_nodes(value), *rules), tuple(districts))
