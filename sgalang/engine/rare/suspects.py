"""Where a rare loss could hide: ways through the graph that the pilot seldom or never took."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, filterfalse
from typing import Any

import numpy as np

from sgalang.engine.rare.kinks import hidden_kinks
from sgalang.engine.rare.pilot import SELDOM, Pilot
from sgalang.engine.rare.readings import ruled_out
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.integrate import Integrator
from sgalang.symbolic.linear import factors_of, size
from sgalang.symbolic.network import discrete_bits
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.tape import Array
from sgalang.symbolic.values import Values, possible_values
from sgalang.symbolic.vertex import Vertex, bits_of, rank, reachable

_PASSING = (ops.ADD, ops.SELECT, ops.LOOKUP, ops.CHECK, ops.SEALED)  # as lopsided as what they read
_SMOOTH = (ops.ADD, ops.MUL, ops.DRAW, ops.CONST)
_MOST_WAYS, _MOST_INTEGRATED, _FEW_DRAWS = 4, 200, 12
_LEADING, _SHARED = 8, 6  # of the pilot's worlds that are farthest along a tail
_OFTEN_WIDE = 4  # so many wide worlds, none of them surprising, show a way to be harmless
_DEEP = 200  # a shallower vertex is cheap enough to search as it is
_VANISHING = 1e-200
_STEEP = 3e4  # times the range of the plain worlds
_LEAPS = {ops.DRAW: 10, ops.CALL: _STEEP, ops.CDF: _STEEP, ops.POW: _STEEP}  # 10 is past a gamma's


@record()
class Suspect:
    """Worlds in which all the `gates` hold, and then `rising` is as great as it can be."""

    gates: tuple[Vertex, ...]
    rising: Vertex = build.ZERO
    is_abrupt: bool = True  # a gate, or a tail that rises as steeply as a step does
    steps_first: bool = False  # ordinary noise is climbed only once the rare steps are taken

    @property
    def bits(self) -> int:
        return bits_of([*self.gates, self.rising])


@record(eq=False)
class _Gate:
    claim: Vertex
    holds: Any  # in the plain worlds, and then in the wide ones


@record(eq=False)
class _Way:
    """The gates between a value and a vertex that it reads."""

    gates: frozenset[Vertex]
    taken: Any  # or else another way to the same vertex is
    lately: Any  # taken, by the gates since the last suspect, whose own search sees the rest


def suspects_in(pilot: Pilot, tame: Iterable[Vertex] = ()) -> list[Suspect]:
    """A value's own tails come last: they are mostly what an earlier suspect has led to.

    None is looked for beneath a `tame` vertex.
    """
    walk = _Walk(pilot)
    for vertex in filterfalse(set(tame).__contains__, reversed(pilot.order)):
        if vertex in walk.ways and vertex.sources & pilot.subject.space.bits:
            walk.visit(vertex, walk.ways.pop(vertex))
    is_far = pilot.subject.tails.are_long or pilot.surprising[1].any()
    for value, side in pilot.long_tails() if is_far else ():
        walk.tails(value, walk.start, sides=[side])
    # Few units may put an average at 0 just where the other gates hold, so those stand alone too.
    for each in [each for each in walk.found if each.rising.constant]:
        if exact := tuple(gate for gate in each.gates if not gate.sampled):
            walk.found.setdefault(Suspect(exact))
    barred = ruled_out(pilot.subject.log_likelihood)
    found = (each for each in walk.found if not _cannot_hold(each.gates, barred))
    return sorted(found, key=lambda suspect: (not suspect.rising.constant, len(suspect.gates)))


def _cannot_hold(gates: Sequence[Vertex], barred: Iterable[frozenset[Vertex]]) -> bool:
    """By a rule, or as two supports of one draw may not. A search would run its whole length."""
    bits, claims = bits_of(gates), set(chain.from_iterable(map(factors_of, gates)))
    if any(map(claims.issuperset, barred)) or not claims.isdisjoint(map(build.negation, claims)):
        return True
    shared = sum(gate.sources.bit_count() for gate in gates) > bits.bit_count()
    is_small = (shared or bits.bit_count() <= _FEW_DRAWS) and size(*gates) <= _MOST_INTEGRATED
    if not is_small or any(gate.sampled for gate in gates):
        return False
    over = bits if shared else discrete_bits(gates, bits)
    return bool(over) and Integrator(over, _MOST_INTEGRATED).exact(*gates) is build.ZERO


class _Walk:
    """From the values down, each vertex by the way to it that is taken most."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot, self._size, subject = pilot, pilot.size, pilot.subject
        self.found: dict[Suspect, None] = {}
        self._codes: dict[Vertex, Values] = {}
        self._seen: dict[_Way, set[Vertex]] = defaultdict(set)
        self._leading: dict[Hashable, dict[frozenset[int], Suspect]] = defaultdict(dict)
        always = np.ones(len(self._row(subject.log_likelihood)), dtype=bool)
        self.start = start = _Way(frozenset(), always, always)
        is_tame = pilot.has_a_tame_likelihood
        self.ways = dict.fromkeys(
            [*subject.values, *[subject.log_likelihood] * (not is_tame)], start
        )
        self._in_values, self._kinks = bits_of(subject.values), hidden_kinks(pilot)
        below = (
            pilot.plain(v.args[0]) for v in pilot.order if v.op is ops.RECIP and subject.enters(v)
        )
        self._has_pole = any(row.min() < 0 < row.max() for row in below)  # so there is no mean
        for value in filter(lambda value: value.binary, subject.values):
            self._either_way(value, start)

    def visit(self, vertex: Vertex, way: _Way) -> None:
        if not self._pilot.subject.enters(vertex):
            self._read(self._pilot.subject.inputs_of([vertex], self._seen[way]), way)
            return
        lopsided, args = vertex in self._pilot.lopsided, vertex.args
        if vertex.op is ops.MUL:
            factors = self._factors[vertex]
            gates = {each: gate for each in factors if (gate := self._gate_of(each))}
            inner = self._through(way, gates.values()) if gates else way
            for gate in gates.values():
                self._through(way, [_Gate(build.negation(gate.claim), ~gate.holds)])
            for each in factors:
                self._reach(each, way if each in gates else inner)
            if lopsided and sum(not each.binary for each in factors) > 1:
                self.tails(vertex, inner)
            return
        if vertex.op.chooses:
            self._reach(args[0], way)
            codes = possible_values(args[0], self._codes)
            for at, entry in enumerate(args[1:]):
                code = 1 - at if vertex.op is ops.SELECT else at
                if code not in (codes or [code]):  # as where a parent has a stand-in
                    continue
                claim = build.compare("==", args[0], build.const(code))
                self._reach(entry, self._through(way, [_Gate(claim, self._row(args[0]) == code)]))
        else:
            self._read(args, way)
        if vertex.op in (ops.MIN, ops.MAX) and not vertex.binary:
            self._rivals(vertex, way)
        for margin, values in self._kinks.get(vertex, ()):
            suspect = Suspect(tuple(sorted(way.gates, key=rank)), margin)
            passed = (way.taken & (values > 0))[self._size :]
            is_known = _is_harmless(passed, self._pilot.surprising[1])
            if not (is_known or self._is_followed(suspect, values, is_kink=True)):
                self.found[suspect] = None
        explained = vertex.op in _PASSING and any(arg in self._pilot.lopsided for arg in args)
        explained |= vertex.op is ops.CALL and args[0].binary  # its claim is suspected either way
        leap = None if vertex.binary else _LEAPS.get(vertex.op)
        leaps = leap and self._pilot.leaps(vertex, leap)
        if leaps or (
            lopsided and not vertex.binary and not explained and not self._cancels(vertex)
        ):
            self.tails(vertex, way)

    def _read(self, args: Sequence[Vertex], way: _Way) -> None:
        for arg in args:
            self._reach(arg, way)
            if arg.binary and not arg.constant:
                self._either_way(arg, way)

    def _cancels(self, vertex: Vertex) -> bool:
        """Whether it is a polynomial in ordinary values that never moved, and so cannot."""
        if vertex.op is not ops.ADD or np.ptp(self._row(vertex)):
            return False
        parts = reachable(vertex.args, lambda part: part.op in (ops.ADD, ops.MUL))
        return not any(
            part in self._pilot.lopsided
            or not (part.op in _SMOOTH or (part.op is ops.CALL and part.data == "exp"))
            for part in parts
        )

    @cached_property
    def _factors(self) -> dict[Vertex, list[Vertex]]:
        """Of each product, those of the products within it included."""
        found: dict[Vertex, list[Vertex]] = {}
        for part in self._pilot.order:
            scales = part.op is ops.ADD and len(part.args) == 1 and not part.data[0]
            if (scales or part.op is ops.MUL) and self._pilot.subject.enters(part):
                inner = (found.get(arg, [arg]) for arg in reversed(part.args) if not arg.constant)
                found[part] = list(dict.fromkeys(chain.from_iterable(inner)))
        return found

    @cached_property
    def _flat_members(self) -> set[Vertex]:
        members = (each for each in self._pilot.lopsided if each.op is ops.MEMBER)
        return {v for v in members if len(np.unique(self._pilot.plain(v))) < self._size / 2}

    def _either_way(self, claim: Vertex, way: _Way) -> None:
        holds = self._row(claim) > 0
        if claim.op is not ops.MUL:  # its own gates will say so
            self._through(way, [_Gate(claim, holds)])
        self._through(way, [_Gate(build.negation(claim), ~holds)])

    def _rivals(self, vertex: Vertex, way: _Way) -> None:
        """An argument that varies may hide a loss. Fixed limits are left to `hidden_kinks`."""
        for arg in (each for each in vertex.args if not each.constant):
            wins = self._row(arg) == self._row(vertex)
            if wins[: self._size].mean() <= SELDOM and vertex not in self._pilot.lopsided:
                rest = build.extreme(vertex.op, (each for each in vertex.args if each is not arg))
                claim = build.compare(">" if vertex.op is ops.MAX else "<", arg, rest)
                self.tails(arg, way, [claim], [1 if vertex.op is ops.MAX else -1])

    def tails(
        self, vertex: Vertex, way: _Way, more: Sequence[Vertex] = (), sides: Sequence[int] = (1, -1)
    ) -> None:
        if not vertex.sources & self._in_values or (self._has_pole and not vertex.finite):
            return
        values = self._pilot.plain(vertex)
        if not np.ptp(values) and self._is_of_conditioning(vertex):
            return
        middle = np.median(values)
        for side in sides:
            room = vertex.high - middle if side > 0 else middle - vertex.low
            past = side * self._pilot.wide(vertex) - (side * values).max()
            is_own = vertex in self._pilot.subject.values
            is_sure = way.gates or more or (is_own and self._pilot.subject.tails.are_long)
            harmless = not is_sure and _is_harmless(past > 0, self._pilot.alarming(vertex))
            # What has grown so steeply may go on to grow as much again.
            harmless = harmless and past[past > 0].max() < _STEEP * np.ptp(values)
            if room > np.abs(values - middle).max() / 2 and not harmless:
                gates = tuple(sorted({*way.gates, *more}, key=rank))
                is_abrupt = bool(more) or not np.ptp(values) or self._pilot.leaps(vertex, _STEEP)
                suspect = Suspect(gates, build.scale(side, vertex), is_abrupt)
                if not self._is_followed(suspect, side * self._row(vertex)):
                    self.found[suspect] = None
                    if not (more or np.ptp(values)):  # it is flat up to a gate that no one wrote
                        gate = build.compare(">", suspect.rising, build.const(side * float(middle)))
                        self.found[Suspect(tuple(sorted({*gates, gate}, key=rank)))] = None

    def _is_of_conditioning(self, vertex: Vertex) -> bool:
        """Whether it is a coefficient that exact conditioning brought in.

        Many are always 0, and any gate that would move one is a suspect of its own.
        """
        subject = self._pilot.subject
        fitted = bits_of(each.log_weight for each in subject.space.fitted)
        return bool(subject.stated) and not vertex.sources & ~fitted and vertex not in self._stated

    @cached_property
    def _stated(self) -> set[Vertex]:
        return set(reachable(self._pilot.subject.stated.values()))

    def _is_followed(self, suspect: Suspect, values: Array, is_kink: bool = False) -> bool:
        """Whether another suspect leads to the same worlds, as each link of a chain does.

        Of a long chain, an early link is searched, as it costs least.
        """
        pilot = self._pilot
        behind = reachable([suspect.rising], lambda v: v in pilot.lopsided or v is suspect.rising)
        if self._flat_members and not self._flat_members.isdisjoint(behind):
            return False  # no guide sees into a flat array, so its search stands for no other
        if np.abs(values[values != 0]).min(initial=1) < _VANISHING:  # so its zeros are underflow
            values = np.where(values, values, np.nan)
        order = np.argsort(-np.nan_to_num(values, nan=-np.inf))[: _LEADING + 1]
        if not (np.diff(values[order]) < 0).all():
            return False
        # A tail such as `1 / abs(x)` may end at a kink, and so never look past it.
        leading = frozenset(order[:-1].tolist())
        kept = self._leading[suspect.gates, suspect.bits, is_kink]
        for other, first in kept.items():
            if len(leading & other) >= _SHARED:
                if first.rising.depth > max(1.5 * suspect.rising.depth, _DEEP):
                    self.found.pop(first, None)
                    kept[other] = replace(first, rising=suspect.rising)
                    self.found[kept[other]] = None
                return True
        kept[leading] = suspect
        return False

    def _gate_of(self, factor: Vertex) -> _Gate | None:
        """That the factor is not 0, if it can be."""
        if factor.low > 0 or factor.low < 0 < factor.high:
            return None
        holds = self._row(factor) != 0
        if factor.binary:
            return _Gate(factor, holds)
        if holds[: self._size].all():
            return None
        return _Gate(build.compare(">" if factor.low >= 0 else "<", factor), holds)

    def _through(self, way: _Way, gates: Iterable[_Gate]) -> _Way:
        claims, taken, lately, size = way.gates, way.taken, way.lately, self._size
        for gate in gates:
            claims, taken, lately = claims | {gate.claim}, taken & gate.holds, lately & gate.holds
        count = int(lately[:size].sum())
        if claims == way.gates or count > max(SELDOM * size, 1):
            return _Way(claims, taken, lately)
        startling = (taken[:size] & self._pilot.surprising[0]).any()
        seen = taken[:size].sum() > 1 or (
            _is_harmless(taken[size:], self._pilot.surprising[1])
            and not self._pilot.subject.may_miss_a_step
            and not self._empties_an_average(claims, taken)
        )
        if seen and not startling:
            return _Way(claims, taken, lately)
        if build.ZERO not in claims and bits_of(claims) & self._pilot.subject.space.bits:
            self.found[Suspect(tuple(sorted(claims, key=rank)))] = None
            # The nearest of several ways in may be one that is ruled out, or matters least.
            for claim in claims - way.gates:
                for each in _alternatives(claim):
                    self.found[Suspect(tuple(sorted(claims - {claim} | {each}, key=rank)))] = None
        return _Way(claims, taken, np.ones_like(taken))

    def _empties_an_average(self, claims: Iterable[Vertex], taken: Any) -> bool:
        """Whether no unit counted in those worlds, so that rare units might."""
        bits = bits_of(claims)
        averages = (v for v in self._pilot.order if v.op is ops.AVERAGE and v.sources & bits)
        return any(not self._row(each)[taken].any() for each in averages)

    def _reach(self, vertex: Vertex, way: _Way) -> None:
        known = self.ways.setdefault(vertex, way)
        if known is not way:
            best, other = sorted((known, way), key=self._likelihood, reverse=True)
            # In a tangle every single way to a vertex is rare, and yet most worlds take one.
            if (other.taken > best.taken).any():
                best = _Way(best.gates, best.taken | other.taken, best.lately | other.taken)
            self.ways[vertex] = best

    def _likelihood(self, way: _Way) -> tuple[int, int]:
        return int(np.count_nonzero(way.taken[: self._size])), -len(way.gates)

    def _row(self, vertex: Vertex) -> Array:
        return self._pilot.both(vertex)


def _is_harmless(wide: Any, surprising: Any) -> bool:
    return bool(wide.sum() >= _OFTEN_WIDE and not (wide & surprising).any())


def _alternatives(claim: Vertex) -> list[Vertex]:
    """Comparisons of which one is enough, where the claim compares the greatest of some values."""
    if claim.op is not ops.COMPARE or claim.data == "==":
        return []
    margin = claim.args[0]
    terms = (
        zip(margin.args, margin.data[1:], strict=True) if margin.op is ops.ADD else [(margin, 1)]
    )
    for term, factor in terms:
        if term.op is (ops.MAX if factor > 0 else ops.MIN) and len(term.args) <= _MOST_WAYS:
            return [substitute_all([claim], {term: arg})[0] for arg in term.args]
    return []
