"""Plans whose findings can be listed: each finding reweights the one sample of worlds."""

from __future__ import annotations

import math

import numpy as np

from sgalang.engine import Sample
from sgalang.planning.draws import Draws
from sgalang.planning.findings import Findings, Tally, best_after
from sgalang.planning.losses import learned, loss_about
from sgalang.planning.results import Worth
from sgalang.planning.targets import Choice, QueryTarget
from sgalang.priorities.valuing import value_of_informed_choice
from sgalang.symbolic.tape import Array

MOST_PAIRS = 2**24  # of a finding and a world
MOST_PAIRS_FOR_WORST = 2**19


def chances_of(findings: Findings, draws: Draws) -> Array:
    """Of each finding (axis 0) in each world."""
    logs: Array = np.einsum("fs,sw->fw", findings.counts * 1.0, draws.log_chances(findings.looks))
    logs += findings.log_orders[:, None]
    return np.exp(logs, out=logs)


class Weighing:
    def __init__(self, draws: Draws, findings: Findings, table: Array) -> None:
        """`table` has the chance of each finding in each world. A grid's have no names."""
        self.findings, self._table = findings, table
        self._draws, self._sample, self.size = draws, draws.sample, draws.sample.size
        self._masses = self._totals(np.ones(self._sample.size))
        self._chances = self._masses.sum(axis=1)
        squares = np.einsum("fw,fw,w->f", self._table, self._table, self._sample.weights**2)
        # One over the number of worlds that a finding rests on, on average.
        self.thinness = 0.0 if self._sample.listed else float(_ratio(squares, self._chances).sum())

    def chances(self) -> Array:
        shares = self._masses.sum(axis=0)
        return np.array([self._chances, _error(self._masses - np.outer(self._chances, shares))])

    def information(self) -> tuple[float, float]:
        """The mean over worlds of how far what each predicts is from what all predict together."""
        logs = np.log(np.maximum(self._table, 1e-300))
        own = np.einsum("fw,fw->w", self._table, logs)
        gain, error = self._sample.mean_of(own - self._spread(np.log(self._chances + 1e-300)))
        return (gain if gain > 1e-12 else 0.0), math.hypot(
            error, self.thinness / 2 * (gain > 1e-12)
        )

    def learn(self, found: Tally, question: QueryTarget) -> None:
        draws, weight, centre = self._draws, self._draws[question.weight], question.mean
        pieces = [(draws[question.value], np.full(len(self._chances), True))]
        if looks := question.examined_by(self.findings.looks):
            pieces = [
                (draws[sight.own.get(question.name, question.value)], at)
                for sight, at in self.findings.showing(looks)
            ]
        masses = self._totals(weight)
        totals = sum(self._totals(weight * (value - centre)) * at[:, None] for value, at in pieces)
        shifts = _ratio(np.sum(totals, axis=1), masses.sum(axis=1))
        errors = _ratio(_error(totals - shifts[:, None] * masses), masses.sum(axis=1))
        means = centre + shifts
        if question.square:
            around = loss_about(draws, question, centre)
            variances = _ratio(self._totals(around).sum(axis=1), self._chances) - shifts**2
            losses = around - 2 * (pieces[0][0] - centre) * self._spread(shifts)
            losses += self._spread(shifts**2)
        else:
            variances = means * (1 - means)
            slopes = _ratio((1 - 2 * means) * self._chances, masses.sum(axis=1))
            losses = self._spread(variances) + weight * sum(
                value * self._spread(slopes * at) - self._spread(slopes * means * at)
                for value, at in pieces
            )
        found.beliefs[question.name] = np.array([means, variances.clip(0), errors])
        found.queries[question.name] = learned(draws, question, losses, self.thinness * losses)

    def decide(self, found: Tally, choice: Choice) -> None:
        options = np.array([self._draws[option] for option in choice.reads])
        if choice.decision.worst:
            found.decisions[choice.name] = self._for_worst(options, choice.decision.worst)
            return
        totals = np.array([self._totals(option).sum(axis=1) for option in options])
        now = int(totals.sum(axis=1).argmax())
        best, names = best_after(totals, now), list(choice.decision.options)
        gains = sum(
            self._spread(best == at) * (options[at] - options[now]) for at in np.unique(best)
        )
        gain, error = self._sample.mean_of(np.asarray(gains))
        found.best[choice.name] = [names[at] for at in best]
        found.decisions[choice.name] = Worth(
            evsi=max(gain, 0.0),
            error=math.hypot(error, self.thinness * gain),
            chance_of_change=float(self._chances[best != now].sum()),
        )

    def _for_worst(self, options: Array, worst: float) -> Worth:
        """The worst part is one of worlds and findings together, so each pair is a world."""
        count, weights = len(self._chances), (self._table * self._sample.weights).T.ravel()
        pairs = Sample(np.empty((0, len(weights))), weights, self._sample.replicates, "")

        def means(rows: Array) -> tuple[Array, Array]:
            totals = (rows * weights).reshape(len(rows), -1, count).sum(axis=1)
            each = np.tile(_ratio(totals, self._chances), self._sample.size)
            return each, each

        gain, error = value_of_informed_choice(options.repeat(count, axis=1), means, pairs, worst)
        return Worth(evsi=gain, error=error)

    def _totals(self, values: Array) -> Array:
        """For each finding and replicate: the sum of the values, times weight, times likelihood."""
        shape = self._sample.replicates, -1
        weighted = (values * self._sample.weights).reshape(shape)
        totals: Array = np.einsum(
            "frw,rw->fr", self._table.reshape(len(self._table), *shape), weighted
        )
        return totals

    def _spread(self, by_finding: np.ndarray) -> Array:
        """In each world, the mean over what may be found there."""
        means: Array = np.einsum("f,fw->w", by_finding * 1.0, self._table)
        return means


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.inf)


def _error(parts: Array) -> Array:
    """Of sums over replicates (axis 1), from parts whose sum is 0."""
    count = parts.shape[1]
    return np.asarray(np.sqrt(np.square(parts).sum(axis=1) * count / ((count - 1) or np.inf)))
