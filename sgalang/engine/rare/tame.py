"""Tables that can hide no loss, however their rows are picked.

Conditioning restates each assumption as a draw from a table, most of whose rows are seldom or
never read. Those rows only move chances. So they need no search if no outcome is surprising once
the tables are thrown as fair dice.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sgalang.engine.rare.pilot import MILD, Pilot
from sgalang.engine.rare.space import Space
from sgalang.engine.rare.suspects import suspects_in
from sgalang.engine.sobol import generator
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.families import categorical
from sgalang.symbolic.network import outcome_count
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.vertex import Vertex, bits_of, in_order

_MANY_ROWS = 32  # fewer are searched one by one


def tame_tables(pilot: Pilot) -> Sequence[Vertex]:
    subject = pilot.subject
    rows = sum(len(each.args) - 1 for each in pilot.order if each.op is ops.LOOKUP)
    if rows <= _MANY_ROWS or subject.among_units:
        return ()
    # A rare claim is a suspect in its own right, but one that never turned may need some row to.
    claims = (pilot.both(each) for each in subject.values if each.binary)
    if subject.tails.slack == 1 and not all(map(np.ptp, claims)):
        return ()
    tables = list(filter(_outcomes, in_order(pilot.roots, lambda vertex: not _outcomes(vertex))))
    return () if _may_surprise(pilot, tables) else tables


def _may_surprise(pilot: Pilot, tables: Sequence[Vertex]) -> bool:
    subject = pilot.subject
    levels = [build.source(f"a fair die {at}") for at in range(len(tables))]
    dice = {each: _die(_outcomes(each), u) for each, u in zip(tables, levels, strict=True)}
    losses = [build.ZERO if each.binary else each for each in subject.values]
    *values, log_likelihood = roots = substitute_all([*losses, subject.log_likelihood], dice)
    if not bits_of(roots) & bits_of(levels):
        return False
    thrown = generator(subject.seed, "dice").random((len(levels), subject.size))
    pool = {**subject.pool, **dict(zip(levels, thrown, strict=True))}
    space = Space([*subject.space.free, *levels], subject.space.fitted)
    fair = Pilot(
        replace(subject, values=values, pool=pool, space=space, log_likelihood=log_likelihood)
    )
    if 2 * fair.size < pilot.size:
        return True
    *excess, lifted = pilot.excess([fair.plain(root) for root in roots]).max(axis=1)
    far = (e > MILD * s for e, s, v in zip(excess, pilot.spreads, losses, strict=False) if v.args)
    return bool(lifted or any(far) or suspects_in(fair))


def _outcomes(vertex: Vertex) -> list[Vertex]:
    """Of a world's table of numbers, or of a draw whose chances a table gives; else none."""
    if vertex.unit:
        return []
    if vertex.op is ops.LOOKUP and all(each.constant for each in vertex.args[1:]):
        return list(dict.fromkeys(vertex.args[1:]))
    if vertex.op is ops.DRAW and any(arg.op is ops.LOOKUP for arg in vertex.args):
        return list(map(build.const, range(outcome_count(vertex))))
    return []


def _die(outcomes: Sequence[Vertex], level: Vertex) -> Vertex:
    chances = [build.const(1 / len(outcomes))] * len(outcomes)
    return build.lookup(build.draw(categorical(len(outcomes)), level, *chances), outcomes)
