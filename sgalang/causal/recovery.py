"""Rewrites a formula in what can be seen when values go missing or cases were selected."""

from __future__ import annotations

from sgalang.causal.diagram import Nodes
from sgalang.causal.formula import (
    Factor,
    Product,
    Slots,
    Sum,
    Term,
    fixed,
    names,
    of,
    slots,
    summed,
)
from sgalang.causal.situation import Study


def recovered(product: Product) -> Product | None:
    lost = []

    def change(factor: Factor) -> Product:
        if isinstance(factor, Sum):
            return summed(factor.over, factor.body.mapped(change))
        found = _recovered(factor) if isinstance(factor, Term) else of(factor)
        if found is None or not all(map(despite_selection, found.terms())):
            lost.append(factor)
        return found or of(factor)

    result = product.mapped(change)
    return None if lost else result


def despite_selection(term: Term) -> bool:
    return term.study.diagram.separated(term.subjects, term.study.selected, names(term.given))


def _recovered(term: Term) -> Product | None:
    study, outcomes, given = term.study, term.subjects, names(term.given)
    if slots(study.indicators_of(term.nodes), 0.0) <= term.given:
        return of(term)
    if term.nodes & set(study.indicators.values()):
        return None
    values = fixed(term.outcomes | term.given)
    found = _by_deletion(study, outcomes, given)
    if found is not None:
        return found.at(values)
    for extra in _helpers(study, term.nodes):
        # Failing that, the joint of all but the interventions is recovered, and then divided.
        context = frozenset(n for n in given if n in study.randomized)
        for kept in dict.fromkeys([given, context]):
            rest = (term.nodes | extra) - kept
            joint = _by_deletion(study, rest, kept) or _by_weighting(study, rest, kept)
            if joint is not None:
                margin = summed(extra | outcomes, joint) if kept != given else Product()
                return (summed(extra, joint) / margin).at(values)
    return None


def _helpers(study: Study, nodes: Nodes) -> list[Nodes]:
    """Growing sets of further nodes, which may explain why values go missing."""
    usable = study.measured - study.randomized - set(study.indicators.values())
    found: list[Nodes] = [frozenset()]
    while True:
        indicators = study.indicators_of(nodes | found[-1])
        causes = study.diagram.ancestors(indicators | nodes) & usable
        wider = found[-1] | (study.diagram.connected(indicators, causes) & causes) - nodes
        if wider == found[-1]:
            return found
        found.append(wider)


def _among_complete(study: Study, outcome: Slots, given: Nodes, present: Nodes) -> Term | None:
    """P(outcome | given), from the rows that have all the values that it needs.

    The indicators `present` are among the conditions, at 0.
    """
    subject = names(outcome)
    needed = study.diagram.connected(subject, given | present) & (given | present)
    indicators = study.indicators_of(subject | needed)
    if not study.diagram.separated(subject, indicators, needed):
        return None
    return Term(study, outcome, slots(needed - present) | slots(indicators | needed & present, 0.0))


def _by_deletion(study: Study, outcomes: Nodes, given: Nodes) -> Product | None:
    """Ordered deletion: a chain rule in which each link drops only the rows that it may."""
    rest, terms = study.diagram.ordered(outcomes), []
    while rest:
        for node in reversed(rest):
            others = given.union(rest) - {node}
            if term := _among_complete(study, slots([node]), others, frozenset()):
                break
        else:
            return None
        terms.append(term)
        rest.remove(node)
    return of(*terms)


def _by_weighting(study: Study, outcomes: Nodes, given: Nodes) -> Product | None:
    """The complete rows, each over its chance of being complete."""
    if study.indicators_of(given):
        return None
    order = study.diagram.ordered(study.indicators_of(outcomes))
    chances = []
    for index, indicator in enumerate(order):
        earlier = frozenset(order[:index])
        chance = _among_complete(study, slots([indicator], 0.0), outcomes | given, earlier)
        if chance is None:
            return None
        chances.append(chance)
    return of(Term(study, slots(outcomes) | slots(order, 0.0), slots(given))) / of(*chances)
