"""Decides whether a quantity is identified, and finds few nodes from which it is."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations, islice
from typing import Literal

from sgalang.causal.derivation import Derivation
from sgalang.causal.diagram import Nodes
from sgalang.causal.expansion import expanded
from sgalang.causal.factors import Factors
from sgalang.causal.identities import attributions, difference
from sgalang.causal.situation import Situation, Study
from sgalang.model.quantity import (
    Average,
    Quantity,
    Variable,
    nodes_of,
    outcomes_of,
    set_in,
)
from sgalang.model.trees import Apply, leaves, replaced

Verdict = Literal["identified", "not identified", "undecided"]
MAX_SUBSETS = 256
_MANY = 16


def derive(quantity: Quantity, situation: Situation, extra: Nodes | None = None) -> Derivation:
    """From the question's own nodes and `extra`, which by default is all that could help."""
    extra = optional_nodes(quantity, situation) if extra is None else extra
    return Derivation(quantity, Factors(situation, nodes_of(quantity) | extra))


def optional_nodes(quantity: Quantity, situation: Situation) -> Nodes:
    asked = nodes_of(quantity)
    diagrams = {situation.diagram, *(study.natural for study in situation.studies)}
    causes = frozenset().union(*(d.ancestors(asked & d.nodes) for d in diagrams))
    return (causes & situation.measured) - asked


def find(quantity: Quantity, situation: Situation) -> Derivation:
    """A derivation that succeeds, or else the failed one from all the nodes."""
    first = derive(quantity, situation)
    if not first.failure or derive(quantity, situation.idealised()).failure:
        return first
    others = (derive(quantity, situation, extra) for extra in _subsets(quantity, situation))
    return next((other for other in others if not other.failure), first)


def decide(quantity: Quantity, situation: Situation) -> Verdict:
    if not find(quantity, situation).failure:
        return "identified"
    # What cannot be known in a special case cannot be known. An absent arrow is an increasing one.
    special = situation.without(situation.diagram.increasing)
    if _is_standard(quantity) and (
        derive(quantity, special.idealised()).failure or self_censored(quantity, special)
    ):
        return "not identified"
    return "undecided"


def shortest(quantity: Quantity, situation: Situation) -> Derivation:
    """A derivation that can spare no node, from the data with rows if they will do."""
    with_rows = tuple(study for study in situation.studies if study.has_rows)
    best = find(quantity, replace(situation, studies=with_rows or situation.studies))
    if best.failure and 0 < len(with_rows) < len(situation.studies):
        best = find(quantity, situation)
    if best.failure:
        return best
    situation, asked = best.factors.situation, nodes_of(quantity)
    if len(best.factors.kept - asked) > _MANY:
        # In a large diagram the treatment's own surroundings are few, and usually enough.
        around = situation.diagram.district(set_in(quantity))
        around |= situation.diagram.parents_of(around)
        local = derive(quantity, situation, best.factors.kept & around)
        best = best if local.failure else local
    extra = best.factors.kept - asked
    # Halving the batch that is tried finds a few needed nodes among many in few steps.
    batches = [_by_cost(quantity, situation, extra)] if extra else []
    while batches:
        batch = batches.pop()
        shorter = derive(quantity, situation, best.factors.kept - asked - set(batch))
        if not shorter.failure:
            best = shorter
        elif len(batch) > 1:
            batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return best


def self_censored(quantity: Quantity, situation: Situation) -> list[str]:
    """The outcomes whose own values bear on whether they go missing, wherever they are measured."""

    def censors(study: Study, node: str) -> bool:
        indicator = study.indicators.get(node)
        if indicator is None:
            return False
        view = study.diagram.projected(situation.measured | nodes_of(quantity))
        return node in view.parents[indicator] | view.siblings[indicator]

    parts: object = replaced(quantity, lambda average: expanded(average, situation.diagram))
    indicators = {name for study in situation.studies for name in study.indicators.values()}
    if isinstance(parts, float) or indicators & nodes_of(quantity):
        return []
    return [
        node
        for node in sorted(outcomes_of(quantity) & situation.measured)
        if all(censors(study, node) for study in situation.studies if node in study.measured)
    ]


def _by_cost(quantity: Quantity, situation: Situation, nodes: Nodes) -> list[str]:
    """The order in which to do without nodes: it leaves a back door near the outcome, if any."""
    diagram = situation.diagram
    mediators = diagram.descendants(set_in(quantity))
    patchy = {node for study in situation.studies for node in study.indicators}

    def worth(node: str) -> tuple[bool, bool, bool, int, str]:
        easy = node not in situation.continuous, node not in patchy
        return *easy, node not in mediators, diagram.position.get(node, -1), node

    return sorted(nodes, key=worth)


def _subsets(quantity: Quantity, situation: Situation) -> Iterator[Nodes]:
    """Sets of nodes to try where studies measure different things, the likeliest first."""
    optional = sorted(optional_nodes(quantity, situation))
    alike: dict[tuple[bool, ...], list[str]] = {}
    for node in optional:
        seen = ((node in s.measured, node in s.indicators) for s in situation.studies)
        alike.setdefault(tuple(chain(*seen)), []).append(node)
    for groups in (list(alike.values()), [[node] for node in optional]):
        choices = (c for size in range(len(groups)) for c in combinations(groups, size))
        for choice in islice(choices, MAX_SUBSETS):
            yield frozenset(chain(*choice))


def _is_standard(quantity: Quantity) -> bool:
    """Whether the quantity has a form for which failure on ideal data is known to be final."""
    nodes = sorted(nodes_of(quantity))
    if len(nodes) == 2 and any(
        quantity in (difference(x, y, (Variable(x), 1.0)), *dict(attributions(x, y)))
        for x, y in (nodes, nodes[::-1])
    ):
        return True
    match quantity:
        case Average():
            return _is_plain(quantity)
        case Apply("-", (Average() as one, Average() as other)):
            return _is_plain(one) and _is_plain(other) and _shape(one) == _shape(other)
    return False


def _is_plain(average: Average) -> bool:
    """A distribution or a mean in one world, which may be that of a path-specific effect."""
    named = average.outcomes | {variable for variable, _ in average.given}
    settings = [setting for variable in average.variables for setting in variable.settings]
    policies = any(
        isinstance(to, Apply) or (isinstance(to, Variable) and to.node != node)
        for node, to in settings
    )
    simple = isinstance(average.value, Variable) or average.value == 1.0
    return simple and not policies and len({variable.settings for variable in named}) == 1


def _shape(average: Average) -> tuple[object, ...]:
    facts = ({(v.node, at) for v, at in side} for side in (average.event, average.given))
    return [variable.node for variable in leaves(average.value)], *facts
