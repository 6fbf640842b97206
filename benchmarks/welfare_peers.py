"""The welfare model in the tools that an evaluator might otherwise reach for."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

import drivers
import numpy as np
from drivers import LOGNORMAL, NORMAL, SUPPORTS

UNITS = 200  # with fewer, independent units widen the sd by more than the other errors


def plain_numpy(seed: int) -> tuple[float, float]:
    rng = np.random.default_rng(seed)
    blocks = (
        drivers.effect(rng.random((80, 22)), rng.standard_normal((5, UNITS))) for _ in range(200)
    )
    values = np.concatenate(list(blocks))
    return values.mean(), values.std()


def _equations(w: dict[str, Any]) -> dict[str, tuple[tuple[str, ...], Any]]:
    """Each node's parents, and its value from theirs and a standard normal, in the world `w`."""

    def read(arrow: str, value: Any, otherwise: float = 0) -> Any:
        return value if w[arrow] else otherwise + 0 * value

    def invest(borrowed: Any, skill: Any, _: Any) -> Any:
        skilled = np.exp(w["b_skill"] * (read("skill->invest", skill, 0.5) - 0.5))
        return 0.2 + w["share"] * read("borrowed->invest", borrowed) * skilled

    def income(hours: Any, invested: Any, market: Any, z: Any) -> Any:
        near = np.exp(w["b_market"] * (read("market->income", market, 0.5) - 0.5))
        return (
            hours
            * np.exp(0.3 * z)
            * (1 + w["payoff"] * read("invest->income", invested) ** w["alpha"] * near)
        )

    def welfare(earned: Any, borrowed: Any, hours: Any, z: Any) -> Any:
        debt, smoothed = (
            w["rate"] * read("borrowed->debt", borrowed),
            read("borrowed->smoothing", borrowed),
        )
        value = np.log(earned) + w["b_smooth"] * np.maximum(z, 0) * smoothed / (1 + smoothed)
        value -= w["b_stress"] * read("debt->stress", debt) ** 2 / earned
        value -= w["b_toil"] * (read("hours->welfare", hours, 1) - 1)
        return value - np.log1p(read("debt->welfare", debt) / earned)

    return {
        "offer": ((), lambda z: (z > 0) * 1.0),
        "skill": ((), lambda z: 1 / (1 + np.exp(-z))),
        "market": ((), lambda z: 1 / (1 + np.exp(-w["access"] - z))),
        "borrowed": (("offer",), lambda offer, z: offer * w["loan"] * np.exp(0.4 * z - 0.08)),
        "invest": (("borrowed", "skill"), invest),
        "hours": (
            ("invest",),
            lambda invested, _: 1 + w["b_hours"] * np.tanh(read("invest->hours", invested)),
        ),
        "income": (("hours", "invest", "market"), income),
        "welfare": (("income", "borrowed", "hours"), welfare),
    }


def _squigglepy_worlds(count: int, seed: int) -> list[dict[str, Any]]:
    import squigglepy as sq

    sq.set_seed(seed)
    drawn = {name: sq.lognorm(*ends) @ count for name, ends in LOGNORMAL.items()}
    drawn |= {name: sq.norm(*ends) @ count for name, ends in NORMAL.items()}
    drawn |= {name: sq.uniform(0, 1) @ count < support for name, support in SUPPORTS.items()}
    return [dict(zip(drawn, values, strict=True)) for values in zip(*drawn.values(), strict=True)]


def squigglepy(seed: int) -> tuple[float, float]:
    import squigglepy as sq

    effects = []
    for world in _squigglepy_worlds(1000, seed):
        arms: list[dict[str, Any]] = [{"offer": 1.0}, {"offer": 0.0}]
        for node, (parents, equation) in list(_equations(world).items())[1:]:
            noise = sq.norm(mean=0, sd=1) @ UNITS
            for values in arms:
                values[node] = equation(*(values[parent] for parent in parents), noise)
        effects.append((arms[0]["welfare"] - arms[1]["welfare"]).mean())
    return float(np.mean(effects)), float(np.std(effects))


def dowhy(seed: int) -> tuple[float, float]:
    """A causal model for each world. The two arms are given the same random numbers."""
    import networkx as nx
    from dowhy import gcm

    gcm.config.disable_progress_bars()
    effects = []
    for at, world in enumerate(_squigglepy_worlds(60, seed)):
        equations = _equations(world)
        graph = nx.DiGraph([(p, node) for node, (parents, _) in equations.items() for p in parents])
        model = gcm.ProbabilisticCausalModel(graph)
        for node, (parents, equation) in equations.items():
            model.set_causal_mechanism(node, _mechanism(gcm, parents, equation))
            graph.nodes[node]["parents_during_fit"] = sorted(parents)
        means = []
        for offer in (1.0, 0.0):
            np.random.seed(1000 * seed + at)
            setting = {"offer": lambda _, offer=offer: offer}
            means.append(
                gcm.interventional_samples(model, setting, num_samples_to_draw=UNITS).welfare.mean()
            )
        effects.append(means[0] - means[1])
    return float(np.mean(effects)), float(np.std(effects))


def _mechanism(gcm: Any, parents: tuple[str, ...], equation: Any) -> Any:
    def draw(_: Any, given: Any) -> Any:
        columns = dict(zip(sorted(parents), given.T, strict=True)) if parents else {}
        noise = np.random.standard_normal(len(given) if parents else given)
        return equation(*(columns[parent] for parent in parents), noise)

    kind = (
        gcm.causal_mechanisms.ConditionalStochasticModel
        if parents
        else gcm.causal_mechanisms.StochasticModel
    )
    return type("Mechanism", (kind,), {"draw_samples": draw, "fit": None, "clone": None})()


def squiggle(seed: int) -> tuple[float, float]:
    """Its time includes starting Node, which is a small part of it."""
    script = Path(__file__).with_name("welfare.mjs")
    done = subprocess.run(
        ["node", script, str(seed), "250", str(UNITS)], capture_output=True, check=True
    )
    mean, sd = json.loads(done.stdout)
    return mean, sd


# With how many seeds each is run.
PEERS = {
    "plain Monte Carlo in NumPy": (plain_numpy, 24),
    "squigglepy": (squigglepy, 12),
    "Squiggle": (squiggle, 6),
    "DoWhy gcm": (dowhy, 6),
}
