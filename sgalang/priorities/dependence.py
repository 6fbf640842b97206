"""Which inputs bear on a value, and which of them depend on each other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from sgalang.engine import Posterior
from sgalang.model import Input, Model
from sgalang.model.series import as_one, series_among
from sgalang.priorities.sufficient import combinations_of, sufficient
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.dirichlet import share
from sgalang.symbolic.network import discrete_bits
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.vertex import (
    BELOW_ONE,
    Operation,
    Vertex,
    bits_of,
    independent_groups,
    leaf,
    leaf_bits,
    leaves,
    reachable,
)
from sgalang.syntax import ast

_MOST_MEMBERS = 6  # of a series, for each to be a signal
_MOST_COMBINED = 2
_MOST_SHARES = 8  # that stand for one `shares` input


@record(eq=False)
class Bundle:
    """Draws independent of all others, given what is known, and the inputs made of them."""

    bits: int
    members: tuple[Input, ...]
    dependent: bool  # on each other, or on inputs that are not listed
    weighted: bool  # by something known that has no exact form
    support: float | None  # of an assumption that is a bundle by itself, with one plain draw


class Dependence:
    def __init__(self, posterior: Posterior, group: Input | None = None) -> None:
        """With a `group`, that is one input, and all the others are a second."""
        self.posterior = posterior = _with_supports_averaged(posterior)
        every = posterior.model.inputs.values()
        self.inputs = [each for each in every if each.uncertain and not each.is_member]
        if group:
            inside = {each.name for each in group.members}
            rest = [e for e in every if e.uncertain and not e.members and e.name not in inside]
            self.inputs = [group, *([as_one("all else", rest)] if rest else [])]
        whole = [e.source if e.kind == "shares" and e.source else e.value for e in self.inputs]
        restated = posterior.restated(posterior.resolved(whole), posterior.components)
        self._restated = {each.name: new for each, new in zip(self.inputs, restated, strict=True)}
        weights = [(c.solved.log_weight.sources, None) for c in posterior.components]
        self._weighted = sum(bits for bits, _ in weights)
        moving = [(new.sources, each) for each, new in zip(self.inputs, restated, strict=True)]
        self._groups = [
            (bits, sorted(filter(None, members), key=lambda each: each.name))
            for bits, members in independent_groups(i for i in (*weights, *moving) if i[0])
        ]
        self._groups.sort(key=lambda group: [each.name for each in group[1][:1]])

    def restated(self, values: Sequence[Vertex]) -> list[Vertex]:
        resolved = self.posterior.resolved(values)
        return self.posterior.restated(resolved, self.posterior.bearing_on(resolved))

    def shown(self, values: Sequence[Vertex], site: str | None = None) -> list[Input]:
        """All inputs but other sites' own, which in a table of many would bury the rest."""
        bits, populations = bits_of(values), self.posterior.model.populations
        return [
            each
            for each in self.inputs
            if not populations[each.population].site_of
            or (each.population == site if site else (each.source or each.value).sources & bits)
        ]

    def bundles(self, values: Sequence[Vertex], shown: Sequence[Input]) -> list[Bundle]:
        read, names = bits_of(self.restated(values)), {each.name for each in shown}
        return [
            Bundle(
                bits,
                tuple(each for each in members if each.name in names),
                len(members) > 1,
                bool(bits & self._weighted),
                self._plain_support(bits, members),
            )
            for bits, members in self._groups
            if bits & read
        ]

    def signals(self, known: Input, values: Sequence[Vertex]) -> list[Vertex]:
        """The numbers that learning the input reveals, as far as `values` read it."""
        if known.members:
            return self._series_signals(known, values)
        if not is_vector(known) or not known.source:
            return [known.value]
        found = reachable(self.posterior.resolved(values))
        cubes = {v.data for v in found if v.op is ops.SHARE and known.source in v.args}
        parts = [share(cube, build.ZERO, known.source) for cube in sorted(cubes)[:_MOST_SHARES]]
        return parts or [known.value]

    def _series_signals(self, known: Input, values: Sequence[Vertex]) -> list[Vertex]:
        """What the values read of it, if that is a few numbers. Else each value as its members
        alone move it, all else typical."""
        values, members = (
            self.posterior.resolved(values),
            self.posterior.resolved([e.value for e in known.members]),
        )
        read = set(reachable(values))
        own = [each for each in members if each.sources & bits_of(values)]
        reach = self.posterior.reach(values)
        telling = [each for each in members if each.sources & reach]
        few = self._sufficient(known, members, values) if len(telling) > 1 else []
        parts = [*series_among(known.members), *(e for e in known.members if not e.is_member)]
        if len(parts) > 1:  # a group, in which a series may come to one number
            parts = [each for each in parts if self.posterior.reach([each.value]) & reach]
            telling = [vertex for each in parts for vertex in self.signals(each, values)]
        if fewest := [each for each in (few, telling) if 0 < len(each) <= _MOST_MEMBERS]:
            least = min(fewest, key=lambda each: sum(not vertex.whole for vertex in each))
            drawn = bits_of(each.source for each in known.members if each.source)
            # A member that also reads an outside draw does not reveal its own.
            hidden = bits_of(each for each in members if each.sources & ~drawn)
            more = combinations_of(drawn & ~hidden & ~leaf_bits(ops.SHARES), values, least)
            return [*least, *more[:_MOST_COMBINED]]
        if len(own) <= _MOST_MEMBERS:
            return own or [known.value]
        # A sum or a product absorbs a member, so that only its own draw can be told apart.
        kept = {each: leaf(ops.MARK, f"member {at}") for at, each in enumerate(own) if each in read}
        marked, found = substitute_all(values, kept), dict[Vertex, None]()
        others = bits_of(marked) & ~bits_of(each.source for each in known.members if each.source)
        picking = discrete_bits(marked, others)
        for level in (0.5, BELOW_ONE):  # and with every assumption holding
            draws = (u for u in leaves(others) if u.op is ops.SOURCE)
            typical = {u: build.const(level if u.sources & picking else 0.5) for u in draws}
            moved = substitute_all(substitute_all(marked, typical), {m: v for v, m in kept.items()})
            leads = [build.subtract(each, moved[0]) for each in moved[1:]] or moved
            found |= {
                each: None
                for each in leads
                if each.sources and not each.sources & leaf_bits(ops.SHARES)
            }
        return list(found)[:_MOST_MEMBERS] or own[:_MOST_MEMBERS]

    def _sufficient(
        self, known: Input, members: Sequence[Vertex], values: Sequence[Vertex]
    ) -> list[Vertex]:
        """Nothing, if its members also tell of draws that are not their own."""
        bits = bits_of(members)
        if bits & ~bits_of(one.source for one in known.members if one.source) or bits & leaf_bits(
            ops.SHARES
        ):
            return []
        weights = [term.value for c in self.posterior.bearing_on(values) for term in c.terms]
        return sufficient(bits, values, weights)

    def _plain_support(self, bits: int, members: Sequence[Input]) -> float | None:
        if len(members) != 1 or members[0].kind != "assumption" or bits & self._weighted:
            return None
        draw = self._restated[members[0].name]
        plain = draw.op is ops.DRAW and draw.data.name == "bernoulli" and draw.args[1].constant
        return float(draw.args[1].data) if plain and draw.args[0].op is ops.SOURCE else None


