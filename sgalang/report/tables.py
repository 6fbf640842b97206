"""A result as tables for other programs."""

from __future__ import annotations

from typing import Any

from sgalang.analysis.quantiles import LEVELS
from sgalang.data.export import csv_bytes
from sgalang.diagnostics import error
from sgalang.result import Result

_COLUMNS = (
    *("query", "label", "population", "kind", "unit", "mean", "sd", "error"),
    *(f"p{level * 100:g}" for level in LEVELS),
    *("lower_bound", "upper_bound", "infinite", "undefined", "converged", "note"),
)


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
