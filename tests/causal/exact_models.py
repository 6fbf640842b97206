"""Random structural models of binary nodes, solved by listing every unit.

Nothing here uses the algorithms under test, so it is the truth to hold them to.
"""

import itertools
import math

import numpy as np

from sgalang.causal.diagram import Diagram
from sgalang.causal.formula import Sum, Value
from sgalang.model.trees import evaluate


def random_diagram(rng, size, arrows=0.45, confounding=0.2, most_confounded=4):
    nodes = [f"V{index}" for index in range(size)]
    pairs = list(itertools.combinations(nodes, 2))
    confounded = [pair for pair in pairs if rng.random() < confounding]
    rng.shuffle(confounded)
    return Diagram.of(
        nodes, [pair for pair in pairs if rng.random() < arrows], confounded[:most_confounded]
    )


def some(rng, nodes, chance):
    return frozenset(node for node in sorted(nodes) if rng.random() < chance)


class ExactModel:
    """Each node has a noise of three values, and each `<->` a hidden cause of two.

    A mechanism is a table over these and the parents. Two of the noise's values give 0 and 1
    whatever the parents, so that every combination of values can happen.
    """

    def __init__(self, diagram, rng, like=None, differs=()):
        self.diagram = diagram
        sources = dict.fromkeys(diagram.parents, 3) | dict.fromkeys(diagram.confounded, 2)
        grid = np.indices(list(sources.values())).reshape(len(sources), -1)
        self.noise = dict(zip(sources, grid, strict=True))
        self.chances = {s: rng.dirichlet(np.full(size, 3.0)) for s, size in sources.items()}
        self.tables = {node: self._table(node, rng) for node in diagram.parents}
        if like:
            self.chances |= {s: c for s, c in like.chances.items() if s not in differs}
            self.tables |= {n: t for n, t in like.tables.items() if n not in differs}
        self.weights = np.prod([self.chances[s][self.noise[s]] for s in sources], axis=0)

    def _hidden(self, node):
        return [link for link in self.diagram.confounded if node in link]

    def _table(self, node, rng):
        parents = sorted(self.diagram.parents[node])
        table = rng.integers(2, size=(3,) + (2,) * (len(parents) + len(self._hidden(node))))
        table[0], table[1] = 0, 1
        for axis, parent in enumerate(parents, start=1):
            if (parent, node) in self.diagram.increasing:
                table = np.maximum.accumulate(table, axis=axis)
        return table

    def world(self, settings=None):
        """Every node's value in every unit."""
        values = {}
        for node, parents in self.diagram.parents.items():
            hidden = (self.noise[link] for link in self._hidden(node))
            cell = (self.noise[node], *(values[parent] for parent in sorted(parents)), *hidden)
            own = (settings or {}).get(node, self.tables[node][cell])
            values[node] = np.broadcast_to(own, self.weights.shape).astype(int)
        return values

    def joint(self, randomized=()):
        """The chance of each combination of values, with a coin for each randomized node."""
        table = np.zeros((2,) * len(self.diagram.parents))
        for arms in itertools.product((0, 1), repeat=len(randomized)):
            values = self.world(dict(zip(sorted(randomized), arms, strict=True)))
            chance = math.prod(0.3 + 0.4 * arm for arm in arms)
            np.add.at(table, tuple(values.values()), chance * self.weights)
        return table

    def truth(self, quantity, symbols):
        def read(variable):
            settings = {
                node: symbols[node] if to is None else evaluate(to, read)
                for node, to in variable.settings
            }
            return self.world(settings)[variable.node]

        def holding(facts):
            met = [read(v) == (symbols[v.node] if at is None else at) for v, at in facts]
            return np.all(met, axis=0)

        def average(part):
            weights = self.weights * holding(part.given)
            return (
                weights
                @ (np.ones(len(weights)) * evaluate(part.value, read) * holding(part.event))
                / weights.sum()
            )

        return evaluate(quantity, average)


def seen_in(study, model):
    """A study's joint distribution, with cases picked by their `selected` nodes."""
    table = model.joint(study.randomized)
    grid = dict(zip(model.diagram.parents, np.indices(table.shape), strict=True))
    table = table * (1 + 3 * sum(grid[node] for node in study.selected) ** 2)
    return table / table.sum(), grid


def value_of(formula, joints, values):
    """A formula read literally. It must read only what each study can show."""

    def of_product(product, values):
        above, below = (
            [of_factor(f, values) for f in side] for side in (product.above, product.below)
        )
        return math.prod(above) / math.prod(below)

    def of_factor(factor, values):
        if isinstance(factor, Value):
            return evaluate(factor.tree, values.__getitem__)
        if isinstance(factor, Sum):
            return sum(of_product(factor.body, values | each) for each in assignments(factor.over))
        study = factor.study
        assert factor.nodes <= study.measured
        for node in factor.nodes & study.indicators.keys():
            assert (study.indicators[node], 0.0) in factor.outcomes | factor.given
        table, grid = joints[study.name]
        for node, at in factor.given:
            table = table * (grid[node] == (values[node] if at is None else at))
        outcome = 1.0 if factor.mean is None else evaluate(factor.mean, grid.__getitem__)
        for node, at in factor.outcomes:
            outcome = outcome * (grid[node] == (values[node] if at is None else at))
        return (table * outcome).sum() / table.sum()

    return evaluate(formula, lambda product: of_product(product, values))


def assignments(nodes):
    each = itertools.product((0.0, 1.0), repeat=len(nodes))
    return [dict(zip(sorted(nodes), values, strict=True)) for values in each]
