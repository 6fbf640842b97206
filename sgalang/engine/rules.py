"""Rules that are cheaper to check in each world than to restate the draws for."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.engine.prior import PriorDraws
from sgalang.symbolic import build
from sgalang.symbolic.network import outcome_count
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import Vertex, leaves, reachable

_OFTEN, _TRIED = 0.05, 1024  # a share of the worlds, and how many
_FEW = 2


def mixes_draws(weight: Vertex) -> bool:
    """Whether it reads continuous values beside several discrete draws.

    Restated, it would have a term for each setting of those.
    """
    draws, is_continuous = _read_by(weight)
    return is_continuous and draws > _FEW


def reads_one_draw(weight: Vertex) -> bool:
    return _read_by(weight) == (1, False)


def are_met_enough(weights: Sequence[Vertex]) -> bool:
    """The rules among them, in the same worlds whatever the seed, lest the route turn on it."""
    rule = build.mul(build.ONE, *(each for each in weights if each.binary))
    if rule.constant or rule.sampled:
        return False
    [met] = Tape([rule])(PriorDraws(leaves(rule.sources), 0)(0, 0, _TRIED))
    share = (met == 1).mean()
    return bool(share > 0 if mixes_draws(rule) else share >= _OFTEN)


def _read_by(weight: Vertex) -> tuple[int, bool]:
    """How many discrete draws, and whether anything else that varies."""
    read = list(reachable([weight], lambda vertex: not outcome_count(vertex)))
    return sum(map(bool, map(outcome_count, read))), any(each.op.leaf for each in read)
