"""One world value's distribution, exact wherever it can be, and honest where it cannot."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sgalang.analysis.quantiles import EVERY_LEVEL, Quantiles
from sgalang.analysis.tails import divisors, has_heavy_tails, least_freedom, share_out_of_reach
from sgalang.engine import GOOD_ENOUGH, GOOD_FOR_RARE, Caution, Exactly, Method, Posterior, Sample
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.linear import linear_form
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, independent_groups, noise_bits

_LONG_CHAIN = 200


@dataclass(kw_only=True)
class Estimate:
    mean: float | None = None
    sd: float | None = None
    error: float | None = None  # one standard error of the mean
    converged: bool = True
    caution: str | None = None  # why it has not converged
    null_because: str | None = None
    quantiles: Quantiles = field(default_factory=Quantiles)
    infinite: float = 0.0
    undefined: float = 0.0
    zero: float | None = None  # the share of worlds in which it is exactly 0
    method: str = Method.EXACT
    worlds: int = 0
    effective_worlds: float = 0.0
    units: int = 0
    exactly: Exactly = field(default=Exactly.NONE, metadata={"private": True})
    sample: Sample | None = field(
        default=None, repr=False, compare=False, metadata={"private": True}
    )

    def detach(self) -> None:
        """Keep the draws of the value, and let go of the expression graph."""
        if self.sample:
            self.sample = replace(
                self.sample, values=self.sample.values[:1], outputs=(), controls=None
            )

    @property
    def has_mean(self) -> bool:
        """Whether it has one that can be trusted."""
        return self.mean is not None and self.caution != Caution.HEAVY_TAILS

    @property
    def has_failed(self) -> bool:
        """Whether its sampler failed its checks, so that it has no figures."""
        return not self.converged and self.quantiles["0.5"] is None

    @property
    def middle(self) -> float:
        return (self.mean if self.has_mean else self.quantiles["0.5"]) or 0.0


def estimate(
    posterior: Posterior, value: Vertex, label: str = "", extras: Sequence[Vertex] = ()
) -> Estimate:
    """The estimate's `sample` has `value` in row 0, then the `extras`."""
    [resolved] = posterior.resolved([value])
    mean = posterior.exact_mean(value)
    if mean is not None and resolved.binary and resolved.safe and not extras:
        return _of_chance(min(max(mean, 0), 1))
    below = divisors(resolved)
    sample = posterior.sample([value], [*extras, *below], [mean is not None], label)
    found = summarise(sample, 0, posterior.settings.tolerance, resolved, len(extras) + 1)
    if mean is None or found.mean is None or (sample.listed and not sample.units):
        return found
    variance = exact_variance(posterior, resolved)
    trusted = found.caution != Caution.HEAVY_TAILS and not misses(found, mean)
    found.mean, found.error = mean, 0.0
    found.converged, found.caution = not sample.shortfall, sample.shortfall or None
    if variance is not None:
        found.sd = math.sqrt(variance)
    elif not trusted and found.sd is not None:
        found.sd, found.null_because = None, f"no sd is given: {Caution.HEAVY_TAILS}"
    found.exactly = Exactly.MEAN if variance is None else Exactly.MEAN_AND_SD
    found.method = f"exact mean{' and sd' * (variance is not None)}; quantiles by {sample.method}"
    if resolved.binary:
        found.sd, found.zero = math.sqrt(max(mean * (1 - mean), 0)), 1 - mean
    return found


def misses(found: Estimate, exact_mean: float) -> bool:
    """Whether the draws lack rare worlds that count for much in the mean."""
    allowed = 8 * (found.error or 0) + 0.05 * (found.sd or 0) + 1e-9 * abs(exact_mean)
    return found.mean is not None and abs(found.mean - exact_mean) > allowed


