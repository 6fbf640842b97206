"""Random whole programs. Each part has several spellings, and a plain function of arrays.

A world is two continuous inputs `x` and `y`, the assumptions `a`, `b` and `c`, and the arrow X->M.
Only `x` meets steps of its own, since the grid is fine along it alone.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from hunting.laws import laws
from scipy import special, stats

NOISE, NOISE_WEIGHTS = special.roots_hermitenorm(16)
NOISE_WEIGHTS = NOISE_WEIGHTS / NOISE_WEIGHTS.sum()
INDEXES = "index year = 0 to 3\nindex kind = low, mid, high"
STOCK = "param stock[year] = if year == 0 then x else 0.6 * stock[year - 1] + y / 4"
COHORT = """param leave = logistic(y - 2)
param move[p in kind, q in kind] = [[1 - leave, leave, 0], [0.3, 0.5, 0.2], [0, 0, 1]]
param share[year, kind] = if year == 0 then kind == low
  else sum(share[year - 1, k] * move[k, kind] for k in kind)"""


@dataclass(frozen=True)
class Part:
    spellings: list[str]
    value: Callable
    needs: str = ""  # declarations


def chance_of(value, of_one):
    return np.where(value, of_one, 1 - of_one)


def stock(w, year):
    return 0.6**year * w.x + (1 - 0.6**year) / 1.6 * w.y


def years_in_the_middle(w):
    leave, low, mid, total = special.expit(w.y - 2), 1, 0, 0
    for _ in range(3):
        low, mid = low * (1 - leave) + 0.3 * mid, low * leave + 0.5 * mid
        total = total + mid
    return total


class Program:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.inputs = {name: self._law() for name in "xy"}
        self.intervals = [name for name, law in self.inputs.items() if law.is_interval]
        self.indexed = [name for name, law in self.inputs.items() if law.is_indexed]
        self.ranks = rng.choice([0, 0, 0, 0.5, -0.4]) * (not self.intervals and not self.indexed)
        # A city's units, by Z and W; and whether they are all of them.
        self.census = [rng.randint(1, 30) for _ in range(4)] if rng.random() < 0.1 else None
        self.whole = rng.random() < 0.6
        self.supports = self._supports()
        self.arrow = rng.choice([0.5, 0.8, 0.97])
        self.nodes, self.mediator, self.outcome = self._units()
        self.known = rng.sample(self._knowable(), rng.choice([0, 0, 1, 1, 2, 3]))
        self.terms = rng.sample(self._terms(), rng.randint(1, 3))
        self.terms += rng.sample(self._further_terms(), rng.random() < 0.3)
        if self.census and self.whole:
            self.terms.append(Part(["4 * local"], lambda w: 4 * w.local))
        self.event = rng.choice([None, *self._events()]) if rng.random() < 0.7 else None
        self.loss = self.price = 0.0  # set by the grid, so that both matter
        self.adds, self.lead = rng.choice([0.03, 0.3, 3]), rng.choice([-0.5, -0.1, 0.2, 0.7])
        self.planned, self.plan_sd = rng.choice("xxy"), rng.choice([0.1, 0.3, 1])
        self.bar = rng.choice([0.05, 0.12, 0.25])
        self.stressed = rng.random() < 0.15
        self.summary = rng.choice(self._summaries()) if rng.random() < 0.25 else None
        self.priced = rng.random() < 0.25  # the options have costs and effects
        self.group = rng.sample("xyabc", rng.randint(2, 3)) if rng.random() < 0.2 else []
        self.sweep = rng.choice(self._sweeps()) if rng.random() < 0.25 else None
        self.has_series = rng.random() < 0.15
        self.spellings = rng.sample(range(4), 2)
        self.worst = rng.choice([0.05, 0.25, 0.5]) if rng.random() < 0.15 else None
        self.wary_price = self.stake = 0.0  # set by the grid too

    def _law(self):
        every = laws(self.rng.choice([0.25, 0.4, 0.6]))
        return self.rng.choices(every, [1 if law.is_indexed else 3 for law in every])[0]

    def cut(self, score):
        """On the edge between two cells of the grid."""
        return float(self.inputs["x"].at_scores(score))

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
        read = "M"
        if rng.random() < 0.5:
            first = ["node M ~ bernoulli(logistic(x * X - 0.5))"]

            def mediator(w, treated):
                chance = special.expit(w.x * treated * w.arrow - 0.5)
                return [(0.0, 1 - chance), (1.0, chance)]
        else:
            first = ["node M = x * X + normal(0, 1)", "node M ~ normal(X * x, 1)"]
            if rng.random() < 0.3:  # it fades to the same law
                later = "else 0.8 * M[year - 1] + normal(0, 0.6)"
                starts = ["1.5625 * x * X + normal(0, 1)", "normal(x * X / 0.64, 1)"]
                first = [f"node M[year] = if year == 0 then {start} {later}" for start in starts]
                read = "M[2]"

            def mediator(w, treated):
                return zip([w.x * treated * w.arrow + e for e in NOISE], NOISE_WEIGHTS, strict=True)

        line = f"{slope} * {read} - y / 2" + " + Z * W" * bool(self.census)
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
        return (first, second), mediator, lambda w, m, lift: link(slope * m - w.y / 2 + lift)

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

    def _further_terms(self):
        """Sums over indexes, summaries over worlds, and rare units."""
        one, other, unit = "normal(0, 1) + y / 4", "y / 4 - normal(0, 1)", self.rng.choice("RS")
        ruin = {"R": f"min({one}, {other}) > 2.8", "S": f"({one} > 2.8) + ({other} > 2.8) >= 2"}
        return [
            Part(
                [
                    "sum(stock[t] / 1.1^t for t in year) / 3",
                    "sum(stock[3 - t] * 1.1^t for t in 0 to 3) / 3.993",
                ],
                lambda w: sum(stock(w, t) / 1.1**t for t in range(4)) / 3,
                STOCK,
            ),
            Part(
                ["max(stock[t] for t in year)", "max(x, stock[3])"],
                lambda w: np.maximum(w.x, stock(w, 3)),
                STOCK,
            ),
            Part(
                [
                    "sum(stock[t] for t in 1 to a + 2 * b)",
                    "sum((t <= a + 2 * b) * stock[t] for t in 1 to 3)",
                ],
                lambda w: sum((t <= w.a + 2 * w.b) * stock(w, t) for t in (1, 2, 3)),
                STOCK,
            ),
            Part(
                [
                    "2 * sum(share[t, mid] for t in year)",
                    "2 * sum(1 - share[t, low] - share[t, high] for t in year)",
                ],
                lambda w: 2 * years_in_the_middle(w),
                COHORT,
            ),
            Part(["y * mean(x)", "y * (mean(x + 1) - 1)"], lambda w: w.y * w.mean_of(w.x)),
            Part(
                ["max(x - percentile(x, 80%), 0)", "x - min(x, -percentile(-x, 20%))"],
                lambda w: np.maximum(w.x - w.percentile_of_x(0.8), 0),
            ),
            Part(
                [f"2000 * P({unit})", f"2000 * E(if {unit} then 1 else 0)"],
                lambda w: 2000 * special.ndtr(w.y / 4 - 2.8) ** 2,
                f"node {unit} = {ruin[unit]}",
            ),
        ]

    def _summaries(self):
        """Each is one number, from the grid and the values of `worth`."""
        return [
            Part(
                ["mean(worth) / mean(y)", "mean(worth / mean(y))"],
                lambda g, worth: g.mean_of(worth) / g.mean_of(g.y),
            ),
            Part(
                ["sd(worth)", "sqrt(mean((worth - mean(worth))^2))"],
                lambda g, worth: g.mean_of((worth - g.mean_of(worth)) ** 2) ** 0.5,
            ),
            Part(
                ["percentile(x, 95%) - mean(worth)", "-mean(worth) - percentile(-x, 5%)"],
                lambda g, worth: g.percentile_of_x(0.95) - g.mean_of(worth),
            ),
        ]

    def _sweeps(self):
        return [
            ("a.support", [0.02, 0.6]),
            *[("wtp", [0.5, 2])] * self.priced,
            *((name, [1.2, 1.55]) for name in self.intervals),
        ]

    def input_of(self, axis):
        return axis + "s" * (axis in self.indexed)

    def files(self):
        rows = (f"{at // 2},{at % 2},{n}" for at, n in enumerate(self.census or ()))
        return {"census.csv": "\n".join(["Z,W,n", *rows])}

    def _events(self):
        score = self.rng.choice([2.5, 3.5, 4.25, 5.0])
        high, low, some = self.cut(score), self.cut(-score), self.cut(score - 2)
        other = float(self.inputs["y"].at_scores(score * 0.7))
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
            Part(
                ["P(Q)", "E(if Q then 1 else 0)"],
                lambda w: special.ndtr(-2) * w.a * (w.x > some),
                f"node Q = min(normal(0, 1) - 2, a * x - {some!r}, a - 0.5) > 0",
            ),
        ]

    def text(self, spelling=0):
        rng = random.Random(spelling)

        def spelt(spellings):
            return rng.choice(spellings) if spelling else spellings[0]

        worth = " + ".join(f"({spelt(term.spellings)})" for term in self.terms)
        worth += f" - {self.loss!r} * ({spelt(self.event.spellings)})" if self.event else ""
        base = " in base" * bool(self.census)
        lines = [
            INDEXES,
            *(spelt(law.spellings).replace("@", name) for name, law in self.inputs.items()),
            *[f"correlate x, y = {self.ranks}"] * bool(self.ranks),
            *(f"assume {n} support {spelt(each.spellings)}" for n, each in self.supports.items()),
            "node X ~ bernoulli(0.5)",
            *map(spelt, self.nodes),
            f"edge X -> M support {self.arrow} else X = 0"
            + " { shared: true }" * bool(self.census),
            *(spelt(each.spellings) for each in self.known),
            f"query effect{base} = " + spelt(["ate(X, Y)", "P(Y | do(X=1)) - P(Y | do(X=0))"]),
            f"query works = effect > {self.bar}",
            f"query worth{base} = {worth}",
            *self._further_lines(spelt),
            f"plan study ~ normal({self.planned}, {self.plan_sd})",
            "plan visit on b { if_true: 0.8; if_false: 0.3 }",
        ]
        rng.shuffle(lines if spelling else [])
        return "\n".join(lines)

    def _further_lines(self, spelt):
        parts = filter(None, [*self.terms, self.event])
        yield from dict.fromkeys([*(part.needs for part in parts), STOCK * self.has_series])
        if self.priced:
            go = f"option go {{ cost: {self.price!r}; effect: worth }}"
            stop = "option stop { cost: 0; effect: 0 }"
            yield "param wtp = 1"
            yield f"decision d {{ willingness_to_pay: wtp; {go}; {stop} }}"
        else:
            yield f"decision d {{ option go = worth - {self.price!r}; option stop = 0 }}"
        if self.worst:
            gain = f"worth - {self.wary_price!r}"
            part = f"option part = ({gain}) / 2 + {self.stake!r} * (y - a - 0.5)"
            options = f"option go = {gain}; {part}; option stop = 0"
            yield f"decision wary {{ {options}; worst: {self.worst} }}"
        if self.census:
            whole = "; whole: true" * self.whole
            yield "node Z ~ bernoulli(0.3)\nnode W ~ bernoulli(0.5)"
            yield f'population city {{ units from "census.csv" {{ count: n{whole} }} }}'
            yield "query local in city = ate(X, Y)"
        if self.has_series:
            yield "query path[year] = stock[year] * worth"
        if self.summary:
            yield f"query summary = {spelt(self.summary.spellings)}"
        if self.group:
            yield f"group g = {', '.join(map(self.input_of, self.group))}"
        if self.sweep:
            yield "sweep {} = {}".format(*self.sweep)
