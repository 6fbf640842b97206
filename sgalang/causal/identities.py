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
from sgalang.model.trees import Apply, apply, replaced


def restated(average: Average, situation: Situation) -> tuple[Quantity, str] | None:
    """An equal quantity that reads fewer worlds at once, and the node it takes to be 0 or 1."""
    ways = _if_increasing, _among_compliers, _by_complement
    return next(filter(None, (way(average, situation) for way in ways)), None)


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


def compliers_in(average: Average) -> tuple[str, str, float, float] | None:
    """Among units whom an instrument moves: the treatment, the instrument, and its two values."""
    moved = [(variable, at) for variable, at in average.given if variable.settings]
    match sorted(moved, key=lambda fact: fact[1] or 0):
        case [
            (Variable(node, ((instrument, float(low)),)), 0.0),
            (Variable(same, ((also, float(high)),)), 1.0),
        ] if (node, instrument) == (same, also) and low < high:
            return node, instrument, low, high
    return None


def _among_compliers(average: Average, situation: Situation) -> tuple[Quantity, str] | None:
    """With no defiers, all that the instrument changes is among the compliers (Abadie, 2002)."""
    if not (found := compliers_in(average)):
        return None
    (treatment, instrument, low, high), diagram = found, situation.diagram
    rest = frozenset(fact for fact in average.given if not fact[0].settings)
    if (
        treatment in situation.many_valued
        or not diagram.rises(instrument, treatment, diagram.nodes)
        or diagram.descendants([instrument]) & {variable.node for variable, _ in rest}
    ):
        return None
    direct = diagram.descendants([instrument], diagram.nodes - {treatment}) - {treatment}
    later = diagram.descendants([treatment])
    for taken, arm in ((1.0, high), (0.0, low)):
        # An outcome must be the same under either arm, once the treatment is as given.
        settings = (((treatment, taken),), ((instrument, arm),))
        if not all(
            each.node not in direct
            and (each.settings in settings or (not each.settings and each.node not in later))
            for each in average.outcomes
        ):
            continue

        def in_arm(at: float, taken: float = taken) -> tuple[Average, Average]:
            def moved(variable: Variable) -> Variable:
                return under(variable.node, {instrument: at})

            took = frozenset([(moved(Variable(treatment)), taken)])
            event = frozenset((moved(variable), value) for variable, value in average.event)
            return Average(replaced(average.value, moved), event | took, rest), Average(
                1.0, took, rest
            )

        pairs = zip(in_arm(arm), in_arm(low if taken else high), strict=True)
        return apply("/", *(apply("-", *pair) for pair in pairs)), treatment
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
