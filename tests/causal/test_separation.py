from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from causal.asking import inline
from causal.exact_models import random_diagram, some

import sgalang
from sgalang.causal.diagram import Diagram
from sgalang.causal.from_model import Knowledge
from sgalang.causal.independence import checks
from sgalang.causal.separation import adjustment_sets, independencies, instruments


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
        assert set(adjustment_sets(diagram, "V4", "V6", seen)) == minimal


def test_instruments():
    diagram = Diagram.of("WZBXY", ["WZ", "WY", "ZX", "BX", "BY", "XY"], ["XY"])
    assert list(instruments(diagram, "X", "Y", diagram.nodes)) == [("Z", {"W"})]
    assert not list(instruments(diagram, "X", "Y", diagram.nodes - {"W"}))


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
