"""The chance that some assumptions hold and others fail."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sgalang.symbolic import build
from sgalang.symbolic.vertex import Vertex, rank

if TYPE_CHECKING:
    from sgalang.engine.posterior import Posterior

_FEWEST_HITS = 25  # for their share of a sample to stand for a chance


def chance_of(posterior: Posterior, known: Sequence[tuple[Vertex, bool]]) -> float:
    """Where it is not exact, one sample of the assumptions serves all but the rarest cases."""
    claim = build.mul(build.ONE, *(v if holds else build.negation(v) for v, holds in known))
    if (exact := posterior.exact_mean(claim)) is not None:
        return exact
    bits, stated = posterior.reach([claim]), posterior.model.structural_inputs
    tied = (e.value for e in stated if e.kind == "assumption" and e.value.sources & bits)
    every = sorted({*tied, *dict(known)}, key=rank)
    sample = posterior.states(every)
    rows = [sample.values[every.index(value)] == holds for value, holds in known]
    share = sample.share(np.logical_and.reduce(rows))
    is_seen = min(share, 1 - share) * sample.effective_size >= _FEWEST_HITS
    is_enough = sample.listed or is_seen or posterior.is_costly([claim])
    return share if is_enough and not sample.failure else posterior.mean(claim)
