"""Random models that mix the language's features, and their answers from a grid of all worlds.

X -> M -> Y and X -> Y, all binary. Each continuous value is a quadrature rule, so a world is a
place in a few arrays and every answer is a weighted sum.
"""

import itertools
import math
import random

import numpy as np
from scipy import special, stats

MEDIATORS = {
    "types": "node M ~ types(X) { increasing: X }",
    "table": "node M ~ table(X) { X=0: 0.25; X=1: 0.75; certainty: 8 }",
    "params": "param low ~ beta(2, 6)\nparam high ~ beta(6, 2)\n"
    "node M ~ bernoulli(if X == 1 then high else low)",
}
SETTINGS = list(itertools.product((0, 1), repeat=3))
REPORT = "if_true: 0.8; if_false: 0.3"


def beta_rule(a, b):
    points, weights = special.roots_sh_jacobi(9, a + b - 1, a)
    return points, weights / weights.sum()


def simpson_rule(low, high):
    weights = np.array([1, *[4, 2] * 5, 4, 1])
    return np.linspace(low, high, len(weights)), weights / weights.sum()


def written(row):
    return ", ".join(f"{name}={value}" for name, value in row.items())


class MixedModel:
    def __init__(self, seed):
        rng = random.Random(seed)
        self.mediator = rng.choice(list(MEDIATORS))
        self.interval = rng.choice(["slope", "support", "hurdle", None])
        self.own_rate = rng.random() < 0.5
        self.data_in = rng.choice(["base", "target"])
        self.design = rng.choice([None, None, "randomized: X", "selected: Y"])
        self.columns = rng.choice(["XY", "XY", "XMY"])
        cells = rng.sample(list(itertools.product((0, 1), repeat=len(self.columns))), 3)
        most = rng.choice([1, 3, 15])
        self.rows = [
            (dict(zip(self.columns, cell, strict=True)), rng.randint(1, most)) for cell in cells
        ]
        self.observed = rng.choice([None, 0.1, 0.4])
        self.reported = rng.random() < 0.5
        self.required = rng.random() < 0.3
        self.price = rng.choice([0.15, 0.25, 0.35])
        kinds = ["visit", "pilot", "wide", "sought", *["closer"] * (self.columns == "XY")]
        self.plans = rng.sample(kinds, 2)
        self.view = rng.choice(["assume a support 0.2", "param k = 0.1"])

    def text(self):
        def stated(name, number):
            return "[0.3, 0.9]" if self.interval == name else number

        rows = "; ".join(f"{written(row)}: {count}" for row, count in self.rows)
        plans = {
            "visit": f"plan visit on a {{ {REPORT} }}",
            "pilot": "plan pilot ~ normal(here, 0.15)",
            "wide": "plan wide in target { measure: X, Y; randomized: X; cases: 2 }",
            "sought": "plan sought in target { measure: M; X=1, Y=1: 1 }",
            "closer": f"plan closer from seen {{ measure: M; {written(self.rows[0][0])}: 1 }}",
        }
        return "\n".join(
            [
                f"assume a support {stated('support', 0.7)}",
                "param k ~ discrete(0.1: 0.4, 0.3: 0.6)",
                "param slope in [0.3, 0.9]" if self.interval == "slope" else "param slope = 0.6",
                "param rate = 0.3 + 0.3 * a",
                "node X ~ bernoulli(rate)",
                MEDIATORS[self.mediator],
                "node Y ~ bernoulli(0.1 + k * X + 0.6 * slope * a * M)",
                "edge X -> Y support 0.8 else X = 0 { shared: true }",
                "population target {",
                f"edge M -> Y support {stated('hurdle', 0.6)} else M = 0 {{ shared: true }}",
                *["param rate = 0.8"] * self.own_rate,
                "}",
                f"data seen in {self.data_in} {{ {rows}; {self.design or ''} }}",
                *[f"observe trial = {self.observed} ~ normal(there, 0.1)"] * bool(self.observed),
                *[f"evidence audit on (X -> Y) {{ {REPORT} }}"] * self.reported,
                *["require a or (X -> Y)"] * self.required,
                "query there in base = ate(X, Y)",
                "query here in target = ate(X, Y)",
                "query treated in target = P(X == 1 | Y == 1)",
                f"decision d {{ option adopt = here - {self.price}; option reject = 0 }}",
                *(plans[name] for name in self.plans),
                "plan both = {} and {}".format(*self.plans),
                f"view other {{ {self.view} }}",
            ]
        )


