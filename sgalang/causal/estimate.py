"""A formula's value in the rows, with its interval."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from itertools import product as combinations

from scipy.special import stdtrit

from sgalang.causal.formula import Formula, Product
from sgalang.causal.notation import Notation
from sgalang.causal.plug_in import plug_in
from sgalang.causal.rows import EmptyStratum, NoEstimate, RowEstimate, Rows, combined, doses_in
from sgalang.causal.situation import Situation
from sgalang.model.trees import evaluate, leaves
from sgalang.records import record
from sgalang.rounding import FEWEST_IN_A_MEAN

MAX_TABLE = 256


@record()
class Estimator:
    rows: Rows
    situation: Situation
    notation: Notation
    seed: int = 0
    regress: bool = False

    def assignments(self, nodes: Iterable[str]) -> list[dict[str, float]]:
        """Every way to give these nodes values."""
        listed = sorted(nodes)
        if many := [node for node in listed if node not in self.rows.values]:
            raise NoEstimate(
                f"the rows give no short list of the values of {', '.join(many)}; "
                "ask for a mean or an event, as in `E(Y | do(X=1))`"
            )
        values = [self.rows.values[node].tolist() for node in listed]
        if math.prod(map(len, values)) > MAX_TABLE:
            raise NoEstimate(f"{', '.join(listed)} have over {MAX_TABLE} combinations of values")
        return [dict(zip(listed, each, strict=True)) for each in combinations(*values)]

    def estimate(self, formula: Formula, values: Mapping[str, float]) -> RowEstimate:
        parts = {product: self._of(product.at(values)) for product in leaves(formula)}
        point = {product: part.value for product, part in parts.items()}
        value = float(evaluate(formula, point.__getitem__))
        slopes = [_slope(formula, point, product) for product in parts]
        if not all(map(math.isfinite, [value, *slopes])):
            raise NoEstimate("the quantity is undefined in these rows, as when it divides by 0")
        if not parts:
            return RowEstimate(value, 0 * self.rows.counts)
        found = combined(value, list(parts.values()), slopes)
        for overlap in found.overlaps:
            private = overlap.term.subjects - self.rows.values.keys()
            if overlap.term.mean is not None and private and overlap.cases < FEWEST_IN_A_MEAN:
                raise NoEstimate(
                    f"{self.notation.term(overlap.term)} is a mean of fewer than "
                    f"{FEWEST_IN_A_MEAN} cases, which could give away their values"
                )
        return found

    def interval(self, estimate: RowEstimate, probability: bool) -> list[float] | None:
        """95%. None where the rows show no spread from which to judge the error."""
        value, error = estimate.value, self.rows.standard_error(estimate.influence)
        if not estimate.overlaps:
            return [value, value]
        # Degrees of freedom as if the scarcest term were one arm of two.
        spare = [overlap.effective - 1 for overlap in estimate.overlaps]
        freedom = min(spare, default=0) * min(len(spare), 2)
        freedom = min(freedom, (self.rows.clusters_in(estimate.influence) or math.inf) - 1)
        if error <= 1e-12 * abs(value) or freedom <= 0:
            return None
        reach = float(stdtrit(max(freedom, 1), 0.975)) * error
        if probability and 0 < value < 1:  # Wilson's interval, which stays within 0 and 1
            pull = reach**2 / (value * (1 - value))
            value = (value + pull / 2) / (1 + pull)
            reach = math.hypot(reach, pull / 2) / (1 + pull)
        return [value - reach, value + reach]

    def _of(self, product: Product) -> RowEstimate:
        """Any value of a node left free gives the same answer, so all of them are averaged."""
        found, empty = [], []
        for values in self.assignments(product.free):
            try:
                found.append(self._of_closed(product.at(values)))
            except (EmptyStratum, NoEstimate) as problem:
                empty.append(problem)
        if not found:
            needed = empty[0].values.keys() if isinstance(empty[0], EmptyStratum) else set()
            if exact := sorted(needed - self.rows.values.keys()):
                raise NoEstimate(f"it needs cases at one exact value of {exact[0]}, which has many")
            raise empty[0]
        sizes = [min((o.effective for o in part.overlaps), default=1.0) for part in found]
        shares = [size / sum(sizes) for size in sizes]
        value = sum(share * part.value for share, part in zip(shares, found, strict=True))
        return combined(value, found, shares)

    def _of_closed(self, product: Product) -> RowEstimate:
        if any(doses_in(term, self.rows) for term in product.terms()):
            from sgalang.causal.dose_response import at_dose

            return at_dose(product, self.rows, self.situation)
        if all(node in self.rows.values and not self.regress for node in product.summed):
            return plug_in(product, self.rows, self.situation, self.notation)
        from sgalang.causal.doubly_robust import doubly_robust  # slow to import

        return doubly_robust(product, self.rows, self.situation, self.notation)


def _slope(formula: Formula, point: dict[Product, float], product: Product) -> float:
    step = 1e-6 * (abs(point[product]) or 1e-3)
    high, low = (
        evaluate(formula, (point | {product: point[product] + shift}).__getitem__)
        for shift in (step, -step)
    )
    return (float(high) - float(low)) / (2 * step)
