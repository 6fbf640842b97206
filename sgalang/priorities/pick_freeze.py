"""Sobol indices by pick-freeze: what swapped draws show of each share of variance."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sgalang.engine import Sample
from sgalang.model import Input
from sgalang.priorities.dependence import Bundle, is_vector
from sgalang.priorities.indices import Indices, means_by_state
from sgalang.priorities.residuals import hidden_in_tails, smoothed_over
from sgalang.priorities.scales import VarianceScale
from sgalang.priorities.signals import Signal
from sgalang.priorities.swaps import REPLICATES, Swapped, Swaps
from sgalang.rounding import Reading
from sgalang.symbolic.tape import Array

_SEEN, _FOR_A_RARE_STATE = 20, 2**15  # worlds in each state; and the most drawn to find them


class PickFreeze:
    """Values are standardised, so a variance is a share."""

    def __init__(
        self, blocks: Sequence[Swapped], swaps: Swaps, scale: VarianceScale, found: Indices
    ) -> None:
        """It adds to what was `found` from fewer worlds."""
        self._blocks, self._swaps, self._found = blocks, swaps, found
        self._raw = self._joined(lambda block: block.values)
        self._noise = self._joined(lambda block: block.noise)
        self._weights = weights = self._joined(lambda block: block.weights)
        self.size = size = len(weights)
        squares = weights * (np.square(scale.apply(self._raw) - scale.mean) - self._noise**2)
        seen = max(float(squares.mean()), 0.0)  # taking the units' noise out may overshoot
        self._scale = scale = scale.joined(seen, size * swaps.pool)
        self._values = values = self._standard(self._raw)
        # With the answer's worlds, these moments are known better than this sample shows them.
        controls = np.array([weights * values, squares / scale.variance - 1, weights - 1])
        # Beside a loss the first two are nearly one, which would magnify a sampled mean's error.
        controls = controls[int(scale.worlds < math.inf) :]
        self._even = Sample(
            values[None], np.full(size, 1 / size), REPLICATES, "", controls=controls
        )
        self._unpooled = replace(self._even, replicates=size)
        self._weighted = Sample(values[None], weights / weights.sum(), REPLICATES, "")
        kurtosis = np.square(squares / scale.variance).mean() if swaps.tilt else scale.kurtosis
        self._unmet = kurtosis / (size * swaps.pool)  # what one more rare world would add
        self._totals: dict[Bundle | None, Reading] = {}

    @property
    def has_missed_it(self) -> bool:
        """Whether the worlds that hold the variance are too rare to be among these."""
        return self._unmet > 1 or self._raw.min() == self._raw.max()

    def doubt(self, bundle: Bundle | None) -> float:
        """About the largest error of the bundle's indices."""
        total, error = self._total(bundle)
        if bundle is None or bundle.support is not None:
            return error
        if self.size < _FOR_A_RARE_STATE and not bundle.weighted and self._has_unseen_state(bundle):
            return 1.0
        # A first-order index has noise from all that it does not explain.
        return max(error, min(total, 0.5) / math.sqrt(self.size))

    def _has_unseen_state(self, bundle: Bundle) -> bool:
        """An assumption that depends on others is not reversed, so its states must be drawn."""
        held = (self._signal(each).sum() for each in bundle.members if each.kind == "assumption")
        return any(min(count, self.size - count) < _SEEN for count in held)

    def record(self, bundle: Bundle | None) -> None:
        found, (total, error) = self._found, self._total(bundle)
        if bundle is None:
            found.quantitative = self._widened(total, error) if error < 0.2 else None
            return
        found.totals[bundle] = self._widened(total, error)
        for member in bundle.members:
            rows = self._signal(member)
            if bundle.support is not None and self._is_swapped(bundle):
                variant, balance = self._variant(bundle), self._balance(bundle)
                ends = np.where(rows[0], [variant, self._raw], [self._raw, variant])
                found.means[member.name] = [self._mean(each, balance) for each in ends]
                gap, error = self._mean(np.subtract(*self._standard(ends)), balance)
                error = math.hypot(error, math.sqrt(self._unmet / self.size))
                weight = bundle.support * (1 - bundle.support)
                first = weight * gap**2, weight * error * (2 * abs(gap) + error)
            else:
                if member.structural:
                    means = means_by_state(member, rows[0], self._raw, self._weighted)
                    found.means[member.name] = means
                first = self._first(bundle, member, rows, total)
            found.firsts[member.name] = self._widened(*first)

    def _first(self, bundle: Bundle, member: Input, rows: Array, total: float) -> Reading:
        swapped = self._is_swapped(bundle)
        if not swapped and not bundle.dependent:
            return 1.0, 0.0
        changes = [self._values]
        if swapped:  # given the input, the change has the value's mean, and often far less noise
            changes.append(self._values - self._standard(self._variant(bundle)))
        # Donors are ordinary worlds, and would seldom bring a rare loss.
        if is_vector(member) and not bundle.dependent and not self._swaps.tilt:
            return self._mean(-changes[-1] * self._standard(self._joined(lambda b: b.donors)))
        tried = changes[-1 if total < 0.1 else 0 :]
        centred = np.array([each - np.average(each, weights=self._weights) for each in tried])
        signal, found = Signal(rows, self._weighted), []
        means = signal.means(centred)
        gains = (mean * (2 * centred - mean) for mean in means)
        for fitted, held_out, left in zip(*gains, centred - means[0], strict=True):
            first, error = self._mean((2 * fitted + held_out) / 3)
            overfit = float(np.average(fitted - held_out, weights=self._weights)) / 3
            missed, doubt = self._missed(rows, signal, left)
            found.append((first + missed, math.hypot(error, overfit, doubt)))
        return min(found, key=lambda figure: figure[1])

    def _missed(self, rows: Array, signal: Signal, left: Array) -> Reading:
        """What the fit has clearly left, and the doubt about that."""
        order = signal.neighbours
        once = order[np.diff(rows[:, order], prepend=np.nan).any(axis=0)]  # picked worlds repeat
        if len(once) < 100:
            return 0.0, 0.0
        weighted, weights = (left * self._weights)[once], self._weights[once]
        missed = smoothed_over(weighted)
        has_tails = self._swaps.tilt and len(rows) == 1
        return missed, max(missed, hidden_in_tails(weighted, weights) / 2 if has_tails else 0)

    def _total(self, bundle: Bundle | None) -> Reading:
        """It falls short of 1 by no more than the others' totals, which may be known far better."""
        total, error = self._swapped_total(bundle)
        if bundle is None or total < 0.5 or not error:
            return total, error
        others = self._found.totals | {
            each: self._swapped_total(each) for each in filter(None, self._blocks[-1].variants)
        }
        most = sum(own + 2 * doubt for each, (own, doubt) in others.items() if each is not bundle)
        return (1 - most / 2, most / 2) if 0 <= most / 2 < error else (total, error)

    def _swapped_total(self, bundle: Bundle | None) -> Reading:
        if not self._is_swapped(bundle):
            return 1.0, 0.0
        if bundle not in self._totals:
            variant, support = self._variant(bundle), bundle.support if bundle else None
            noise = self._noise - self._joined(lambda block: block.variant_noise[bundle])
            terms = np.square(self._values - self._standard(variant))
            terms -= noise**2 / self._scale.variance
            terms *= 0.5 if support is None else support * (1 - support)
            terms *= self._weights * self._balance(bundle)
            lost = ~np.isfinite(variant)
            terms[lost] = 1.0 if lost.all() else terms[~lost].mean()
            total, error = self._even.mean_of(terms)
            # Few replicates may agree by chance, and rare worlds may not have been met at all.
            error = max(error, 0.8 * self._unpooled.mean_of(terms)[1], self._unmet / 4)
            self._totals[bundle] = total, error + float(lost.mean())
        return self._totals[bundle]

    def _balance(self, bundle: Bundle | None) -> Array:
        """A world and its variant are the same pair whichever was picked, so each counts for both.

        That keeps a huge variant of an ordinary world from swamping the rest.
        """
        if not self._swaps.tilt and self._swaps.pool == 1:
            return np.ones(1)
        pulls = self._joined(lambda block: block.pulls[bundle])
        chance = np.array(0.5)
        if bundle and bundle.support is not None:
            [holds] = self._signal(bundle.members[0])
            chance = np.where(holds, bundle.support, 1 - bundle.support)
        return np.asarray(1 / (pulls + chance * (1 - pulls)))

    def _mean(self, values: Array, balance: Array | float = 1.0) -> Reading:
        # Taken about an anchor, a constant comes out exactly.
        weights, flat = self._weights * balance, values.min() == values.max()
        anchor = float(values[0] if flat else np.average(values, weights=weights))
        mean, error = self._even.mean_of((values - anchor) * weights)
        return anchor + mean, error

    def _widened(self, share: float, error: float) -> Reading:
        return share, error and math.hypot(error, share * self._scale.doubt)

    def _is_swapped(self, bundle: Bundle | None) -> bool:
        return bundle in self._blocks[0].variants

    def _variant(self, bundle: Bundle | None) -> Array:
        return self._joined(lambda block: block.variants[bundle])

    def _signal(self, member: Input) -> Array:
        return self._joined(lambda block: block.signals[self._swaps.rows[member.name]])

    def _joined(self, part: Callable[[Swapped], Array]) -> Array:
        return np.concatenate([part(block) for block in self._blocks], axis=-1)

    def _standard(self, values: Array) -> Array:
        return (self._scale.apply(values) - self._scale.mean) / math.sqrt(self._scale.variance)
