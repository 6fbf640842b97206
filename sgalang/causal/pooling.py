"""Which studies estimate the same term, so that their rows can be counted together."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

from sgalang.causal.diagram import Diagram
from sgalang.causal.formula import Product, Term, names, of, slots, summed
from sgalang.causal.recovery import despite_selection
from sgalang.causal.separation import minimal_separators
from sgalang.causal.situation import Situation, Study

_MOST_STRATA = 20  # sets of nodes that are tried
_SWITCH = ""  # a node that no file can name, which says which study a row is from


def pool(term: Term, situation: Situation) -> list[str]:
    """The term's own study first."""
    others = (s for s in situation.studies if s.has_rows and s.name != term.study.name)
    return [term.study.name, *(study.name for study in others if _agrees(term, study))]


def unselected(term: Term, situation: Situation) -> Product:
    """With help from other studies, where its own study's selection spoils it.

    It is taken whole from one, or else within strata of what explains the selection, which
    another study weighs (Bareinboim, Tian and Pearl, 2014).
    """
    study, given = term.study, names(term.given)
    if despite_selection(term):
        return of(term)
    for other in (each for each in situation.studies if _agrees(term, each)):
        return of(replace(term, study=other))
    for other in (each for each in situation.studies if each is not study):
        shared = (study.measured & other.measured) - term.subjects - study.selected
        found = minimal_separators(
            study.diagram, term.subjects, study.selected, shared | given, given
        )
        for strata in (each - given for each in islice(found, _MOST_STRATA)):
            weights = Term(study, slots(strata), term.given)
            within = replace(term, given=term.given | slots(strata))
            if despite_selection(within) and _agrees(weights, other):
                return summed(strata, of(within, replace(weights, study=other)))
    return of(term)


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
