"""From a random 100-node diagram to the formula for P(Y | do(X)), or to a refusal, against y0."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from timing import row

from sgalang.causal.diagram import Diagram, Link
from sgalang.causal.notation import Notation
from sgalang.causal.search import decide, shortest
from sgalang.causal.situation import Situation, Study
from sgalang.model.quantity import probability, under

NODES = [f"V{index}" for index in range(100)]
ARROWS, CONFOUNDED, DIAGRAMS = 250, 30, 20

Problem = tuple[list[Link], list[Link], str, str]


def random_problem(seed: int) -> Problem:
    """The outcome is the node with the most ancestors, and the treatment is one of those."""
    rng, pairs = random.Random(seed), list(combinations(NODES, 2))
    arrows, confounded = rng.sample(pairs, ARROWS), rng.sample(pairs, CONFOUNDED)
    diagram = Diagram.of(NODES, arrows)
    outcome = max(NODES, key=lambda node: len(diagram.ancestors([node])))
    return arrows, confounded, rng.choice(sorted(diagram.ancestors([outcome]) - {outcome})), outcome


def ours(arrows: list[Link], confounded: list[Link], treatment: str, outcome: str) -> str | None:
    diagram = Diagram.of(NODES, arrows, confounded)
    situation = Situation("base", diagram, (Study("survey", "base", diagram, diagram.nodes),))
    quantity = probability((under(outcome, {treatment: None}), None))
    if decide(quantity, situation) != "identified":
        return None
    return Notation().formula(shortest(quantity, situation).formula())


def peer(arrows: list[Link], confounded: list[Link], treatment: str, outcome: str) -> object:
    from y0.algorithm.identify import identify_outcomes
    from y0.dsl import Variable
    from y0.graph import NxMixedGraph

    graph = NxMixedGraph.from_str_edges(nodes=NODES, directed=arrows, undirected=confounded)
    return identify_outcomes(graph, Variable(treatment), Variable(outcome))


def with_a_bow(problem: Problem) -> Problem:
    """The treatment is confounded with a child through which it acts, so there is no formula."""
    arrows, confounded, treatment, outcome = problem
    causes = Diagram.of(NODES, arrows).ancestors([outcome])
    bow = next(arrow for arrow in arrows if arrow[0] == treatment and arrow[1] in causes)
    return arrows, list(dict.fromkeys([*confounded, bow])), treatment, outcome


def measure() -> Iterator[dict[str, Any]]:
    plain = [random_problem(seed) for seed in range(DIAGRAMS)]
    for work, problems in (
        ("an effect's formula", plain),
        ("a refusal", [*map(with_a_bow, plain)]),
    ):
        seconds, verdicts = [], []
        for solve in (ours, peer):
            solve(*problems[0])  # imports are not timed
            start = time.process_time()
            verdicts.append([solve(*problem) is not None for problem in problems])
            seconds.append((time.process_time() - start) / DIAGRAMS)
        assert verdicts[0] == verdicts[1] == [problems is plain] * DIAGRAMS
        yield row(f"{work}, {len(NODES)}-node diagrams", "y0", *seconds, 10)
