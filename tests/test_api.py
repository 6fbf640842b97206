import gc
import pickle
from pathlib import Path

import networkx as nx
import pytest

import sgalang
from sgalang.engine.rare.pilot import Pilot
from sgalang.symbolic import vertex

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["nutrition", "identification/smoking", "deworming/deworming"])
def test_a_result_can_be_pickled(name):
    result = sgalang.load(EXAMPLES / f"{name}.sga").run(tolerance=0.05)
    again = pickle.loads(pickle.dumps(result))
    assert again.to_dict() == result.to_dict()
    assert (str(again), again._repr_html_()) == (str(result), result._repr_html_())


def test_the_diagram_is_a_networkx_graph():
    text = "node X, M, Y\nedge X -> M -> Y\nedge X <-> Y support 0.4\nidentify it = P(Y | do(X))"
    graph = sgalang.loads(text).diagram()
    assert graph.edges["X", "Y", "<->"]["assumptions"] == ("X<->Y",)
    directed = graph.edge_subgraph(edge for edge in graph.edges if edge[2] == "->")
    assert list(nx.topological_sort(directed)) == ["X", "M", "Y"]


def test_the_draws_of_a_model_that_is_gone_are_let_go():
    def work(*names):
        for at in names:
            sgalang.loads(f"param x{at} ~ 1 to 2\nquery q = x{at}").run(only=["queries"])
        gc.collect()
        return sum(each() is not None for each in vertex._leaves)

    first = work(0)
    assert work(*range(1, 12)) <= first + 2


def test_a_search_for_rare_worlds_frees_its_rows_without_the_collector():
    """Full collections are so rare that a loop over models would gather gigabytes."""
    gc.collect()
    gc.disable()
    try:
        found = sgalang.loads("param z ~ normal(0, 1); query q = 1e6 * (z + tanh(z) > 5.75)").run()
        left = [each for each in gc.get_objects() if isinstance(each, Pilot)]
    finally:
        gc.enable()
    assert found.queries["q"].mean > 0.9 and not left
