"""What is known about one group of draws, solved exactly as far as it can be."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from typing import Literal

from sgalang.engine.conjugate import absorb_counts
from sgalang.engine.conjugate_draws import absorb_draws
from sgalang.engine.rules import are_met_enough, mixes_draws, reads_one_draw
from sgalang.engine.supports import as_plain_weights, condition_discrete
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.eliminate import TooHard
from sgalang.symbolic.gaussian import condition_normals
from sgalang.symbolic.linear import factors_of
from sgalang.symbolic.network import discrete_bits
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.vertex import Vertex, bits_of, independent_groups, rank


@record()
class WeightTerm:
    """A `weight`; the `chance` of each of `count` cases; or `count` times a `log` weight."""

    kind: Literal["weight", "chance", "log"]
    value: Vertex
    count: float = 1.0

    @property
    def is_a_rule(self) -> bool:
        return self.kind != "log" and all(f.binary or f.constant for f in factors_of(self.value))


def terms_of(value: Vertex, log: bool) -> list[WeightTerm]:
    if not log:
        return [WeightTerm("weight", value)]
    terms, pending = [], [(1.0, value)]
    while pending:
        count, part = pending.pop()
        if part.op is ops.ADD:
            pending += (
                (count * weight, arg) for weight, arg in zip(part.data[1:], part.args, strict=True)
            )
            pending += [(count, build.const(part.data[0]))] * (
                not part.finite and part.data[0] < -1e300
            )
        elif part.op is ops.CALL and part.data == "log_or_minus_infinity":
            terms.append(WeightTerm("chance", part.args[0], count))
        else:
            terms.append(WeightTerm("log", part, count))
    return terms


@record()
class Solved:
    """Make the `substitutions` in turn; then weight the worlds by what is left."""

    substitutions: tuple[dict[Vertex, Vertex], ...]
    counts: dict[Vertex, float]
    other: Vertex  # a log weight

    @cached_property
    def log_weight(self) -> Vertex:
        logs = ((count, build.log_weight(chance)) for chance, count in self.counts.items())
        return build.weighted([(1, self.other), *logs])


class Component:
    def __init__(self, terms: Sequence[WeightTerm]) -> None:
        self.terms = terms
        self.key = frozenset(Counter(terms).items())  # a frozenset is hashed only once
        self.bits = bits_of(term.value for term in terms)

    @cached_property
    def powers(self) -> dict[Vertex, float] | None:
        """The whole weight as a product of powers, if it is one."""
        powers: dict[Vertex, float] = defaultdict(float)
        for term in self.terms:
            powers[term.value] += term.count
        return (
            None if any(term.kind == "log" or term.value.sampled for term in self.terms) else powers
        )

    @cached_property
    def is_simpler_as_weights(self) -> bool:
        """A rule that ties many draws together is far shorter than the chain that restates them."""
        draws = self.bits.bit_count()
        return draws > 12 * len(self.terms) and all(t.value.depth < draws for t in self.terms)

    @cached_property
    def is_continuous(self) -> bool:
        """Whether what is left to weight reads a draw that has no list of values."""
        weight = self.solved.log_weight
        return discrete_bits([weight], weight.sources) != weight.sources

    @cached_property
    def solved(self) -> Solved:
        weights = [term.value for term in self.terms if term.kind == "weight"]
        stated = [(term.count, _as_log(term)) for term in self.terms if term.kind != "weight"]
        conjugate, others = absorb_draws(stated, bits_of(weights))
        terms = terms_of(build.weighted(others), log=True) if conjugate else self.terms
        counts: dict[Vertex, float] = defaultdict(float)
        for term in terms:
            if term.kind == "chance":
                counts[term.value] += term.count
        logs = [build.scale(term.count, term.value) for term in terms if term.kind == "log"]
        substitutions = [conjugate] if conjugate else []

        def restate(replacements: dict[Vertex, Vertex]) -> None:
            nonlocal counts
            if replacements:
                substitutions.append(replacements)
                new = iter(substitute_all([*weights, *logs, *counts], replacements))
                weights[:], logs[:] = [next(new) for _ in weights], [next(new) for _ in logs]
                merged: dict[Vertex, float] = defaultdict(float)
                for count in counts.values():
                    merged[next(new)] += count
                counts = merged

        updated, counts, evidence = absorb_counts(counts)
        logs += evidence
        restate(updated)
        with suppress(TooHard):
            normals, left = condition_normals(build.add(build.ZERO, *logs), [*weights, *counts])
            if normals:
                substitutions.append(normals)
                logs[:] = [build.scale(t.count, _as_log(t)) for t in terms_of(left, log=True)]
        for chance in [c for c in counts if as_plain_weights([c])]:
            logs.append(build.scale(counts.pop(chance), build.log_weight(chance)))
        for group in _separable(logs):
            # Apart, they make small tables; together, those that disagree span less.
            if plain := as_plain_weights(group) or as_plain_weights([build.add(*group)]):
                weights += plain
                logs[:] = [log for log in logs if log not in group]

        def condition_on(chosen: Sequence[Vertex]) -> None:
            with suppress(TooHard):
                discrete, left = condition_discrete(chosen)
                weights[:] = filterfalse(set(chosen).__contains__, weights)
                restate(discrete)
                weights.append(left)

        stays_exact = self.is_simpler_as_weights and self.powers is not None
        if is_tangled := stays_exact or any(map(mixes_draws, weights)):
            condition_on(list(filter(reads_one_draw, weights)))
        if not (is_tangled and are_met_enough(weights)):
            condition_on(weights)
        other = build.add(build.ZERO, *logs, *map(build.log_weight, weights))
        return Solved(tuple(substitutions), dict(counts), other)


def components_of(weights: Iterable[tuple[Vertex, bool]]) -> list[Component]:
    """Each weight comes with whether it is a log."""
    terms = [term for value, log in weights for term in terms_of(value, log)]
    terms.sort(key=lambda term: (rank(term.value), term.kind, term.count))
    return [Component(own) for _, own in independent_groups((t.value.sources, t) for t in terms)]


def _as_log(term: WeightTerm) -> Vertex:
    return build.log_weight(term.value) if term.kind == "chance" else term.value


def _separable(logs: Sequence[Vertex]) -> list[list[Vertex]]:
    return [
        group for _, group in independent_groups((log.sources, log) for log in logs if log.sources)
    ]
