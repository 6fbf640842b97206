"""The answer where there is no formula: why, what would mend it, and bounds."""

from __future__ import annotations

import math
from dataclasses import replace

from sgalang.graph.bounds import Bounds, bound
from sgalang.graph.estimate import Estimator
from sgalang.graph.quantity import Quantity
from sgalang.graph.results import Answer, Cell
from sgalang.graph.rows import NoEstimate
from sgalang.graph.table import cells_of, tabulated

MAX_BOUNDED_CELLS = 32


def all_bounds(quantity: Quantity, estimator: Estimator) -> list[tuple[dict[str, float], Bounds]]:
    cells = cells_of(quantity, estimator)
    if len(cells) > MAX_BOUNDED_CELLS:
        raise NoEstimate(f"the table would have over {MAX_BOUNDED_CELLS} lines")
    return [(values, bound(quantity, estimator, values)) for values in cells]


def bounded(answer: Answer, quantity: Quantity, estimator: Estimator) -> Answer:
    """Raises NoEstimate."""
    found = all_bounds(quantity, estimator)
    cells = [
        Cell(
            values={node: estimator.notation.value(node, at) for node, at in values.items()},
            bounds=_listed(bounds.exact),
            bounds_interval=_listed(bounds.widened),
            sharp=bounds.sharp if bounds.exact else None,
        )
        for values, bounds in found
    ]
    worst = min((bounds for _, bounds in found), key=lambda b: (bool(b.widened), bool(b.exact)))
    nodes = ", ".join(estimator.situation.diagram.ordered(worst.nodes))
    misfit = f"no model with these arrows among {nodes} gives the shares in the rows"
    warnings = []
    if not worst.widened:
        warnings.append(
            f"The data contradict the diagram: {misfit}, even allowing for sampling error. Look "
            "for a missing arrow, a node that `differs`, or an arrow wrongly marked `increasing`."
        )
    elif not worst.exact:
        warnings.append(
            f"Taken exactly, the data contradict the diagram: {misfit}. Sampling error could "
            "explain that, so only the bounds that allow for it are given."
        )
    notes = []
    if worst.exact and not _listed(worst.exact):
        notes.append("No bounds: the data allow values without limit.")
    answer = replace(answer, method="linear programme", warnings=warnings, notes=notes)
    return tabulated(answer, cells, single=len(cells) == 1)


def _listed(ends: tuple[float, float] | None) -> list[float] | None:
    # The solver's last digits are noise, which could put the ends of a point out of order.
    return (
        sorted(round(end, 12) + 0.0 for end in ends)
        if ends and math.isfinite(ends[1] - ends[0])
        else None
    )
