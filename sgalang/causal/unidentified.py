"""The answer where there is no formula: why, what would mend it, and bounds."""

from __future__ import annotations

import math
from dataclasses import replace

from sgalang.causal.bounds import BlockProgramme, programme_for
from sgalang.causal.estimate import Estimator
from sgalang.causal.results import Resolution, ValueLine
from sgalang.causal.rows import NoEstimate
from sgalang.causal.table import cells_of, tabulated
from sgalang.model.quantity import Quantity

MAX_BOUNDED_CELLS = 32


def rules_out_a_point(quantity: Quantity, estimator: Estimator) -> bool:
    """Whether two models fit the rows and disagree. Raises NoEstimate."""
    programme, cells = _prepared(quantity, estimator)
    return any(map(programme.rules_out_a_point, cells))


def _prepared(
    quantity: Quantity, estimator: Estimator
) -> tuple[BlockProgramme, list[dict[str, float]]]:
    cells = cells_of(quantity, estimator)
    if len(cells) > MAX_BOUNDED_CELLS:
        raise NoEstimate(f"the table would have over {MAX_BOUNDED_CELLS} lines")
    return programme_for(quantity, estimator, cells[-1]), cells


def bounded(answer: Resolution, quantity: Quantity, estimator: Estimator) -> Resolution:
    """Raises NoEstimate."""
    programme, assignments = _prepared(quantity, estimator)
    found = [(programme.exact(values), programme.widened(values)) for values in assignments]
    cells = [
        ValueLine(
            values={node: estimator.notation.value(node, at) for node, at in values.items()},
            bounds=_listed(exact),
            bounds_interval=_listed(widened),
            sharp=programme.sharp if exact else None,
        )
        for values, (exact, widened) in zip(assignments, found, strict=True)
    ]
    exact, widened = found[0]
    nodes = ", ".join(estimator.situation.diagram.ordered(programme.factors.kept))
    misfit = f"no model with these arrows among {nodes} gives the shares in the rows"
    warnings = []
    if not widened:
        warnings.append(
            f"The data contradict the diagram: {misfit}, even allowing for sampling error. Look "
            "for a missing arrow, a node that `differs`, or an arrow wrongly marked `increasing`."
        )
    elif not exact:
        warnings.append(
            f"Taken exactly, the data contradict the diagram: {misfit}. Sampling error could "
            "explain that, so only the bounds that allow for it are given."
        )
    notes = []
    if exact and not _listed(exact):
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
