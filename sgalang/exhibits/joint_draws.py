"""Joint draws of the inputs and queries, for other programs."""

from __future__ import annotations

import math

from sgalang.analysis.queries import subject_of
from sgalang.data.export import csv_bytes
from sgalang.diagnostics import error
from sgalang.engine import Posterior, generator, resampled
from sgalang.symbolic.vertex import Vertex

DRAWS = 10_000


def draws_csv(posterior: Posterior) -> bytes:
    """Equally likely worlds in random order, so that no reader has to know of weights."""
    model = posterior.model
    inputs = {
        name: each.value
        for name, each in model.inputs.items()
        if each.kind not in ("shares", "series")
        and not (each.value.constant or (each.is_member and each.kind == "derived"))
    }
    outputs: dict[str, Vertex] = {}
    for name, query in model.queries.items():
        subject, value = subject_of(posterior, query)
        if subject is posterior and not query.ends:  # the others weight the worlds in their own way
            outputs[name] = value
    for name, decision in model.decisions.items():
        outputs |= {f"{name}.{option}": value for option, value in decision.options.items()}
    if not inputs and not outputs:
        raise error("this file has nothing to draw", hint="add a `query`, or leave out `--draws`")

    watched = list(outputs.values())
    sample = posterior.sample(watched, list(inputs.values()), [True] * len(watched), "draws")
    count = DRAWS if sample.listed else min(DRAWS, round(sample.effective_size))
    picked = resampled(sample.weights, count, generator(posterior.settings.seed, "draws"))
    columns = []
    for name, row in zip([*outputs, *inputs], sample.values[:, picked].tolist(), strict=True):
        labels = model.inputs[name].alternatives if name in inputs else ()
        columns.append([labels[int(x)] for x in row] if labels else list(map(_cell, row)))
    return csv_bytes([*outputs, *inputs], zip(*columns, strict=True))


def _cell(value: float) -> float | None:
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
