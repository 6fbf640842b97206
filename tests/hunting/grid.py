"""Every figure of a program, by brute force over a grid of its worlds. It shares no code with
the compiler."""

import math
from copy import copy
from functools import cache, partial

import numpy as np
from hunting.programs import chance_of, stock
from scipy import special, stats

AXES = ("a", "b", "c", "X->M", "y", "x")
FINE, COARSE = (14, 0.9), (11, 0.7)  # cells along x and along y, for each quarter of an sd
FINEST, FINER = (60, 2.5), (43, 1.7)


class Worlds:
    """The program's values, wherever `a`, `b`, `c`, `arrow`, `x` and `y` have been set."""

    def work_out_units(self):
        program = self.program
        risks = [
            [
                sum(p * program.outcome(self, m, lift) for m, p in program.mediator(self, treated))
                for treated in (0, 1)
            ]
            for lift in range(1 + bool(program.census))
        ]
        plain, lifted = ((high - low) * self.arrow for low, high in (risks[0], risks[-1]))
        self.risks = [0.85 * risks[0][treated] + 0.15 * risks[-1][treated] for treated in (0, 1)]
        self.effect, self.lift = 0.85 * plain + 0.15 * lifted, lifted - plain
        if program.census:
            self.local = plain + self.lift * program.census[3] / sum(program.census)

    def work_out_queries(self):
        program = self.program
        worth = sum(term.value(self) for term in program.terms)
        if program.event:
            worth = worth - program.loss * program.event.value(self)
        self.queries = {
            "effect": self.effect,
            "works": 1.0 * (self.effect > program.bar),
            "worth": worth,
        }
        if program.census:
            self.queries["local"] = self.local
        if program.has_series:
            self.queries |= {f"path[{year}]": stock(self, year) * worth for year in (0, 3)}
        self.gain = self.wtp * worth - program.price


class Points(Worlds):
    """One model, at every pair of some values of `x` and `y`."""

    def __init__(self, grid, model, x, y):
        self.program, self.wtp, self.percentile_of_x = grid.program, 1, grid.percentile_of_x
        self.a, self.b, self.c, self.arrow = map(float, model)
        self.y, self.x = np.ix_(y, x)
        self.work_out_units()
        self.work_out_queries()

    def mean_of(self, values):
        return values