def of_interest(model: Model, queries: Sequence[str]) -> Sequence[str]:
    """Without those that only serve to take in a published figure."""
    parts = (
        p for each in model.observations.values() for p in ast.walk(each.declaration.likelihood)
    )
    observed = {part.id for part in parts if isinstance(part, ast.Name)}
    return [name for name in queries if name not in observed] or queries


def is_vector(known: Input) -> bool:
    """Whether one number cannot stand for it."""
    if known.members:
        return len(known.members) > 1
    options = known.value.args[1:] if known.source is None else [known.source]
    return known.kind == "shares" and any(o.op is ops.SHARES and o.data.atoms > 2 for o in options)


def _with_supports_averaged(posterior: Posterior) -> Posterior:
    """An interval that only one support reads, and in a straight line, may as well be its midpoint.

    That changes no chance of any input, and leaves worlds that can be listed.
    """
    model = posterior.model
    # Holding what a likelihood reads would mean fitting it again.
    fitted = bits_of(factor.value for factor in posterior.factors if factor.log)
    readers = Counter(each.source for each in model.inputs.values())
    midpoints = {}
    for interval in model.intervals.values():
        owner, bit = model.inputs.get(interval.of), interval.source.sources
        support = owner.support if owner and readers[owner.source] == 1 else None
        if support and support.sources & bit & ~fitted and is_linear(support, partial(_reads, bit)):
            midpoints[interval.source] = build.const(0.5)
    return posterior.holding(midpoints) if midpoints else posterior


def _reads(bits: int, vertex: Vertex) -> int:
    return vertex.sources & bits


def is_linear(
    value: Vertex, moves: Callable[[Vertex], object], stop: Operation = ops.SOURCE
) -> bool:
    """In the vertices that `moves` accepts, down to those whose operation is `stop`."""
    for vertex in reachable([value], lambda vertex: moves(vertex) and vertex.op is not stop):
        moving = [bool(moves(arg)) for arg in vertex.args]
        chooses = vertex.op.chooses and not moving[0]
        scales = vertex.op is ops.MUL and sum(moving) == 1
        if any(moving) and not (chooses or scales or vertex.op in (ops.ADD, ops.CHECK, stop)):
            return False
    return True
