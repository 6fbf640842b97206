"""How to estimate an effect by adjustment or by an instrument, given how the rows were gathered."""

from __future__ import annotations

import numpy as np

from sgalang.causal.adjustment import Adjustment, Flaw
from sgalang.causal.diagram import Nodes
from sgalang.causal.from_model import Knowledge, visible
from sgalang.causal.search import find
from sgalang.causal.situation import Study
from sgalang.model.quantity import Variable, probability
from sgalang.records import record


@record()
class Weighting:
    """The covariates whose strata must count as in the whole population, and not as in the rows."""

    nodes: list[str]
    known: bool  # whether the file's data give their distribution there


@record()
class MarkedSet:
    """The verdict on adjusting for the nodes marked `adjusted`."""

    nodes: list[str]
    valid: bool
    flaw: Flaw | None = None
    at_fault: list[str] | None = None
    weighting: Weighting | None = None


@record()
class Instrument:
    node: str
    given: list[str]


@record()
class Effect:
    cause: str
    effect: str
    data: str | None  # whose selected or incomplete rows this is about, if any
    selected: list[str]
    missing: list[str]
    whole_rows_only: bool  # other rows are selected or incomplete, and this does not hold there
    adjustment_sets: list[list[str]]  # none if no adjustment will do; one empty if none is needed
    weightings: list[Weighting | None]  # one for each set
    more_adjustment_sets: bool
    instruments: list[Instrument]  # a node stands once for each minimal set of conditions
    more_instruments: bool
    marked: MarkedSet | None


def advice_on(knowledge: Knowledge, causes: Nodes, effects: Nodes) -> list[Effect]:
    """For each study with selected or incomplete rows; then for whole rows, unless none has any."""
    situation, target = knowledge.situation(), knowledge.target
    showing = [study for study in situation.studies if _shows(study, target.name, causes, effects)]
    studies = [study for study in showing if _is_partial(study)]
    if len(studies) < len(showing) or not studies:
        studies.append(Study(target.name, target.name, situation.diagram, visible(target)))
    return [_advice(knowledge, study, causes, effects) for study in studies]


def _is_partial(study: Study) -> bool:
    return bool(study.selected or study.indicators)


def _shows(study: Study, population: str, causes: Nodes, effects: Nodes) -> bool:
    """Whether it measures both, and leaves alone all that acts on the effects but by the causes."""
    if study.population != population or not causes | effects <= study.measured:
        return False
    acting = study.natural.ancestors(effects, study.natural.nodes - causes)
    return study.randomized.isdisjoint(acting)


def _advice(knowledge: Knowledge, study: Study, causes: Nodes, effects: Nodes) -> Effect:
    situation, ordered = knowledge.situation(), study.natural.ordered
    usable = study.measured - {*study.indicators.values()} - _held_still(knowledge, study, effects)
    adjustment = Adjustment(study, causes, effects, usable)

    def weighting(nodes: Nodes) -> Weighting | None:
        if not (weighted := ordered(adjustment.weighted_by(nodes))):
            return None
        shares = probability(*((Variable(node), None) for node in weighted))
        return Weighting(weighted, not find(shares, situation).failure)

    def judged(nodes: Nodes) -> MarkedSet:
        if flaw := adjustment.flaw(nodes):
            return MarkedSet(ordered(nodes), False, flaw[0], ordered(flaw[1]))
        return MarkedSet(ordered(nodes), True, weighting=weighting(nodes))

    marked = frozenset(name for name, node in knowledge.target.nodes.items() if node.adjusted)
    (sets, more), instruments = adjustment.sets(), list(adjustment.instruments())
    return Effect(
        ", ".join(ordered(causes)),
        ", ".join(ordered(effects)),
        study.name if study.name in knowledge.model.datasets and _is_partial(study) else None,
        ordered(study.selected),
        ordered(study.indicators),
        not _is_partial(study) and any(map(_is_partial, situation.studies)),
        [ordered(nodes) for nodes in sets],
        [weighting(nodes) for nodes in sets],
        more,
        [Instrument(node, ordered(given)) for node, each, _ in instruments for given in each],
        any(more for _, _, more in instruments),
        judged(marked) if marked else None,
    )


def _held_still(knowledge: Knowledge, study: Study, effects: Nodes) -> Nodes:
    """The selected nodes that have one value in the rows, and so cannot be adjusted for.

    Without rows, one that is no cause of the effects is taken to be a mere mark of being picked.
    """
    if not study.has_rows:
        return study.selected - study.diagram.ancestors(effects)
    columns = knowledge.model.datasets[study.name].columns
    return frozenset(node for node in study.selected if len(np.unique(columns[node])) < 2)
