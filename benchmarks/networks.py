"""An interventional query on 37-node networks with uncertain tables, against pyAgrum.

Our whole run, which also summarises every parameter, is set against pyAgrum's time for 10,000
worlds, scaled up from 500.
"""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

import numpy as np
import pyagrum
from families import Tables, discrete_network
from timing import row, timed

import sgalang

SIZE, WORLDS, TRIED = 37, 10_000, 500


def peer(tables: Tables, seed: int) -> Any:
    rng, net, cause = np.random.default_rng(seed), pyagrum.BayesNet(), SIZE - 8
    for at, (parents, _) in enumerate(tables):
        net.add(f"N{at}", 2)
        for parent in reversed(parents) if at != cause else ():
            net.addArc(parent, at)
    net.cpt(cause).fillWith([0, 1])
    drawn = {
        at: np.abs([1, 0] - rng.beta(*np.transpose(betas), (TRIED, len(betas)))[..., None])
        for at, (_, betas) in enumerate(tables)
        if at != cause
    }
    answers = []
    for world in range(TRIED):
        for at, rows in drawn.items():
            net.cpt(at).fillWith(rows[world].reshape(net.cpt(at).shape))
        answers.append(pyagrum.VariableElimination(net).posterior(SIZE - 1)[1])
    return np.array(answers)


def ours(text: str, seed: int) -> Any:
    found = (
        sgalang.loads(text)
        .run(seed=seed, tolerance=0.0035, only=["queries"], jobs=1)
        .queries["effect"]
    )
    assert found.worlds >= WORLDS
    return found


def does_work(network: int) -> bool:
    """Whether the cause acts on the outcome through other nodes, and 15 or more bear on it."""
    tables, causes = discrete_network(SIZE, network)[1], {SIZE - 1}
    for at in reversed(range(SIZE)):
        causes.update(tables[at][0] if at in causes and at != SIZE - 8 else ())
    return SIZE - 8 in causes - set(tables[-1][0]) and len(causes) >= 15


def measure() -> list[dict[str, Any]]:
    rows = []
    for network in itertools.islice(filter(does_work, itertools.count(41)), 3):
        text, tables = discrete_network(SIZE, network)
        own, [found, *_] = timed(partial(ours, text), range(3))
        theirs, [answers] = timed(partial(peer, tables), [0])
        assert abs(found.mean - answers.mean()) < 4 * found.sd / TRIED**0.5
        work = f"do-query, {SIZE}-node network {network}, {WORLDS:,} worlds"
        rows.append(row(work, "pyAgrum", own, theirs * WORLDS / TRIED, 20))
    return rows
