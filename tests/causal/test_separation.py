from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from causal.asking import inline
from causal.exact_models import random_diagram, some

import sgalang
from sgalang.causal.adjustment import Adjustment
from sgalang.causal.diagram import Diagram
from sgalang.causal.from_model import Knowledge
from sgalang.causal.independence import checks
from sgalang.causal.separation import independencies
from sgalang.causal.situation import Study


def as_dag(diagram):
    dag = nx.DiGraph(diagram.arrows)
    dag.add_nodes_from(diagram.nodes)
    dag.add_edges_from((link, end) for link in diagram.confounded for end in link)
    return dag


def subsets(nodes):
    return [frozenset(c) for size in range(len(nodes) + 1) for c in combinations(nodes, size)]


@pytest.mark.parametrize("seed", range(25))
def test_against_networkx(seed):
    rng = np.random.default_rng(seed)
    diagram = random_diagram(rng, 7, arrows=0.4, confounding=0.1)
    dag, seen = as_dag(diagram), some(rng, diagram.nodes, 0.85) | {"V4", "V6"}
    implied = {(one, other): given for one, other, given in independencies(diagram, seen)}
    for one, other in combinations(sorted(seen), 2):
        rest = subsets(seen - {one, other})
        separators = [given for given in rest if nx.is_d_separator(dag, one, other, given)]
        for within in (diagram, diagram.projected(seen)):
            assert [
                given for given in rest if within.separated({one}, {other}, given)
            ] == separators
        assert ((one, other) in implied) == bool(separators)
        assert not any(given < implied[one, other] for given in separators)

    # Among minimal sets, the adjustment criterion is the back-door criterion.
    allowed = subsets(seen - nx.descendants(dag, "V4") - {"V4", "V6"})
    if nx.has_path(dag, "V4", "V6"):
        dag.remove_edges_from(list(dag.out_edges("V4")))
        valid = [given for given in allowed if nx.is_d_separator(dag, "V4", "V6", given)]
        minimal = {given for given in valid if not any(other < given for other in valid)}
        assert set(adjustment(diagram, "V4", "V6", seen).sets()[0]) == minimal


def adjustment(diagram, cause, effect, seen, selected=frozenset()):
    study = replace(Study("base", "base", diagram, seen), selected=selected)
    return Adjustment(study, frozenset([cause]), frozenset([effect]), seen - selected)


def test_an_instrument_has_all_its_minimal_conditions():
    def instruments(seen):
        found = adjustment(diagram, "X", "Y", seen).instruments()
        return {node: sets for node, sets, _ in found if sets}

    diagram = Diagram.of("WVZXY", ["WZ", "WV", "VY", "ZX", "XY"], ["XY"])
    assert instruments(diagram.nodes) == {"Z": [{"W"}, {"V"}], "W": [{"V"}]}
    assert not instruments(diagram.nodes - {"W", "V"})


@pytest.mark.parametrize("seed", range(60))
def test_sets_under_selection_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    inner = random_diagram(rng, 6, arrows=0.4, confounding=0.05)
    picks = [(node, "S") for node in sorted(some(rng, inner.nodes, 0.3))]
    arrows = sorted({*inner.arrows, ("V3", "V5"), *picks})
    diagram = Diagram.of([*inner.parents, "S"], arrows, inner.confounded)
    dag = as_dag(diagram)
    on_paths = nx.descendants(dag, "V3") & (nx.ancestors(dag, "V5") | {"V5"})
    barred = {"V3", "S"}.union(on_paths, *(nx.descendants(dag, node) for node in on_paths))
    dag.remove_edges_from([("V3", node) for node in on_paths])
    valid = [
        given
        for given in subsets(diagram.nodes - barred)
        if nx.is_d_separator(dag, {"V5"}, {"V3", "S"}, given)
    ]
    found = adjustment(diagram, "V3", "V5", diagram.nodes, frozenset("S"))
    assert set(found.sets()[0]) == {each for each in valid if not any(o < each for o in valid)}
    rest = subsets(diagram.nodes - {"V3", "V5", "S"})
    assert [given for given in rest if not found.flaw(given)] == [g for g in rest if g in valid]


def chain(counts):
    model = sgalang.loads(f"node A, B, C\nedge A -> B -> C\ndata d {{ {inline('ABC', counts)} }}")
    return Knowledge(model, model.populations["base"])


@pytest.mark.parametrize("rare", [0.4, 0.02])
def test_false_alarms_are_no_commoner_than_stated(rare):
    knowledge, rng = chain(np.ones((2, 2, 2))), np.random.default_rng(0)
    rows = knowledge.rows
    a, b, c = (rows.columns[node] for node in "ABC")
    shares = abs(1 - a - rare) * abs(1 - b - (0.3 + 0.4 * a)) * abs(1 - c - rare * (1 + b))
    alarms = 0
    for _ in range(400):
        knowledge.rows = replace(rows, counts=1.0 * rng.multinomial(500, shares))
        alarms += any(check.p_value < 0.05 for check in checks(knowledge))
    assert alarms <= 31  # the 99th centile at 5%


def test_a_missing_arrow_is_found():
    (check,) = checks(chain([[[80, 20], [80, 20]], [[50, 50], [50, 50]]]))
    assert check.contradicted and str(check.claim) == "A is independent of C given B"
