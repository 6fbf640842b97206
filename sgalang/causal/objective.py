"""A quantity as a ratio of two linear functions of the shares of response types."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from sgalang.causal.block_types import BlockTypes
from sgalang.causal.diagram import Nodes
from sgalang.causal.factors import Factors
from sgalang.causal.rows import Floats, NoEstimate
from sgalang.causal.worlds import Number, ParallelWorlds, Reading, Readings
from sgalang.model.quantity import Average, Quantity
from sgalang.model.trees import Apply, evaluate, leaves, replaced
from sgalang.records import record

MAX_WORK = 20_000_000


class Event:
    """The numerator or the denominator of an average."""

    def __init__(self, average: Average, factors: Factors) -> None:
        self.worlds = ParallelWorlds(factors.diagram, average.given | average.event)
        self.value: Readings = replaced(average.value, self.worlds.read)
        self.numbers = self.worlds.needed(leaves(self.value))
        self._factors = factors
        if any(self.worlds.instances[number].policy is not None for number in self.numbers):
            raise NoEstimate("the question sets a node by a policy")

    def districts(self) -> Iterator[tuple[Nodes, dict[str, Reading] | None]]:
        """Each with what it reads; None if its factor is unknown, or read in two worlds."""
        instances = {number: self.worlds.instances[number] for number in self.numbers}
        for district in self._factors.diagram.districts({i.node for i in instances.values()}):
            readings = {
                pair
                for number, instance in instances.items()
                if instance.node in district
                for pair in (
                    (instance.node, self.worlds.known.get(number, number)),
                    *instance.reads,
                )
            }
            members = sum(instance.node in district for instance in instances.values())
            single = len(dict(readings)) == len(readings) and members == len(district)
            known = single and not all(self._factors.obstacles(district))
            yield district, dict(readings) if known else None


def events_of(average: Average, factors: Factors) -> tuple[Event, Event]:
    return Event(average, factors), Event(Average(given=average.given), factors)


@record()
class Objective:
    factors: Factors
    types: BlockTypes
    values: Mapping[str, Floats]
    symbols: Mapping[str, float]
    tables: Mapping[Nodes, Floats]  # each known factor, over its district and parents in order

    def ratio(self, quantity: Quantity) -> tuple[Floats, Floats]:
        match quantity:
            case Average():
                above, below = map(self._linear, events_of(quantity, self.factors))
                return above, below
            case Apply("+" | "-" | "*" as op, (float(), _) | (_, float()) as operands):
                above, below = self.ratio(next(o for o in operands if not isinstance(o, float)))
                scale = 1.0 if op == "*" else below
                sides = [o * scale if isinstance(o, float) else above for o in operands]
                return evaluate(Apply(op, (0, 1)), sides.__getitem__), below
            case Apply("/", (operand, float(divisor))):
                above, below = self.ratio(operand)
                return above / divisor, below
            case Apply("+" | "-" | "/" as op, (Average() | Apply() as left, right)):
                (one, below), (other, its_below) = self.ratio(left), self.ratio(right)
                if np.allclose(below, its_below, atol=0):
                    if op != "/":
                        return (one + other if op == "+" else one - other), below
                    if (other >= 0).all():
                        return one, other
        raise NoEstimate("the quantity is not a sum or a ratio of averages over the same units")

    def _linear(self, event: Event) -> Floats:
        worlds, block = event.worlds, self.types.block
        total = np.zeros(self.types.count)
        if any(self._index(one, {}) != self._index(other, {}) for one, other in worlds.clashes):
            return total
        outside = [n for n in event.numbers if worlds.instances[n].node not in block]
        varying = [number for number in outside if number not in worlds.known]
        sizes = [len(self.values[worlds.instances[number].node]) for number in varying]
        if math.prod(sizes) * max(self.types.count, 1000) > MAX_WORK:
            raise NoEstimate("the question reads too many nodes")
        known = [(d, reads) for d, reads in event.districts() if reads and d.isdisjoint(block)]
        for indices in product(*map(range, sizes)):
            found: dict[Number, Any] = dict(zip(varying, indices, strict=True))
            total += self._weight(event, known, found)
        return total

    def _weight(
        self, event: Event, known: list[tuple[Nodes, dict[str, Reading]]], found: dict[Number, Any]
    ) -> Any:
        """What each type adds, where the instances outside the block are as `found`."""
        worlds, weight = event.worlds, np.ones(self.types.count)
        for number in event.numbers:
            instance = worlds.instances[number]
            if instance.node in self.types.block:
                parents = {node: self._index(reading, found) for node, reading in instance.reads}
                found[number] = self.types.response(instance.node, parents)
                if number in worlds.known:
                    weight *= found[number] == self._index(worlds.known[number], found)
        for district, reads in known:
            cell = tuple(self._index(reads[node], found) for node in sorted(reads))
            weight = np.where(weight == 0, 0.0, weight * self.tables[district][cell])

        def value_of(reading: Reading) -> Any:
            return self.values[worlds.slot(reading).node][self._index(reading, found)]

        return weight * evaluate(event.value, value_of)

    def _index(self, reading: Reading, found: Mapping[Number, Any]) -> Any:
        if isinstance(reading, Number):
            return found[reading]
        value = self.symbols[reading.node] if reading.value is None else reading.value
        if value not in self.values[reading.node]:
            raise NoEstimate(f"no row has {reading.node}={value:g}")
        return int(np.searchsorted(self.values[reading.node], value))
