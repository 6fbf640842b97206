"""Which studies estimate the same term, so that their rows can be counted together."""

from __future__ import annotations

from dataclasses import replace

from sgalang.causal.diagram import Diagram
from sgalang.causal.formula import Term, names
from sgalang.causal.recovery import despite_selection
from sgalang.causal.situation import Situation, Study

_SWITCH = ""  # a node that no file can name, which says which study a row is from


def pool(term: Term, situation: Situation) -> list[str]:
    """The term's own study first."""
    others = (s for s in situation.studies if s.has_rows and s.name != term.study.name)
    return [term.study.name, *(study.name for study in others if _agrees(term, study))]


def _agrees(term: Term, other: Study) -> bool:
    own = term.study
    if not (
        term.nodes <= other.measured
        and own.indicators_of(term.nodes) == other.indicators_of(term.nodes)
        and despite_selection(replace(term, study=other))
    ):
        return False
    # Two trials of one node may assign it with different chances.
    changed = own.randomized | other.randomized
    if own.population != other.population:
        changed |= own.differs | other.differs
    nodes = [_SWITCH, *own.diagram.parents, *other.diagram.parents]
    switches = [(_SWITCH, node) for node in changed.intersection(nodes)]
    both = Diagram.of(
        nodes,
        own.diagram.arrows + other.diagram.arrows + switches,
        own.diagram.confounded + other.diagram.confounded,
    )
    return both.separated(term.subjects, {_SWITCH}, names(term.given))
