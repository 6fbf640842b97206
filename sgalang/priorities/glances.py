"""How a verdict would stand were one parameter known, by local linear regression in one sample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.engine import Posterior, Sample
from sgalang.model import Input
from sgalang.priorities.verdicts import Standing, Target
from sgalang.rounding import Reading
from sgalang.symbolic.tape import Array

_REACH = 0.7  # of a window on each side, in the parameter's interquartile ranges
_FEWEST, _MOST = 16, 2048  # worlds in a window


class Glances:
    """`is_sure` if no rare worlds matter to the target, of which a window might hold none."""

    def __init__(
        self, posterior: Posterior, target: Target, sample: Sample, inputs: Sequence[Input]
    ) -> None:
        """The sample has the target's values, and then the inputs'."""
        values, self.sample = target.values(posterior.model), sample
        self._target, self._rows = target, {e.name: len(values) + at for at, e in enumerate(inputs)}
        self._leads = self.sample.values[len(values) // 2 : len(values)]
        self.is_sure = target.kind == "claim" or not posterior.job(values, len(values)).tilts.worlds

    def __contains__(self, name: str) -> bool:
        return name in self._rows and not (self.sample.listed or self.sample.failure)

    @np.errstate(invalid="ignore")
    def pull(self, name: str) -> float:
        """The greatest correlation of the parameter with a lead."""
        rows = np.vstack([self.sample.values[self._rows[name]], self._leads])[:, :_MOST]
        return float(np.nan_to_num(abs(np.corrcoef(rows)[0, 1:])).max())

    def row(self, name: str) -> int:
        return self._rows[name]

    def along(self, name: str) -> Regression:
        sample, row = self.sample, self.sample.values[self._rows[name]]
        order = np.argsort(row)
        if not isinstance(sample.possible, slice):
            order = order[sample.possible[order]]
        replicates = order * sample.replicates // sample.size
        return Regression(
            self._target,
            row[order],
            self._leads.take(order, axis=1),
            sample.weights[order],
            replicates,
        )


class Regression:
    """The worlds are in the order of the parameter's values."""

    def __init__(
        self, target: Target, values: Array, leads: Array, weights: Array, replicates: Any
    ) -> None:
        self._target, self._values, self._leads = target, values, leads
        self._weights, self._replicates = weights, replicates
        self._reach = _REACH * np.ptp(values[np.searchsorted(np.cumsum(weights), [0.25, 0.75])])

    def __call__(self, value: float) -> Standing | None:
        """Its error takes in how far a window of half the width differs, which shows the bias."""
        at = int(np.searchsorted(self._values, value))
        ends = self._values[np.clip([at - _MOST, at + _MOST], 0, len(self._values) - 1)]
        reach = min(self._reach, max(value - ends[0], ends[1] - value))
        wide, narrow = (
            self._fitted(value, slice(*np.searchsorted(self._values, [value - h, value + h])))
            for h in (reach, reach / 2)
        )
        if not (wide and narrow):
            return None
        pairs = zip(wide, narrow, strict=True)
        return self._target.standing([(a, math.hypot(e, a - b)) for (a, e), (b, _) in pairs])

    def _fitted(self, value: float, window: slice) -> list[Reading] | None:
        gaps, weights = self._values[window] - value, self._weights[window]
        if len(gaps) < _FEWEST or gaps[0] == gaps[-1]:
            return None
        weights, leads = weights / weights.sum(), self._leads[:, window]
        middle = (weights * gaps).sum()
        tilts = weights * (gaps - middle) / (weights * np.square(gaps - middle)).sum()
        leads, anchors = leads - leads[:, :1], leads[:, 0]
        slopes, kernel = (leads * tilts).sum(axis=1), weights - middle * tilts
        levels = (leads * kernel).sum(axis=1)
        misses = kernel * (leads - levels[:, None] - slopes[:, None] * gaps)
        errors = (np.square(np.bincount(self._replicates[window], row)).sum() for row in misses)
        return [(float(a), math.sqrt(e)) for a, e in zip(anchors + levels, errors, strict=True)]