class Worlds:
    """The first axis of every array is the interval's."""

    def __init__(self, model, in_view=False):
        self.model = model
        view = model.view if in_view else ""
        is_types = model.mediator == "types"
        rules = [
            simpson_rule(0.3, 0.9) if model.interval else ([0], [1]),
            beta_rule(1, 2) if is_types else beta_rule(2, 6),
            beta_rule(1, 1) if is_types else beta_rule(6, 2),
            ([0.1], [1]) if "param k" in view else ([0.1, 0.3], [0.4, 0.6]),
            *[([0, 1], [1, 1])] * 3,
        ]
        points, weights = (np.meshgrid(*part, indexing="ij") for part in zip(*rules, strict=True))
        held, u, v, self.k, self.a, self.arrow, self.hurdle = points
        self.mediated = (u, u + (1 - u) * v) if is_types else (u, v)
        self.slope = held if model.interval == "slope" else 0.6
        support = 0.2 if "assume a" in view else held if model.interval == "support" else 0.7
        weight = math.prod(weights) * _chance(self.a, support) * _chance(self.arrow, 0.8)
        weight = weight * _chance(self.hurdle, held if model.interval == "hurdle" else 0.6)

        self.queries = {
            "there": self._effect("base"),
            "here": self._effect("target"),
            "treated": self.chance("target", {"X": 1, "Y": 1}) / self.chance("target", {"Y": 1}),
        }
        for row, count in model.rows:
            chance = self.chance(model.data_in, row, model.design == "randomized: X")
            if model.design == "selected: Y":
                chance = chance / self.chance(model.data_in, {"Y": row["Y"]})
            weight = weight * chance**count
        if model.observed:
            weight = weight * stats.norm.pdf(model.observed, self.queries["there"], 0.1)
        if model.reported:
            weight = weight * np.where(self.arrow, 0.8, 0.3)
        if model.required:
            weight = weight * (self.a | self.arrow)
        self.weight = weight / weight.sum()
        self.gain = self.queries["here"] - model.price

    def chance(self, population, row, randomized=False):
        """Of one unit with these values; under do(X) if `randomized`."""
        in_target = population == "target"
        rate = 0.8 if in_target and self.model.own_rate else 0.3 + 0.3 * self.a
        total = 0
        for x, m, y in SETTINGS:
            if row.items() <= {"X": x, "M": m, "Y": y}.items():
                read = m * self.hurdle if in_target else m
                risk = 0.1 + self.k * x * self.arrow + 0.6 * self.slope * self.a * read
                first = 1 if randomized else _chance(x, rate)
                total = total + first * _chance(m, self.mediated[x]) * _chance(y, risk)
        return total

    def _effect(self, population):
        treated, untreated = (self.chance(population, {"X": x, "Y": 1}, True) for x in (1, 0))
        return treated - untreated

    def mean(self, values):
        return float((self.weight * values).sum())

    def variance(self, values):
        return self.mean((values - self.mean(values)) ** 2)

    def bounds(self, values):
        means = [np.average(v, weights=w) for v, w in zip(values, self.weight, strict=True)]
        return min(means), max(means)

    def evpi(self):
        return self.mean(np.maximum(self.gain, 0)) - max(self.mean(self.gain), 0)

    def findings(self, plan):
        """The chance of each thing that the plan may find, in each world."""
        model = self.model
        if plan == "visit":
            return [_chance(found, np.where(self.a, 0.8, 0.3)) for found in (0, 1)]
        if plan == "pilot":
            figures = np.linspace(-1.2, 1.6, 71)
            return [0.04 * stats.norm.pdf(y, self.queries["here"], 0.15) for y in figures]
        if plan == "wide":
            arms = [[self.chance("target", {"X": x, "Y": y}, True) for y in (0, 1)] for x in (0, 1)]
            return [untreated * treated for untreated, treated in itertools.product(*arms)]
        where, known = (model.data_in, model.rows[0][0])
        if plan == "sought":
            where, known = "target", {"X": 1, "Y": 1}
        return [self.chance(where, known | {"M": m}) / self.chance(where, known) for m in (0, 1)]

    def worth(self, *plans):
        """The variance of `here` that is expected to be left, and the EVSI."""
        here, left, best = self.queries["here"], 0, 0
        for chances in itertools.product(*map(self.findings, plans)):
            weight = self.weight * math.prod(chances)
            total, first = weight.sum(), np.vdot(weight, here)
            left += np.vdot(weight, here * here) - first**2 / total
            best += max(first - self.model.price * total, 0)
        return left, best - max(self.mean(self.gain), 0)


def _chance(value, of_one):
    return np.where(value, of_one, 1 - of_one)