def summarise(
    sample: Sample, row: int, tolerance: float, resolved: Vertex, divisors_from: int | None = None
) -> Estimate:
    """What the draws alone show. Rows from `divisors_from` on are what the value divides by."""
    if sample.failure:
        why = sample.failure
        return Estimate(converged=False, caution=why, null_because=why, method=sample.method)
    values, possible = sample.values[row], sample.possible
    found = Estimate(
        quantiles=Quantiles.of(sample, values),
        infinite=sample.share(np.isinf(values)),
        undefined=sample.share(np.isnan(values)),
        zero=sample.share(values == 0),
        converged=not sample.shortfall,
        caution=sample.shortfall or None,
        method=sample.method,
        worlds=sample.size,
        effective_worlds=sample.effective_size,
        units=sample.units,
        sample=sample,
    )
    below = sample.values[divisors_from:][:, possible] if divisors_from else ()
    freedom = least_freedom(sample.outputs[row] if sample.outputs else resolved, sample.weighted)
    if found.undefined:
        found.null_because = (
            "it is undefined in some worlds, as 0/0 is, or as a condition that cannot hold there"
        )
    elif any((each > 0).any() and (each < 0).any() for each in below):
        found.null_because = "the divisor takes both signs, so the ratio has no mean"
    elif found.infinite:
        found.null_because = "it is infinite in some worlds, as where a divisor is 0"
    elif freedom <= 1 and not sample.listed:
        found.null_because = "a t distribution with at most 1 degree of freedom has no mean"
    elif resolved.sampled and least_freedom(resolved, ~noise_bits(), among_units=True) <= 1:
        found.null_because = (
            "the units follow a t distribution with too few degrees of freedom to have this"
        )
        found.quantiles, found.sample = Estimate().quantiles, None
    elif (
        0
        < np.ptp(values[possible])
        <= 10.0 ** -(digits := _digits(resolved)) * abs(values[possible][0])
    ):
        found.mean, found.sd, found.error = float(f"{values[possible][0]:.{digits}g}"), 0.0, 0.0
        found.quantiles = Quantiles([found.mean])
    else:
        (found.mean, found.error), found.sd = sample.mean(row), sample.sd(row)
        tame = resolved.bounded or _is_tame(values, sample.weights, found.mean, found.sd)
        if not sample.listed:
            _judge(found, sample, row, tolerance, resolved, tame)
        if not math.isfinite(found.sd):
            found.sd, found.null_because = None, "its spread is too large for the arithmetic"
        elif not tame and share_out_of_reach(values, sample.weights, 2) > 0.15:
            found.sd, found.null_because = None, f"no sd is given: {Caution.HEAVY_TAILS}"
        if freedom <= 2 and not sample.listed:
            found.sd, found.null_because = (
                None,
                "a t distribution with at most 2 degrees of freedom has no sd",
            )
    return found


def _digits(resolved: Vertex) -> int:
    """A spread beyond so many is only rounding, which adds up along a recurrence."""
    near = (resolved, *resolved.args)
    return 12 if resolved.depth > _LONG_CHAIN or any(v.op is ops.MEMBER for v in near) else 14


def _is_tame(values: Array, weights: Array, mean: float, sd: float) -> bool:
    """Whether no world, nor all the faint ones together, holds a hundredth of the variance.

    The signs of heavy tails are then sure to be absent, and need not be looked for.
    """
    with np.errstate(all="ignore"):
        shares = weights * (np.square((values - mean) / sd) + 1)
    shares[weights == 0] = 0
    return bool(max(shares.max(), shares[weights < 1e-9].sum()) < 0.01)


def _judge(
    found: Estimate, sample: Sample, row: int, tolerance: float, resolved: Vertex, tame: bool
) -> None:
    assert found.error is not None and found.sd is not None
    if not found.sd and resolved.binary and resolved.sources:
        found.error = 3 / sample.effective_size
    elif not found.sd and sample.outputs and sample.outputs[row].sources:
        found.caution = Caution.ALL_ALIKE
    elif not tame and has_heavy_tails(sample.values[row], sample.weights):
        found.caution = Caution.HEAVY_TAILS
    elif found.error > sample.error_allowed(
        row, max(tolerance, GOOD_ENOUGH) + 1e-11, GOOD_FOR_RARE
    ):
        found.caution = found.caution or Caution.OUT_OF_BUDGET
    found.converged = found.caution is None


def exact_variance(posterior: Posterior, resolved: Vertex) -> float | None:
    """Summed over the parts that are independent, each from its own two moments."""
    form = linear_form(resolved, resolved.sources)
    terms = [build.mul(weight, term) for term, weight in form.items() if term.sources]
    if len(terms) > 5_000:
        return None

    total = 0.0
    for _, group in independent_groups((posterior.reach([term]), term) for term in terms):
        part = build.add(*group)
        second = posterior.exact_mean(part, part)
        if second is None or (mean := posterior.exact_mean(part)) is None:
            return None
        if second - mean * mean < 1e-8 * second:  # rounding would show, or swallow it whole
            return None
        total += second - mean * mean
    return total


def _of_chance(chance: float) -> Estimate:
    quantiles = Quantiles(1 - chance + 1e-12 < EVERY_LEVEL)
    sd = math.sqrt(chance * (1 - chance))
    return Estimate(mean=chance, sd=sd, error=0.0, quantiles=quantiles, zero=1 - chance)
