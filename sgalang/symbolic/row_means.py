"""The exact mean over a large table, of what only its rows move."""

from __future__ import annotations

import numpy as np

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.row_draws import RowValues
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import Vertex, make, reachable


def mean_over_rows(value: Vertex, over: int) -> Vertex | None:
    """Nothing if `value` reads anything but one row of one table."""
    if not value.unit or value.sources.bit_count() > 2:
        return None
    pick = next((each for each in reachable([value]) if each.op is ops.ROW_PICK), None)
    if pick is None or value.sources != pick.sources or pick.sources & over != pick.args[0].sources:
        return None
    rows = {pick: np.arange(len(pick.data.cases), dtype=float)}
    with np.errstate(all="ignore"):
        means = pick.data.means(Tape([value], rows)(rows)[0])
    if not np.isfinite(means).all():
        return None
    if len(means) == 1:
        return build.const(float(means[0]))
    return make(ops.REPLICATE, (pick.args[1],), RowValues(f"mean {value.key}", means))
