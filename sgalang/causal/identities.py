"""Other ways to write a counterfactual, open to nodes that are 0 or 1 and `increasing` arrows."""

from __future__ import annotations

from dataclasses import replace
from itertools import permutations

from sgalang.causal.arithmetic import apply
from sgalang.causal.quantity import (
    Average,
    Quantity,
    Variable,
    ate,
    helped,
    nodes_of,
    pn,
    pns,
    probability,
    ps,
    set_in,
)
from sgalang.causal.situation import Situation


def restated(average: Average, situation: Situation) -> tuple[Quantity, str] | None:
    """An equal quantity that reads fewer worlds at once, and the node it takes to be 0 or 1."""
    return _if_increasing(average, situation) or _by_complement(average, situation)


def _if_increasing(average: Average, situation: Situation) -> tuple[Quantity, str] | None:
    """Where nobody is harmed, the share who are helped is the average effect."""
    diagram, nodes = situation.diagram, sorted(nodes_of(average))
    for x, y in permutations(nodes if len(nodes) == 2 else (), 2):
        if y in situation.many_valued or not diagram.rises(x, y, diagram.nodes):
            continue
        if average in (pns(x, y), helped(x, y)):
            return ate(x, y), y
        for form, value in ((pn, 1.0), (ps, 0.0)):
            if average == form(x, y):
                arm = ((Variable(x), value),)
                share = probability((Variable(y), value), given=arm)
                return apply("/", ate(x, y, arm), share), y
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
