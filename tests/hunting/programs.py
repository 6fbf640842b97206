"""Random whole programs. Each part has several spellings, and a plain function of arrays.

A world is two continuous inputs `x` and `y`, the assumptions `a`, `b` and `c`, and the arrow X->M.
Only `x` meets steps of its own, since the grid is fine along it alone.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

Z95 = stats.norm.ppf(0.95)
NOISE, NOISE_WEIGHTS = special.roots_hermitenorm(16)
NOISE_WEIGHTS = NOISE_WEIGHTS / NOISE_WEIGHTS.sum()


@dataclass(frozen=True)
class Part:
    spellings: list[str]
    value: Callable


def laws(rng):
    """Each has a mean near 1 and an sd near 0.4."""
    sd = rng.choice([0.25, 0.4, 0.6])
    ends = f"{math.exp(-Z95 * sd)!r} to {math.exp(Z95 * sd)!r}"
    return [
        ([f"~ normal(1, {sd})", f"~ normal({1 - Z95 * sd} to {1 + Z95 * sd})"], stats.norm(1, sd)),
        ([f"~ lognormal(0, {sd})", f"~ {ends}"], stats.lognorm(sd)),
        (["~ gamma(5, 0.2)", "~ gamma(shape=5, rate=5)"], stats.gamma(5, scale=0.2)),
        (["~ uniform(0.2, 1.8)"], stats.uniform(0.2, 1.6)),
        (["in [0.4, 1.6]"], stats.uniform(0.4, 1.2)),
        (["~ triangular(0, 0.8, 2.2)"], stats.triang(0.8 / 2.2, 0, 2.2)),
        (["~ weibull(2.5, 1.1)"], stats.weibull_min(2.5, scale=1.1)),
        (["~ student_t(20, 1, 0.35)"], stats.t(20, 1, 0.35)),
        (["~ normal(0.8, 0.6) { min: 0 }"], stats.truncnorm(-4 / 3, np.inf, 0.8, 0.6)),
    ]


def at_scores(law, scores):
    return np.where(scores < 0, law.ppf(special.ndtr(scores)), law.isf(special.ndtr(-scores)))


def chance_of(value, of_one):
    return np.where(value, of_one, 1 - of_one)


class Program:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.inputs = {name: rng.choice(laws(rng)) for name in "xy"}
        self.intervals = [n for n, (texts, _) in self.inputs.items() if texts[0].startswith("in")]
        self.ranks = rng.choice([0, 0, 0, 0, 0.5, -0.4]) * (not self.intervals)
        self.supports = self._supports()
        self.arrow = rng.choice([0.5, 0.8, 0.97])
        self.nodes, self.mediator, self.outcome = self._units()
        self.known = rng.sample(self._knowable(), rng.choice([0, 0, 1, 1, 2, 3]))
        self.terms = rng.sample(self._terms(), rng.randint(1, 3))
        self.event = rng.choice([None, *self._events()]) if rng.random() < 0.7 else None
        self.loss = self.price = 0.0  # set by the grid, so that both matter
        self.adds, self.lead = rng.choice([0.03, 0.3, 3]), rng.choice([-0.5, -0.1, 0.2, 0.7])
        self.planned, self.plan_sd = rng.choice("xxy"), rng.choice([0.1, 0.3, 1])
        self.bar = rng.choice([0.05, 0.12, 0.25])
        self.stressed = rng.random() < 0.15

    def cut(self, score):
        """On the edge between two cells of the grid."""
        return float(at_scores(self.inputs["x"][1], np.array(score)))

    def _supports(self):
        rng = self.rng
        plain = [0.5, 0.7, 0.9, 0.2, 0.05, 0.01, 0.001]
        a, b, c, other = (rng.choice(plain) for _ in range(4))
        found = {"a": Part([f"{a}", f"{100 * a:g}%"], lambda w: a)}
        found["b"] = rng.choice(
            [
                Part([f"{b}"], lambda w: b),
                Part(
                    [f"if a then {b} else {other}", f"if not a then {other} else {b}"],
                    lambda w: np.where(w.a, b, other),
                ),
            ]
        )
        found["c"] = rng.choice(
            [
                *[Part([f"{c}"], lambda w: c)] * 2,
                Part([f"{c} * logistic(3 * y - 2)"], lambda w: c * special.expit(3 * w.y - 2)),
            ]
        )
        return found

    def _units(self):
        """X -> M -> Y. The functions give M's values with their chances, and Y's chance."""
        rng, slope = self.rng, self.rng.choice([0.5, 1.5])
        if rng.random() < 0.5:
            first = ["node M ~ bernoulli(logistic(x * X - 0.5))"]

            def mediator(w, treated):
                chance = special.expit(w.x * treated * w.arrow - 0.5)
                return [(0.0, 1 - chance), (1.0, chance)]
        else:
            first = ["node M = x * X + normal(0, 1)", "node M ~ normal(X * x, 1)"]

            def mediator(w, treated):
                return zip([w.x * treated * w.arrow + e for e in NOISE], NOISE_WEIGHTS, strict=True)

        line = f"{slope} * M - y / 2"
        second, link = rng.choice(
            [
                ([f"node Y ~ bernoulli(logistic({line}))"], special.expit),
                (
                    [
                        f"node Y = {line} + normal(0, 1) > 0",
                        f"node Y ~ bernoulli(normal_cdf({line}))",
                    ],
                    special.ndtr,
                ),
            ]
        )
        return (first, second), mediator, lambda w, m: link(slope * m - w.y / 2)

    def _knowable(self):
        """Each with its likelihood."""
        rng, norm = self.rng, stats.norm.pdf
        seen, sd, count = rng.choice([0.6, 1.1, 1.6]), rng.choice([0.25, 0.6]), rng.randint(3, 14)
        low, cells = self.cut(rng.choice([-1.0, 0.25])), [rng.randint(1, 25) for _ in range(4)]
        rows = "; ".join(f"X={at // 2}, Y={at % 2}: {n}" for at, n in enumerate(cells))
        return [
            Part([f"observe o1 = {seen} ~ normal(x, {sd})"], lambda w: norm(seen, w.x, sd)),
            Part(
                [f"observe o2 = {seen} ~ normal(x * y + a / 2, 0.5)"],
                lambda w: norm(seen, w.x * w.y + w.a / 2, 0.5),
            ),
            Part(
                [f"observe o3 = {count} ~ poisson(3 * exp(x * (1 - b / 2)))"],
                lambda w: stats.poisson.pmf(count, 3 * np.exp(w.x * (1 - w.b / 2))),
            ),
            Part(
                ["observe o4 = 0.15 ~ normal(effect, 0.06)"], lambda w: norm(0.15, w.effect, 0.06)
            ),
            Part(
                [f"data trial {{ randomized: X; {rows} }}"],
                lambda w: math.prod(
                    chance_of(at % 2, w.risks[at // 2]) ** n for at, n in enumerate(cells)
                ),
            ),
            Part(
                [
                    "evidence e1 on a { if_true: 0.9; if_false: 0.1 }",
                    "evidence e1 on a { ratio: 9 }",
                ],
                lambda w: np.where(w.a, 0.9, 0.1),
            ),
            Part(
                ["require a or not b", "require a >= b", "require not (b and not a)"],
                lambda w: w.a >= w.b,
            ),
            Part([f"require x > {low!r}", f"require exp(x) > exp({low!r})"], lambda w: w.x > low),
        ]

    def _terms(self):
        step = self.cut(self.rng.choice([-0.5, 0.75, 1.5]))
        teeth = self.rng.choice([2, 5, 11])
        return [
            Part(["3 * effect", "effect + 2 * effect"], lambda w: 3 * w.effect),
            Part(["x * y", "(x + y)^2 / 4 - (x - y)^2 / 4"], lambda w: w.x * w.y),
            Part(["a * y", "(if a then y else 0)"], lambda w: w.a * w.y),
            Part(["max(x - y, 0)", "x - min(x, y)"], lambda w: np.maximum(w.x - w.y, 0)),
            Part(
                ["(if b then x else y / 2)", "b * x + (1 - b) * y / 2"],
                lambda w: np.where(w.b, w.x, w.y / 2),
            ),
            Part([f"(x > {step!r})", f"1 - (x <= {step!r})"], lambda w: 1.0 * (w.x > step)),
            Part(
                [f"{teeth} * x - floor({teeth} * x)", f"mod({teeth} * x, 1)"],
                lambda w: np.mod(teeth * w.x, 1),
            ),
            Part(["clip(x, 0.5, 1.5) * (1 + c)"], lambda w: np.clip(w.x, 0.5, 1.5) * (1 + w.c)),
            Part(["sin(4 * x)"], lambda w: np.sin(4 * w.x)),
        ]

    def _events(self):
        score = self.rng.choice([2.5, 3.5, 4.25, 5.0])
        high, low, some = self.cut(score), self.cut(-score), self.cut(score - 2)
        other = float(at_scores(self.inputs["y"][1], np.array(score * 0.7)))
        both = self.cut(score * 0.7) + other
        every = ["a and b and c", "min(a, b, c)", "a + b + c >= 3", "floor((a + b + c) / 3)"]
        return [
            Part([*every, "if a then (if b then c else 0) else 0"], lambda w: w.a * w.b * w.c),
            Part(
                ["a + b + c >= 2", "a and b or a and c or b and c"], lambda w: w.a + w.b + w.c > 1
            ),
            Part([f"x > {high!r}", f"not (exp(x) <= exp({high!r}))"], lambda w: w.x > high),
            Part(
                [f"max(x - {high!r}, 0)", f"x - min(x, {high!r})"],
                lambda w: np.maximum(w.x - high, 0),
            ),
            Part(
                [f"x > {high!r} or x < {low!r}", f"max(x - {high!r}, {low!r} - x) > 0"],
                lambda w: (w.x > high) | (w.x < low),
            ),
            Part(
                [f"c and x > {some!r}", f"c * x > {some!r}", f"if x > {some!r} then c else 0"],
                lambda w: w.c * (w.x > some),
            ),
            Part(
                [f"max(x + y - {both!r}, 0)", f"(x + y > {both!r}) * (x + y - {both!r})"],
                lambda w: np.maximum(w.x + w.y - both, 0),
            ),
            Part(
                [f"x > {high!r} or a and b and c", f"max(x > {high!r}, a * b * c)"],
                lambda w: np.maximum(w.x > high, w.a * w.b * w.c),
            ),
        ]

    def text(self, spelling=0):
        rng = random.Random(spelling)

        def spelt(spellings):
            return rng.choice(spellings) if spelling else spellings[0]

        worth = " + ".join(f"({spelt(term.spellings)})" for term in self.terms)
        worth += f" - {self.loss!r} * ({spelt(self.event.spellings)})" if self.event else ""
        lines = [
            *(f"param {name} {spelt(texts)}" for name, (texts, _) in self.inputs.items()),
            *[f"correlate x, y = {self.ranks}"] * bool(self.ranks),
            *(f"assume {n} support {spelt(each.spellings)}" for n, each in self.supports.items()),
            "node X ~ bernoulli(0.5)",
            *map(spelt, self.nodes),
            f"edge X -> M support {self.arrow} else X = 0",
            *(spelt(each.spellings) for each in self.known),
            "query effect = " + spelt(["ate(X, Y)", "P(Y | do(X=1)) - P(Y | do(X=0))"]),
            f"query works = effect > {self.bar}",
            f"query worth = {worth}",
            f"decision d {{ option go = worth - {self.price!r}; option stop = 0 }}",
            f"plan study ~ normal({self.planned}, {self.plan_sd})",
            "plan visit on b { if_true: 0.8; if_false: 0.3 }",
        ]
        rng.shuffle(lines if spelling else [])
        return "\n".join(lines)
