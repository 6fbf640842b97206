"""Exact expectations: over units within a world, or over worlds, by the same rules."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, add, mul
from sgalang.symbolic.eliminate import Budget, TooHard
from sgalang.symbolic.linear import factors_of, linear_form, opened, size
from sgalang.symbolic.log_scale import with_logs_compared
from sgalang.symbolic.moments import draw_moment, without_normals
from sgalang.symbolic.network import Network, discrete_bits
from sgalang.symbolic.polynomial import ShareAverager
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.row_means import mean_over_rows
from sgalang.symbolic.thresholds import with_thresholds_as_draws
from sgalang.symbolic.truncation import within_condition
from sgalang.symbolic.vertex import (
    Vertex,
    bits_of,
    independent_groups,
    leaf_bits,
    rank,
    reachable,
    shared_bits,
)

_DEEPEST = 90
_MOST_MULTIPLIED_OUT = 400  # vertices that read shares; past this the polynomial would be vast
_EXPANSIONS, _MODEST_DEGREE = 1500, 4
_DEEP_STEP = 500  # of multiplying out a long recurrence, which would seldom come to an end
_TABLE_ENTRIES = 150_000
_FAILED_TABLE = 20  # expansions; in a tangle of arrows each term would try a table anew


class Integrator:
    """Averages over the leaves in `over`. The result is an expression in all the others."""

    def __init__(
        self, over: int, table_entries: int = _TABLE_ENTRIES, expansions: int = _EXPANSIONS
    ) -> None:
        self.over = over
        self._allowed = expansions, table_entries
        self._averagers: dict[int, ShareAverager] = {}
        self._known: dict[tuple[Vertex, ...], Vertex | None] = {}
        self._expansions = Budget(0)
        self._entries = Budget(0)

    @property
    def _leaf_bits(self) -> int:
        return leaf_bits(ops.SHARES) & self.over

    def exact(self, *factors: Vertex) -> Vertex | None:
        """The expectation of the product, if it can be found at a modest cost."""
        self._expansions, self._entries = map(Budget, self._allowed)
        try:
            moving = [factor for factor in factors if factor.sources & self.over]
            if len(moving) > 1 and bits_of(factors) & self._leaf_bits:
                factors = (self._over_shares(factors),)
            return self._sum(with_thresholds_as_draws(mul(*factors), self.over), 0)
        except TooHard:
            return None

    def closest(self, integrand: Vertex) -> Vertex:
        """The expectation over units, with an `average` left wherever sampling must finish it."""
        terms = []
        for term, coefficient in linear_form(integrand, self.over).items():
            parts = [self._closest(group) for group in self._groups(factors_of(term))]
            terms.append(mul(coefficient, *parts))
        return add(*terms)

    def _closest(self, group: list[Vertex]) -> Vertex:
        group = [with_logs_compared(factor, self.over) for factor in group]
        restricted = within_condition(group, self.over)
        # If only the condition reads continuous noise, this way also keeps far tails' digits.
        settled = (
            restricted and discrete_bits([restricted], self.over) == restricted.sources & self.over
        )
        if not settled and (found := self.exact(*group)) is not None:
            return found
        if restricted is not None:
            return self.closest(restricted)
        product = with_thresholds_as_draws(mul(*group), self.over)
        simpler = self._without_private_draws(factors_of(product))
        if simpler is None and (discrete := discrete_bits([product], self.over)):
            # Summing over discrete noise leaves less to sample, if it does not swell the work.
            factors = factors_of(product)
            try:
                summed = Network(factors, discrete, Budget(4000)).expectation(factors)
                simpler = summed if size(summed) <= 4 * size(product) + 40 else None
            except TooHard:
                pass
        if simpler is None or simpler.sources == product.sources:
            return build.average(product)
        return self.closest(simpler) if simpler.depth < 40 else build.average(simpler)

    def _groups(self, factors: Sequence[Vertex]) -> list[list[Vertex]]:
        return [
            group for _, group in independent_groups((f.sources & self.over, f) for f in factors)
        ]

    def _sum(self, integrand: Vertex, depth: int) -> Vertex:
        if not integrand.sources & self.over:
            return integrand
        if depth > _DEEPEST:
            raise TooHard
        terms, form = [], linear_form(integrand, self.over)
        # A long recurrence is given up at once, and not after its first hundred steps.
        last = max(form, key=rank)
        for group in self._groups(factors_of(last)) if last.depth > _DEEPEST else ():
            if len(group) > 1:
                self._dependent(group, depth)
        for term, coefficient in form.items():
            groups = self._groups(factors_of(term))
            terms.append(mul(coefficient, *(self._dependent(group, depth) for group in groups)))
        return add(*terms)

    def _dependent(self, group: list[Vertex], depth: int) -> Vertex:
        if len(group) == 1 and not group[0].sources & self.over:
            return group[0]
        factors = tuple(sorted(group, key=rank))
        if factors not in self._known:
            self._known[factors] = None
            try:
                self._known[factors] = self._product(factors, depth + 1)
            except TooHard:
                if self._expansions.left < 0 or self._entries.left < 0 or depth:
                    del self._known[factors]  # a fresh budget, or less depth, may yet do it
                raise
        if (found := self._known[factors]) is None:
            raise TooHard
        return found

    def _product(self, factors: tuple[Vertex, ...], depth: int) -> Vertex:
        moving = bits_of(factors) & self.over
        if (
            len(factors) == 1
            and factors[0].op in (ops.ADD, ops.MUL)
            and factors[0] not in linear_form(factors[0], self.over)
        ):
            return self._sum(factors[0], depth)
        if (
            len(factors) == 2
            and factors[0] is factors[1]
            and (square := self._square(factors[0], depth))
        ):
            return square
        if moving.bit_count() == 1 and (mean := mean_over_rows(mul(*factors), self.over)):
            return mean
        if moving & self._leaf_bits:
            return self._sum(self._over_shares(factors), depth)
        shallow = factors[-1].depth < 8 or self._follows_from_known(factors)
        if shallow and (simpler := self._without_private_draws(factors)) is not None:
            return self._sum(simpler, depth)
        discrete = discrete_bits(factors, self.over)
        if discrete == moving:
            try:
                return Network(factors, discrete, self._entries).expectation(factors)
            except TooHard:  # a sum of counts has many values, but simple moments
                self._entries = Budget(2_000)
                self._expansions.spend(_FAILED_TABLE)
        if not shallow and (simpler := self._without_private_draws(factors)) is not None:
            return self._sum(simpler, depth)
        beneath = reachable(factors, self._moves)
        if any(self._is_opaque(vertex, moving & ~discrete) for vertex in beneath):
            raise TooHard
        self._expansions.spend(_DEEP_STEP * (factors[-1].depth > _DEEPEST))
        # The deepest first: it cannot be part of another, so its own noise comes free soonest.
        for at in reversed(range(len(factors))):
            if (terms := opened(factors[at])) is not None:
                self._expansions.spend(len(terms) * max(len(factors) // _MODEST_DEGREE, 1))
                others = factors[:at] + factors[at + 1 :]
                return add(*(self._sum(mul(term, *others), depth) for term in terms))
        if discrete in (0, moving):
            raise TooHard
        network = Network(factors, discrete, Budget(min(4000, self._entries.left)))
        return self._sum(network.expectation(factors), depth)

    def _square(self, total: Vertex, depth: int) -> Vertex | None:
        """E(total²) from the variances of its independent parts, if it has several."""
        form = linear_form(total, self.over) if total.op is ops.ADD else {}
        parts = [add(*group) for group in self._groups([mul(*pair) for pair in form.items()])]
        if sum(bool(part.sources & self.over) for part in parts) < 2:
            return None
        means = [self._sum(part, depth) for part in parts]
        squares = [self._sum(mul(part, part), depth) for part in parts]
        mean = add(*means)
        return add(mul(mean, mean), *map(build.subtract, squares, map(mul, means, means)))

    def _follows_from_known(self, factors: Sequence[Vertex]) -> bool:
        """Whether this is one draw whose mean is a sum of means already found, as along a chain."""
        mean = draw_moment(factors[0], 1) if len(factors) == 1 else None
        return mean is not None and all(
            term is ONE or self._known.get((term,)) for term in linear_form(mean, self.over)
        )

    def _moves(self, vertex: Vertex) -> int:
        return vertex.sources & self.over

    @staticmethod
    def _is_opaque(vertex: Vertex, continuous: int) -> bool:
        """Whether no rule can take continuous noise out from under `vertex`."""
        if not vertex.sources & continuous:
            return False
        if vertex.op is ops.CALL:
            return vertex.data not in ("exp", "normal_cdf")
        if vertex.op is ops.POW:
            return not (vertex.args[1].constant and vertex.args[1].data in range(9))
        return vertex.op not in (
            ops.ADD,
            ops.MUL,
            ops.SELECT,
            ops.LOOKUP,
            ops.DRAW,
            ops.SOURCE,
            ops.NOISE,
        )

    def _without_private_draws(self, factors: Sequence[Vertex]) -> Vertex | None:
        """The product, averaged over draws that only one of its factors reads."""
        exponents = [f.args[0] for f in factors if f.op is ops.CALL and f.data == "exp"]
        if len(exponents) > 1:
            others = [f for f in factors if not (f.op is ops.CALL and f.data == "exp")]
            factors = [*others, build.call("exp", add(*exponents))]
        powers = Counter(factors)
        repeated = shared_bits(powers)
        parts, changed = [], False
        for factor, order in powers.items():
            private = factor.sources & self.over & ~repeated
            own = (factor.args[0] if factor.args else factor).sources
            moment = None
            if private & own and not own & bits_of(factor.args[1:]):
                moment = draw_moment(factor, order)
            if moment is None and private and order == 1:
                moment = without_normals(factor, private)
            parts += [factor] * order if moment is None else [moment]
            changed |= moment is not None
        return mul(*parts) if changed or not bits_of(powers) & self.over else None

    def _over_shares(self, factors: Sequence[Vertex]) -> Vertex:
        """Shares are averaged first, once for each value of the draws that pick among them."""
        read = bits_of(factors) & self._leaf_bits
        found = [v for v in reachable(factors, lambda v: v.sources & read) if v.sources & read]
        picking = (v for v in found if v.op in (ops.SHARE, ops.SELECT, ops.LOOKUP))
        choosers = sorted({v.args[0] for v in picking if not v.args[0].constant}, key=rank)
        if not choosers:
            if len(factors) > 1 and len(found) > _MOST_MULTIPLIED_OUT:
                raise TooHard
            return self._averagers.setdefault(read, ShareAverager(read)).average(
                factors, self._entries
            )
        ways = math.prod(each.high + 1 for each in choosers)
        if bits_of(choosers) & read or (ways > 64 and len(factors) > 1):
            raise TooHard
        terms = []
        for value in map(build.const, range(int(choosers[0].high) + 1)):
            self._entries.spend(10 * len(found))
            given = self._over_shares(substitute_all(factors, {choosers[0]: value}))
            terms.append(mul(build.compare("==", choosers[0], value), given))
        return add(*terms)
