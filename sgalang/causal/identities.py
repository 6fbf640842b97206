"""Other ways to write a counterfactual, open to nodes that are 0 or 1 and `increasing` arrows."""

from __future__ import annotations

from dataclasses import replace
from itertools import permutations

from sgalang.causal.situation import Situation
from sgalang.model.quantity import (
    Average,
    Fact,
    Quantity,
    Variable,
    nodes_of,
    probability,
    set_in,
    under,
)
from sgalang.model.trees import Apply, apply


def restated(average: Average, situation: Situation) -> tuple[Quantity, str] | None:
    """An equal quantity that reads fewer worlds at once, and the node it takes to be 0 or 1."""
    return _if_increasing(average, situation) or _by_complement(average, situation)


def difference(x: str, y: str, *given: Fact) -> Quantity:
    arms = (Average(under(y, {x: value}), given=frozenset(given)) for value in (1.0, 0.0))
    found: Quantity = apply("-", *arms)
    return found


def attributions(x: str, y: str) -> list[tuple[Average, float | None]]:
    """Tian and Pearl's probabilities of causation, each with the arm that it is about, if one."""
    arms = {value: under(y, {x: value}) for value in (1.0, 0.0)}
    return [
        (probability((arms[1], 1.0), (arms[0], 0.0)), None),
        (Average(Apply(">", (arms[1], arms[0]))), None),
        *(
            (probability((arms[1 - v], 1 - v), given=((Variable(x), v), (Variable(y), v))), v)
            for v in arms
        ),
    ]


def _if_increasing(average: Average, situation: Situation) -> tuple[Quantity, str] | None:
    """Where nobody is harmed, the share who are helped is the average effect."""
    diagram, nodes = situation.diagram, sorted(nodes_of(average))
    for x, y in permutations(nodes if len(nodes) == 2 else (), 2):
        if y in situation.many_valued or not diagram.rises(x, y, diagram.nodes):
            continue
        for value in (value for form, value in attributions(x, y) if form == average):
            if value is None:
                return difference(x, y), y
            arm = Variable(x), value
            return apply(
                "/", difference(x, y, arm), probability((Variable(y), value), given=(arm,))
            ), y
    return None


def _by_complement(average: Average, situation: Situation) -> tuple[Quantity, str] | None:
    """What holds of the treated is what holds of everybody, less what holds of the untreated."""
    for node in sorted(set_in(average) - situation.many_valued):
        treatment = Variable(node)
        for value in (0.0, 1.0):
            opposite = all((node, 1 - value) in outcome.settings for outcome in average.outcomes)
            if opposite and (treatment, value) in average.given:
                rest = average.given - {(treatment, value)}
                others = replace(average, given=rest | {(treatment, 1 - value)})
                shares = [
                    probability((treatment, v), given=tuple(rest)) for v in (value, 1 - value)
                ]
                remainder = apply("-", replace(average, given=rest), apply("*", others, shares[1]))
                return apply("/", remainder, shares[0]), node
    return None
