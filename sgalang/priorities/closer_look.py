"""The EVPPI of an input whose fine detail the other inputs' noise would hide from a regression.

Each world is evaluated twice more. With all else held still it shows the detail, and is a further
regressor. With the input held still it shows the noise, and is a control variate.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sgalang.engine import (
    REPLICATES,
    Job,
    Sample,
    UnitDraw,
    WorldFunction,
    dot,
    normalised,
    power_of_two_below,
)
from sgalang.priorities.signals import Signal
from sgalang.priorities.valuing import value_of_learning
from sgalang.priorities.wiggles import Wiggle
from sgalang.rounding import Reading
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of, leaves, reachable

_FEWEST = 64  # worlds in a replicate


class CloserLook:
    def __init__(self, job: Job, count: int, like: Sample, work: float) -> None:
        """The job's first `count` outputs are options. Each input may take so much `work`."""
        cost = 2 * (job.world_cost + like.units * job.function.unit_cost)
        affordable = max(power_of_two_below(work / cost / REPLICATES), _FEWEST)
        length = min(like.size // REPLICATES, affordable, job.most)
        job.prepare(length)
        size = min(length, job.block_size)
        self._places = [(r, at, size) for r in range(REPLICATES) for at in range(0, length, size)]
        self._blocks = [job.block(*place, like.units) for place in self._places]
        weights = normalised(np.concatenate([each.log_weights for each in self._blocks]))
        values = np.where(weights > 0, np.hstack([each.values for each in self._blocks]), 0)
        self._sample = Sample(values, weights, REPLICATES, like.method)
        self._job, self._options = job, job.outputs[:count]
        self._read, self._draw = set(reachable(self._options)), UnitDraw(0, 0, like.units, sets=1)
        self._plain = self._function(set())

    def worth(self, rows: Sequence[int], own: int, wiggle: Wiggle, worst: float | None) -> Reading:
        """Of learning the outputs in these `rows`, whose own draws have the bits `own`."""
        sample = self._sample
        options, signals = sample.values[: len(self._options)], sample.values[rows]
        if not np.isfinite(options).all():
            return 0.0, 0.0
        vertices = [self._job.outputs[at] for at in rows]
        with np.errstate(invalid="ignore"):
            alone, held = (e - e[0] for e in self._variants(rows, own, wiggle.anchor))
        detail = np.nan_to_num(alone[wiggle.leads], posinf=0, neginf=0)
        if bits_of(vertices) & ~own or any(each.whole for each in vertices):
            detail = Signal(signals, sample).means(detail)[1]  # lest it tell of other draws
        centring, held = 0.0, np.where(sample.weights > 0, held, 0)
        if worst is None and np.isfinite(held).all():
            options, centring = _controlled(options - options[0], held, sample)
        worth, error = value_of_learning(options, [*signals, *detail], sample, worst)
        return worth, math.hypot(error, centring)

    def _variants(self, rows: Sequence[int], own: int, anchor: Mapping[Vertex, Any]) -> Array:
        """The options with all but the input as in the `anchor`; and with only the input so."""
        job, signals = self._job, {self._job.outputs[at]: at for at in rows}
        read = bits_of(signals)
        fitted = (fit.log_weight.sources for fit in job.fits)
        tied = read | sum(bits for bits in fitted if bits & read)
        # One that reads other draws is put in whole, unless a sum has absorbed it.
        given = {each for each in signals if each.sources & ~own and each in self._read}
        moved = leaves(own & read | bits_of(signals.keys() - given))
        function, found = self._function(given) if given else self._plain, []
        for place, block in zip(self._places, self._blocks, strict=True):
            worlds, size = job.worlds(*place).leaves, place[-1]
            first = np.zeros(size, dtype=np.intp)
            still = {u: column[first] for u, column in anchor.items()}
            alone = still | {u: worlds[u] for u in moved}
            alone |= {each: block.values[signals[each]] for each in given}
            held = worlds | {u: column for u, column in still.items() if u.sources & tied}
            found.append(
                [
                    function(alone, size, self._draw, refine=False).full,
                    self._plain(held, size, self._draw, refine=False).full,
                ]
            )
        return np.concatenate(found, axis=-1)

    def _function(self, given: set[Vertex]) -> WorldFunction:
        job = self._job
        return WorldFunction(
            self._options, job.seed, tilt=job.tilts.units, quiet=True, is_given=given.__contains__
        )


def _controlled(leads: Array, controls: Array, sample: Sample) -> tuple[Array, float]:
    """Quieter leads, and the error of the means that their controls are centred on."""
    taken = np.zeros_like(leads)
    for at, (lead, control) in enumerate(zip(leads, controls, strict=True)):
        centred = control - sample.mean_of(control)[0]
        if 0 < (variance := dot(sample.weights, np.square(centred))) < math.inf:
            taken[at] = centred * dot(sample.weights, centred * lead) / variance
    return leads - taken, max(sample.mean_of(row)[1] for row in taken)
