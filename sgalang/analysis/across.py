"""What a summary over worlds passes on to a value that reads it: its error, and its faults."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from sgalang.analysis.estimate import Estimate, estimate
from sgalang.engine import Posterior
from sgalang.symbolic import build
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.summaries import reads_summary, summaries_in, summarised
from sgalang.symbolic.vertex import Vertex

_STEP = 2  # errors, by which a summary is moved each way: a claim then shows that it is near
_AT_ONCE = 256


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
            low, high = map(posterior.mean, _moved(posterior, value, summary))
            # Errors from one posterior's draws may go together, so they are added as they are.
            carried = abs(high - low) / (2 * _STEP)
            if math.isfinite(carried):
                found = replace(found, error=(found.error or 0) + carried, method=inner.method)
    return found


def _moved(posterior: Posterior, value: Vertex, summary: Vertex) -> list[Vertex]:
    number, error = posterior.summary(summary)
    ends = (build.const(number + side * _STEP * error) for side in (-1, 1))
    return [substitute(value, {summary: each}) for each in ends]


def along_a_line(posterior: Posterior, values: Sequence[Vertex]) -> dict[Vertex, Estimate]:
    """Of points that read summaries. Alone, each would work out a whole recurrence again."""
    found = {}
    for part in (values[start : start + _AT_ONCE] for start in range(0, len(values), _AT_ONCE)):
        with posterior.sharing([each for each in summarised(part) if not reads_summary(each)]):
            moved = (
                each
                for value in part
                for summary in summaries_in([value])
                if posterior.summary(summary)[1] > 0
                for each in _moved(posterior, value, summary)
            )
            asked = posterior.resolved([*part, *moved])
            with posterior.sharing([each for each in asked if not each.constant]):
                for value in part:
                    own = with_summaries(posterior, value, estimate(posterior, value))
                    found[value] = replace(own, sample=None)
    return found
