"""Why a quantity is not identified, and what one change would mend that."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from sgalang.causal.derivation import Derivation, Lacking
from sgalang.causal.diagram import Diagram, Nodes
from sgalang.causal.factors import Obstacle
from sgalang.causal.search import find, self_censored
from sgalang.causal.situation import Situation, Study
from sgalang.model.quantity import Quantity, nodes_of, outcomes_of, set_in

MAX_TRIES = 60
_OBSTACLES = {
    "differs": "{} may work differently",
    "randomized": "the study randomized {}",
    "unmeasured": "there is no measure of {}",
    "confounded": "there is unmeasured confounding among {}",
    "incomplete": "cases are missing or were selected in a way that depends on {}",
}

Changes = Iterator[tuple[str, Situation]]


def reason(quantity: Quantity, failed: Derivation) -> str:
    failure = failed.failure
    if censored := self_censored(quantity, failed.factors.situation):
        return f"Whether {censored[0]} goes missing depends on its own value."
    if isinstance(failure, Lacking):
        details = "; ".join(map(_in_words, failure.obstacles)) or "all of them are left out"
        return f"No data show the mechanism of {_listed(failure.district)}: {details}."
    assert failure
    return f"It needs {_listed(failure.nodes)} in two worlds for one unit, which no study can show."


def blame(quantity: Quantity, failed: Derivation) -> list[str]:
    """The arrows and differences without any one of which it would be identified.

    If no single one is enough, all the confounding and differences that stand in the way.
    """
    situation, nodes = failed.factors.situation, _troubled(failed)
    nodes |= failed.factors.reaching(situation.diagram.nodes - failed.factors.kept, nodes)
    suspects = list(_suspects(quantity, situation, nodes))
    hidden = tuple(f"{node} ->" for node in nodes & situation.latent)
    in_the_way = [text for text, _ in suspects if " -> " not in text or text.startswith(hidden)]
    return _mending(quantity, iter(suspects)) or in_the_way


def mends(quantity: Quantity, situation: Situation) -> list[str]:
    """Each is enough alone."""
    near = situation.diagram.ancestors(nodes_of(quantity))
    found = _mending(quantity, _measurements(situation, near))
    place, diagram = situation.population, situation.diagram
    seen = diagram.nodes - situation.latent

    def with_study(randomized: Nodes) -> Situation:
        study = Study("", place, diagram, seen, randomized)
        return replace(situation, studies=(*situation.studies, study))

    survey = _mending(
        quantity, iter([(f"a complete survey in `{place}`", with_study(frozenset()))])
    )
    singles = (
        frozenset([node]) for node in reversed(diagram.ordered(near & seen - outcomes_of(quantity)))
    )
    trials = (
        (f"an experiment on {_listed(nodes)} in `{place}`", with_study(nodes))
        for nodes in dict.fromkeys([set_in(quantity), *singles])
        if nodes
    )
    rising = replace(situation, diagram=replace(diagram, increasing=frozenset(diagram.arrows)))
    monotone = iter([("assuming that the arrows to the outcome are `increasing`", rising)])
    return found + (survey or _mending(quantity, trials)) + _mending(quantity, monotone)


def _mending(quantity: Quantity, changes: Changes) -> list[str]:
    return [
        text for text, changed in islice(changes, MAX_TRIES) if not find(quantity, changed).failure
    ]


def _troubled(failed: Derivation) -> Nodes:
    failure, studies = failed.failure, failed.factors.situation.studies
    assert failure
    if not isinstance(failure, Lacking):
        return failure.nodes
    nodes = failure.district.union(*(o.nodes for o in failure.obstacles if o.kind != "unmeasured"))
    return nodes.union(*(study.indicators_of(nodes) for study in studies))


def _suspects(quantity: Quantity, situation: Situation, nodes: Nodes) -> Changes:
    diagram = situation.diagram
    for node in diagram.ordered(nodes & diagram.nodes):
        if any(node in study.differs for study in situation.studies):
            alike = tuple(replace(s, differs=s.differs - {node}) for s in situation.studies)
            yield f"differs {node}", replace(situation, studies=alike)
    for link in diagram.confounded:
        if nodes.issuperset(link):
            yield " <-> ".join(link), situation.without(confounded={link})

    def has_effect(within: Diagram) -> bool:
        return not set_in(quantity).isdisjoint(within.ancestors(outcomes_of(quantity)))

    for arrow in diagram.arrows:
        # That an effect would be known if there were none is no news.
        if arrow[1] in nodes and has_effect(diagram.without([arrow])) == has_effect(diagram):
            yield " -> ".join(arrow), situation.without(arrows={arrow})


def _measurements(situation: Situation, near: Nodes) -> Changes:
    for index, study in enumerate(situation.studies):
        for node in reversed(
            situation.diagram.ordered(near & study.natural.nodes - study.measured)
        ):
            studies = list(situation.studies)
            studies[index] = replace(study, measured=study.measured | {node})
            yield f"measuring {node} in `{study.name}`", replace(situation, studies=tuple(studies))


def _in_words(obstacle: Obstacle) -> str:
    return f"in `{obstacle.study.name}`, " + _OBSTACLES[obstacle.kind].format(
        _listed(obstacle.nodes)
    )


def _listed(nodes: Nodes) -> str:
    return ", ".join(sorted(nodes))
