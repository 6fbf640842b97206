"""Every figure of a program, by brute force over a grid of its worlds. It shares no code with
the compiler."""

import math
from functools import cache

import numpy as np
from hunting.programs import at_scores, chance_of
from scipy import stats

AXES = ("a", "b", "c", "X->M", "y", "x")
FINE, COARSE = (14, 0.9), (11, 0.7)  # cells along x and along y, for each quarter of an sd
FINEST, FINER = (60, 2.5), (43, 1.7)


class Grid:
    def __init__(self, program, cells):
        self.program = program
        ends = (round(30 * each) for each in cells)
        scores = [(np.arange(-n, n) + 0.5) / 4 / own for n, own in zip(ends, cells, strict=True)]
        self.a, self.b, self.c, self.arrow, v, u = np.ix_(*[[0.0, 1.0]] * 4, *scores[::-1])
        self.x, self.y = at_scores(program.inputs["x"][1], u), at_scores(program.inputs["y"][1], v)
        # An interval includes its ends, and a step may lie exactly there.
        self.x, self.y = (
            each.round(10) if name in program.intervals else each
            for name, each in (("x", self.x), ("y", self.y))
        )
        rho = 2 * math.sin(math.pi * program.ranks / 6)
        weight = np.exp(-(u**2) / 2 - (v - rho * u) ** 2 / (2 - 2 * rho**2))
        self.risks = [
            sum(chance * program.outcome(self, m) for m, chance in program.mediator(self, treated))
            for treated in (0, 1)
        ]
        self.effect = (self.risks[1] - self.risks[0]) * self.arrow
        for name, support in program.supports.items():
            weight = weight * chance_of(getattr(self, name), support.value(self))
        weight = weight * chance_of(self.arrow, program.arrow)
        weight = weight * math.prod(each.value(self) for each in program.known)
        self.weight = weight / weight.sum()
        self._chances = cache(lambda shape: self._along(self.weight, shape))

        worth = sum(term.value(self) for term in program.terms)
        event = 1.0 * program.event.value(self) if program.event else 0.0
        if cells == FINE:
            sd, mean = self.variance(worth) ** 0.5, self.mean(event)
            within_reach = self.mean(event > 0) > 1e-9
            program.loss = float(f"{program.adds * sd / mean:.3g}") if within_reach else 0.0
            program.price = float(
                f"{self.mean(worth - program.loss * event) - program.lead * sd:.4g}"
            )
        self.queries = {
            "effect": self.effect,
            "works": 1.0 * (self.effect > program.bar),
            "worth": worth - program.loss * event,
        }
        self.gain = self.queries["worth"] - program.price

    def mean(self, values):
        values = np.reshape(values, np.shape(values) or [1] * len(AXES))
        return float(np.vdot(self._chances(values.shape), values))

    def variance(self, values):
        return self.mean((values - self.mean(values)) ** 2)

    def given(self, values, *names):
        """The chance of each setting of these inputs, and the mean in it."""
        shape = tuple(
            n if name in names else 1 for name, n in zip(AXES, self.weight.shape, strict=True)
        )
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

    def bounds(self, values):
        chances, means = self.given(values, *self.program.intervals)
        return means[chances > 0].min(), means[chances > 0].max()

    def plan(self, name):
        """The share of the variance of `worth` that it removes, and its EVSI."""
        program = self.program
        if name == "visit":
            seen, likelihoods = "b", np.array([[0.7, 0.2], [0.3, 0.8]])
        else:
            seen, values = program.planned, getattr(self, program.planned).ravel()
            findings = np.linspace(values.min() - 6 * program.plan_sd, values.max() + 6, 1500)
            likelihoods = stats.norm.pdf(findings[:, None], values, program.plan_sd)
            likelihoods /= likelihoods.sum(axis=0)
        chances, means = (each.ravel() for each in self.given(self.gain, seen))
        below, above, now = likelihoods @ chances, likelihoods @ (chances * means), chances @ means
        removed = ((above - now * below) ** 2 / (below + 1e-300)).sum()
        return removed / (self.variance(self.gain) or 1), above.clip(0).sum() - max(now, 0)

    def switch(self, name):
        """The support at which the two options are equal, which may lie outside 0 to 1."""
        fails, holds = self.given(self.gain, name)[1].ravel()
        return fails / (fails - holds) if abs(fails - holds) > 1e-9 * abs(fails) else math.inf

    @staticmethod
    def _along(values, shape):
        return values.sum(axis=tuple(at for at, n in enumerate(shape) if n == 1), keepdims=True)
