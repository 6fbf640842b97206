"""A result as tables for other programs."""

from __future__ import annotations

import math
from typing import Any

from sgalang.analysis.estimate import LEVELS
from sgalang.analysis.queries import subject_of
from sgalang.data.export import csv_bytes
from sgalang.diagnostics import error
from sgalang.engine.sample import resampled
from sgalang.engine.sobol import generator
from sgalang.result import Result
from sgalang.symbolic.vertex import Vertex

DRAWS = 10_000
_COLUMNS = (
    *("query", "label", "population", "kind", "unit", "mean", "sd", "error"),
    *(f"p{level * 100:g}" for level in LEVELS),
    *("lower_bound", "upper_bound", "infinite", "undefined", "converged", "note"),
)


def draws_csv(result: Result) -> bytes:
    """Equally likely worlds in random order, so that no reader has to know of weights."""
    posterior = result.posterior
    model = posterior.model
    inputs = {
        name: each.value
        for name, each in model.inputs.items()
        if each.kind != "shares" and not each.value.constant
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


def summary_csv(result: Result) -> bytes:
    return csv_bytes(_COLUMNS, _summary_rows(result))


def summary_frame(result: Result) -> Any:
    try:
        import pandas
    except ImportError:
        raise error("a frame needs pandas", hint="run `pip install pandas`") from None
    frame = pandas.DataFrame(_summary_rows(result), columns=_COLUMNS).set_index("query")
    figures = _COLUMNS[_COLUMNS.index("mean") : _COLUMNS.index("converged")]
    return frame.astype(dict.fromkeys(figures, float))


def _summary_rows(result: Result) -> list[list[object]]:
    return [
        [
            *(name, each.label, each.population, each.kind, each.unit),
            *(each.mean, each.sd, each.error, *each.quantiles.values()),
            *(each.bounds or (None, None)),
            *(each.infinite, each.undefined, each.converged, each.null_because or each.caution),
        ]
        for name, each in result.queries.items()
    ]


def _cell(value: float) -> float | None:
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
