"""Blocks of worlds, gathered into one sample as they come."""

from __future__ import annotations

import math

import numpy as np

from sgalang.engine.job import Block, Job
from sgalang.engine.particles import no_world_left
from sgalang.engine.sample import Sample, dot, normalised
from sgalang.engine.sobol import REPLICATES
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import bits_of


class Gathering:
    """Each block is let go once it is copied, as fresh memory costs more than the arithmetic."""

    def __init__(self, job: Job, watched: int, units: int) -> None:
        self._job, self._watched, self._units = job, watched, units
        self._tables: dict[str, Array] = {}  # by row, replicate and place

    def add(self, block: Block, replicates: slice, places: slice, count: int) -> None:
        """`count` is how many worlds each replicate is to have."""
        drift = None if block.drift is None else block.drift[: self._watched]
        parts = {**vars(block), "log_weights": block.log_weights[None], "drift": drift}
        for name, rows in ((name, rows) for name, rows in parts.items() if rows is not None):
            table = earlier = self._tables.get(name, np.empty((len(rows), REPLICATES, 0)))
            if earlier.shape[2] < count:
                table = self._tables[name] = np.empty((len(rows), REPLICATES, count))
                table[..., : earlier.shape[2]] = earlier
            own = table[:, replicates, places]
            own[:] = rows.reshape(own.shape)

    def sample(self) -> Sample:
        job, size = self._job, self._tables["log_weights"].size
        rows = {name: table.reshape(len(table), size) for name, table in self._tables.items()}
        weights, controls = normalised(rows["log_weights"][0]), rows.get("controls")
        if not weights.any():
            raise no_world_left()
        if equal := weights.min() == weights.max():  # each of hundreds of sites keeps its sample
            weights = np.broadcast_to(weights[0], size)
        errors = drifts = None
        if self._units:
            errors, drifts = _unit_errors(rows["drift"], weights, len(job.outputs))
        is_sharpened = equal and controls is not None and size >= 12 * len(controls)
        return Sample(
            rows["values"],
            weights,
            REPLICATES,
            job.method,
            self._units,
            errors,
            drifts,
            outputs=job.outputs,
            weighted=bits_of(fit.log_weight for fit in job.fits),
            controls=controls if is_sharpened else None,
        )


@np.errstate(over="ignore")
def _unit_errors(drift: Array, weights: Array, outputs: int) -> Array:
    """Halving the units moves a mean by at least as much as is left of their bias."""
    errors = np.zeros((2, outputs))
    for at, row in enumerate(np.nan_to_num(drift, posinf=0, neginf=0)):
        errors[:, at] = abs(dot(weights, row)), math.sqrt(dot(weights, np.square(row)))
    return errors
