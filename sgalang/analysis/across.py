"""What a summary over worlds passes on to a value that reads it: its error, and its faults."""

from __future__ import annotations

import math
from dataclasses import replace

from sgalang.analysis.estimate import Estimate, estimate
from sgalang.engine import Posterior
from sgalang.symbolic import build
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.summaries import summaries_in
from sgalang.symbolic.vertex import Vertex

_STEP = 2  # errors, by which a summary is moved each way: a claim then shows that it is near


def with_summaries(posterior: Posterior, value: Vertex, found: Estimate) -> Estimate:
    for summary in summaries_in([value]):
        (number, error), kind = posterior.summary(summary), summary.data[0]
        inner = estimate(posterior, summary.args[0]) if error != 0 else Estimate(mean=number, sd=0)
        if kind != "percentile" and (inner.mean is None or (kind == "sd" and inner.sd is None)):
            why = f"it reads a `{kind}` that does not exist: {inner.null_because}"
            return Estimate(converged=inner.converged, caution=inner.caution, null_because=why)
        if kind != "percentile" and not inner.converged:
            found = replace(found, converged=False, caution=inner.caution)
        if error and found.mean is not None:
            moved = (build.const(number + side * _STEP * error) for side in (-1, 1))
            low, high = (posterior.mean(substitute(value, {summary: each})) for each in moved)
            # Errors from one posterior's draws may go together, so they are added as they are.
            carried = abs(high - low) / (2 * _STEP)
            if math.isfinite(carried):
                found = replace(found, error=(found.error or 0) + carried, method=inner.method)
    return found
