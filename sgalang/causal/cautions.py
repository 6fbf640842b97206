"""What a reader must be told before trusting an estimate."""

from __future__ import annotations

import numpy as np

from sgalang.causal.formula import Formula, terms_of
from sgalang.causal.notation import Notation
from sgalang.causal.rows import Overlap, Rows

POOR_OVERLAP = 0.1  # of the cases
FEW_CASES = 20


def about_overlap(overlaps: list[Overlap], notation: Notation) -> list[str]:
    poor = [
        overlap
        for overlap in overlaps
        if overlap.effective < max(POOR_OVERLAP * overlap.cases, min(FEW_CASES, overlap.cases / 2))
    ]
    worst = min(poor or overlaps, key=lambda overlap: overlap.effective, default=None)
    if worst and poor:
        return [
            f"Poor overlap: once weighted, the {worst.cases:,.0f} cases that it needs from "
            f"`{worst.term.study.name}` have an effective sample size of {worst.effective:,.1f}. "
            "The estimate rests on very few of them, and its interval may be too narrow."
        ]
    if worst and worst.effective < FEW_CASES:
        return [
            f"Few cases: {notation.term(worst.term)} has an effective sample size of "
            f"{worst.effective:.1f}, so the interval is rough."
        ]
    return []


def about_empty_cells(formula: Formula, rows: Rows) -> list[str]:
    """For nodes with empty cells but no `missing:` node to say why."""
    gaps = {
        (term.study.name, node): rows.counts
        @ (rows.of_study[term.study.name] & np.isnan(rows.columns[node]))
        for term in terms_of(formula)
        for node in sorted(term.nodes - term.study.indicators.keys())
    }
    return [
        f"{count:,.0f} cases of `{study}` have no {node}, and are left out where it is needed. "
        "That is right if they are missing by chance alone; if not, declare "
        f"`node R {{ missing: {node} }}` and its causes."
        for (study, node), count in gaps.items()
        if count
    ]
