"""Every formula, simplified or not, must equal the truth in random exact models."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from causal import quantities as q
from causal.exact_models import ExactModel, assignments, random_diagram, seen_in, some, value_of

from sgalang.causal.derivation import Derivation
from sgalang.causal.diagram import Diagram
from sgalang.causal.factors import Factors
from sgalang.causal.formula import free_in
from sgalang.causal.identities import difference
from sgalang.causal.search import decide, find, shortest
from sgalang.causal.situation import Situation, Study
from sgalang.model.trees import Apply

ROUNDS = 120


def intervention(rng, nodes):
    *others, outcome = nodes
    treated = some(rng, others, 0.3) or {rng.choice(others)}
    world = dict.fromkeys(treated)
    given = some(rng, set(others) - treated, 0.2)
    outcomes = some(rng, set(others) - treated - given, 0.1) | {outcome}
    if rng.random() < 0.3:  # so that a condition may come after an outcome
        outcomes, given = given or outcomes, outcomes if given else given
    return q.probability(
        *((q.under(node, world), None) for node in outcomes),
        given=tuple((q.under(node, world), None) for node in given),
    )


def counterfactual(rng, nodes):
    x, m = sorted(map(str, rng.choice(nodes[:-1], 2, replace=False)))
    y, factual = nodes[-1], q.Variable(m)
    forms = [
        *(form(x, y) for form in (q.ate, q.att, q.pn, q.ps, q.pns)),
        *(form(x, m, y) for form in (q.nde, q.nie)),
        difference(x, y, *((factual, 1.0),)),
        q.Average(Apply("*", (q.under(y, {x: 1.0}), factual))),
        q.Average(q.under(y, {m: Apply("not", (q.Variable(x),))})),
        q.probability((q.under(y, {x: 1.0}), 1.0), (factual, 0.0), (q.Variable(x), None)),
    ]
    return forms[rng.integers(len(forms))]


def survey(rng, diagram):
    return [Study("survey", "base", diagram, diagram.nodes)]


def many_sources(rng, diagram):
    differs = {place: some(rng, diagram.nodes, 0.25) for place in "ab"} | {"base": frozenset()}
    return [
        Study(f"s{i}", place, diagram, diagram.nodes, some(rng, diagram.nodes, 0.2), differs[place])
        for i, place in enumerate(map(str, rng.choice(["base", "a", "b"], 3)))
    ]


def partly_measured(rng, diagram):
    return [
        replace(
            study,
            measured=some(rng, diagram.nodes, 0.8) | study.randomized,
            selected=some(rng, diagram.nodes - study.randomized, 0.1),
        )
        for study in many_sources(rng, diagram) + survey(rng, diagram)
    ]


def check(quantity, situation, rng):
    """The verdict, once every formula for it has been held to the truth."""
    verdict = decide(quantity, situation)
    if verdict != "identified":
        return verdict
    target = ExactModel(situation.diagram, rng)
    differs = {study.population: study.differs for study in situation.studies}
    models = {place: ExactModel(target.diagram, rng, target, d) for place, d in differs.items()}
    joints = {study.name: seen_in(study, models[study.population]) for study in situation.studies}
    whole, short = find(quantity, situation), shortest(quantity, situation)
    formulas = [whole.formula(), short.formula()]
    raw = Derivation(quantity, Factors(situation, short.factors.kept, shorten=lambda same: same))
    if not raw.failure:
        formulas.append(raw.formula())
    for formula in formulas:
        for values in rng.permutation(assignments(free_in(formula) | q.symbols_of(quantity)))[:3]:
            truth = target.truth(quantity, values)
            assert value_of(formula, joints, values) == pytest.approx(truth, abs=1e-9)
    return verdict


@pytest.mark.parametrize("ask", [intervention, counterfactual])
@pytest.mark.parametrize("data", [survey, many_sources, partly_measured])
def test_formulas_equal_the_truth(ask, data):
    verdicts = Counter()
    for seed in range(ROUNDS):
        rng = np.random.default_rng(seed)
        diagram = random_diagram(rng, rng.integers(3, 7), confounding=0.3)
        if ask is counterfactual and seed % 3 == 0:
            diagram = replace(diagram, increasing=frozenset(diagram.arrows))
        latent = some(rng, list(diagram.parents)[:-3], 0.25)
        quantity = ask(rng, diagram.ordered(diagram.nodes - latent))
        studies = [
            replace(s, measured=s.measured - latent, randomized=s.randomized - latent)
            for s in data(rng, diagram)
        ]
        verdicts[check(quantity, Situation("base", diagram, tuple(studies)), rng)] += 1
    assert verdicts["identified"] > ROUNDS / 4 and verdicts["not identified"] > ROUNDS / 20
    if ask is intervention and data is not partly_measured:
        assert not verdicts["undecided"]


def test_recovered_formulas_equal_the_truth():
    verdicts = Counter()
    for seed in range(2 * ROUNDS):
        rng = np.random.default_rng(seed)
        core = random_diagram(rng, rng.integers(2, 5), confounding=0.15, most_confounded=1)
        nodes = list(core.parents)
        indicators = {node: f"R{node}" for node in sorted(some(rng, nodes, 0.6))[:3]}
        order = nodes + list(indicators.values())
        causes = [
            (tail, head)
            for head in indicators.values()
            for tail in sorted(some(rng, order[: order.index(head)], 0.3))
            if indicators.get(tail) != head or rng.random() < 0.2
        ]
        diagram = Diagram.of(order, core.arrows + causes, core.confounded)
        randomized = some(rng, core.nodes - indicators.keys(), 0.15)
        study = Study("s", "base", diagram, diagram.nodes, randomized, indicators=indicators)
        joint = q.probability(
            *((q.Variable(node), None) for node in some(rng, nodes, 0.7) or nodes)
        )
        quantity = [joint, intervention(rng, nodes), q.ate(nodes[0], nodes[-1])][seed % 3]
        verdicts[check(quantity, Situation("base", diagram, (study,)), rng)] += 1
    assert verdicts["identified"] > ROUNDS and verdicts["not identified"] > ROUNDS / 10