class Grid(Worlds):
    def __init__(self, program, cells, fixed=None):
        """`fixed` may give `x`, `y`, `wtp` or a support."""
        self.program, self._cells, self._held, fixed = program, cells, [], fixed or {}
        scores, laws, self.wtp = {}, program.inputs, fixed.get("wtp", 1)
        for name, own in zip("xy", cells, strict=True):
            scores[name] = (np.arange(-round(30 * own), round(30 * own)) + 0.5) / 4 / own
            if name in fixed:
                below = np.clip(laws[name].of.cdf([fixed[name]]), 1e-15, 1 - 1e-15)
                scores[name] = special.ndtri(below)
        self.a, self.b, self.c, self.arrow, v, u = np.ix_(
            *[[0.0, 1.0]] * 4, scores["y"], scores["x"]
        )
        for name, own in (("x", u), ("y", v)):
            values = 0 * own + fixed[name] if name in fixed else laws[name].at_scores(own)
            # An interval includes its ends, and a step may lie exactly there.
            setattr(self, name, values.round(10) if name in program.intervals else values)
        self.work_out_units()
        rho = 2 * math.sin(math.pi * program.ranks / 6)
        weight = np.exp(-(u**2) / 2 - (v - rho * u) ** 2 / (2 - 2 * rho**2))
        weight = weight * chance_of(self.arrow, program.arrow)
        weight = weight * math.prod(each.value(self) for each in program.known)
        for name, support in program.supports.items():
            stated = fixed.get(f"{name}.support", support.value(self))
            weight = weight * chance_of(getattr(self, name), stated)
        self.is_possible = weight.sum() > 0
        self.weight = weight / (weight.sum() or 1)
        self._chances = cache(partial(self._along, self.weight))
        self.work_out_queries()
        if cells == FINE and not fixed:
            self._set_stakes()

    def _set_stakes(self):
        """So that both the loss and the decision matter."""
        program, worth = self.program, sum(term.value(self) for term in self.program.terms)
        event = 1.0 * program.event.value(self) if program.event else 0.0
        sd, mean = self.variance(worth) ** 0.5, self.mean(event)
        sd = sd if sd > 1e-9 else 1.0  # a constant's sd is rounding, and no size for a loss
        within_reach = self.mean(event > 0) > 1e-9
        program.loss = float(f"{program.adds * sd / mean:.3g}") if within_reach else 0.0
        program.price = float(f"{self.mean(worth - program.loss * event) - program.lead * sd:.4g}")
        if program.worst:
            value = self.worst_part(worth - program.loss * event)[1]
            program.wary_price = float(f"{value - program.lead * sd / 2:.4g}")
            program.stake = float(f"{sd / 3:.2g}")
        self.work_out_queries()

    def fixing(self, name, value):
        return Grid(self.program, self._cells, {name: value})

    def values(self, name):
        if name == "summary":
            return self.program.summary.value(self, self.queries["worth"])
        return self.gain if name == "go" else self.queries[name]

    def mean_of(self, values):
        """As the program's own `mean`, which is worked out again at each point of an interval."""
        return self.given(values, *self._held)[1]

    def percentile_of_x(self, level):
        return self.x if "x" in self._held else self.quantile("x", level, *self._held)

    def quantile(self, name, level, *given):
        axis, values = AXES.index(name), getattr(self, name).ravel()
        chances = self._chances(self._shape([name, *given]))

        def of(row):
            if not row.any():  # what is given is ruled out, so this is never counted
                return [0.0]
            return [
                np.interp(level * row.sum(), (row.cumsum() - row / 2)[row > 0], values[row > 0])
            ]

        return np.apply_along_axis(of, axis, chances)

    def mean(self, values):
        values = np.reshape(values, np.shape(values) or [1] * len(AXES))
        return float(np.vdot(self._chances(values.shape), values))

    def variance(self, values):
        return self.mean((values - self.mean(values)) ** 2)

    def worst_part(self, values):
        """Where it ends, and its mean."""
        chances, worst = self._chances(values.shape).ravel(), self.program.worst
        cut = np.quantile(values.ravel(), worst, weights=chances, method="inverted_cdf")
        return cut, cut - self.mean((cut - values).clip(0)) / worst

    def given(self, values, *names):
        """The chance of each setting of these inputs, and the mean in it."""
        shape = self._shape(names)
        chances, joint = (
            self._chances(shape),
            self._chances(np.broadcast_shapes(shape, values.shape)),
        )
        return chances, self._along(joint * values, shape) / (chances + 1e-300)

    def explained(self, values, *names):
        chances, means = self.given(values - self.mean(values), *names)
        return float((chances * means**2).sum()) / (self.variance(values) or 1)

    def evppi(self, *names):
        chances, means = self.given(self.gain, *names)
        return float((chances * means.clip(0)).sum()) - max(self.mean(self.gain), 0)

    def bounds(self, name):
        held = copy(self)
        held._held = self.program.intervals
        held.work_out_queries()
        with np.errstate(all="ignore"):  # a summary has no value at a point that is ruled out
            chances, means = self.given(held.values(name), *self.program.intervals)
        return means[chances > 0].min(), means[chances > 0].max()

    def findings(self, name):
        """The input that a plan looks at, and the chance of each finding at each of its values."""
        if name == "visit":
            return "b", np.array([[0.7, 0.2], [0.3, 0.8]])
        values, sd = getattr(self, self.program.planned).ravel(), self.program.plan_sd
        findings = np.linspace(values.min() - 6 * sd, values.max() + 6, 1500)
        likelihoods = stats.norm.pdf(findings[:, None], values, sd)
        return self.program.planned, likelihoods / likelihoods.sum(axis=0)

    def plan(self, name, of):
        """The share of a value's variance that it removes; and its EVSI, if that is the gain."""
        seen, likelihoods = self.findings(name)
        chances, means = (each.ravel() for each in self.given(self.values(of), seen))
        below, above, now = likelihoods @ chances, likelihoods @ (chances * means), chances @ means
        removed = ((above - now * below) ** 2 / (below + 1e-300)).sum()
        return removed / (self.variance(self.values(of)) or 1), above.clip(0).sum() - max(now, 0)

    def switch(self, name):
        """The support at which the two options are equal, which may lie outside 0 to 1."""
        fails, holds = self.given(self.gain, name)[1].ravel()
        return fails / (fails - holds) if abs(fails - holds) > 1e-9 * abs(fails) else math.inf

    def _shape(self, names):
        sizes = zip(AXES, self.weight.shape, strict=True)
        return tuple(n if name in names else 1 for name, n in sizes)

    @staticmethod
    def _along(values, shape):
        return values.sum(axis=tuple(at for at, n in enumerate(shape) if n == 1), keepdims=True)
