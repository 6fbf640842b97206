"""Whether a loss hides in the tails of shares that no search can move, as those of many types."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine.rare.pilot import SELDOM, WIDER, chances_by_rank
from sgalang.engine.rare.subject import Reader, Subject
from sgalang.symbolic import operations as ops
from sgalang.symbolic import special
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import Vertex, reachable

_LEAP = 10  # times the farthest of the ordinary worlds
_NEAR_AN_END = 1e-3


def hides_a_loss(subject: Subject, values: Sequence[Vertex], bits: int) -> bool:
    """The logit of each share is spread wider, as if it were normal, and the values are watched."""
    found = reachable(values, lambda vertex: vertex.sources & bits and subject.enters(vertex))
    shares = [each for each in found if each.op is ops.SHARE and each.sources & bits]
    if not shares:
        return False
    worlds, size = subject.pool, subject.size
    drawn = np.array(Tape(shares)(worlds))
    logits = special.logit(drawn.clip(_NEAR_AN_END, 1 - _NEAR_AN_END))
    steps = special.expit(logits + (WIDER - 1) * (logits - logits.mean(axis=1, keepdims=True)))
    wider = np.where(np.abs(drawn - 0.5) < 0.5 - _NEAR_AN_END, steps, drawn)
    reader = Reader(subject, values, shares)
    plain, wide = (
        reader({**worlds, **dict(zip(shares, x, strict=True))}, size) for x in (drawn, wider)
    )
    for ordinary, far in zip(plain, wide, strict=True):
        near, far = (
            np.sort(np.nan_to_num(np.abs(x - np.median(ordinary)))) for x in (ordinary, far)
        )
        variance = np.square(near[: int((1 - SELDOM) * size)]).mean()
        if far[-1] > _LEAP * near[-1] and np.square(far[::-1]) @ chances_by_rank(size) > variance:
            return True
    return False
