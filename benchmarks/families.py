"""Generated models, as `.sga` text. Nothing was tuned on the seeds that the benchmarks use."""

from __future__ import annotations

import itertools
import random
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

CURVES = {
    "tanh({})": np.tanh,
    "log(1 + ({})^2)": lambda x: np.log1p(x * x),
    "logistic({})": lambda x: 1 / (1 + np.exp(-x)),
    "max({}, 0)": lambda x: np.maximum(x, 0),
}


@dataclass(frozen=True)
class Nonlinear:
    """Node 0 is the treatment. Each arrow has a slope in doubt, and may have a support."""

    nodes: list[tuple[str, list[tuple[int, float, float]]]]  # a curve; parents, slopes and supports

    @classmethod
    def of(cls, shape: str, seed: int) -> Nonlinear:
        rng = random.Random(seed)
        parents = {
            "deep": [[at] for at in range(11)],
            "wide": [*[[0]] * 6, list(range(1, 7))],
            "mixed": [[0], [0], *(sorted({at, rng.randrange(at)}) for at in range(2, 7))],
        }[shape]
        curves = list(CURVES)[: 1 if shape == "deep" else None]

        def arrow(parent: int) -> tuple[int, float, float]:
            return parent, round(rng.uniform(0.8, 1.6), 2), round(rng.uniform(0.8, 0.98), 2)

        return cls([(rng.choice(curves), list(map(arrow, each))) for each in parents])

    @property
    def inputs(self) -> int:
        return 2 * sum(len(arrows) for _, arrows in self.nodes)

    def text(self) -> str:
        lines = ["node N0 ~ bernoulli(0.5)", f"query effect = ate(N0, N{len(self.nodes)})"]
        for at, (curve, arrows) in enumerate(self.nodes, start=1):
            terms = [f"b{parent}_{at} * N{parent}" for parent, _, _ in arrows]
            lines.append(f"node N{at} = " + curve.format(" + ".join([*terms, "normal(0, 0.3)"])))
            for parent, slope, support in arrows:
                lines.append(f"param b{parent}_{at} ~ normal({slope}, 0.3)")
                lines.append(f"edge N{parent} -> N{at} support {support} else N{parent} = 0")
        return "\n".join(lines)

    def effect(self, uniforms: Any, noise: Any) -> Any:
        """In NumPy: a row of `uniforms` for each world, a column of `noise` for each unit."""
        columns = iter(uniforms.T[:, :, None])
        arms: list[list[Any]] = [[1.0], [0.0]]
        for (curve, arrows), own in zip(self.nodes, 0.3 * noise, strict=True):
            slopes = [(b + 0.3 * ndtri(next(columns))) * (next(columns) < s) for _, b, s in arrows]
            for values in arms:
                terms = (slope * values[p] for slope, (p, _, _) in zip(slopes, arrows, strict=True))
                values.append(CURVES[curve](sum(terms, own)))
        return (arms[0][-1] - arms[1][-1]).mean(axis=1)


Tables = list[tuple[list[int], list[tuple[int, int]]]]  # parents, and a Beta for each row


def discrete_network(size: int, seed: int) -> tuple[str, Tables]:
    """The query sets the node eighth from the end, and asks for the last."""
    rng, lines, tables = random.Random(seed), [], []
    for at in range(size):
        near = range(max(0, at - 7), at)
        parents = rng.sample(near, min(at, rng.choice([1, 1, 2, 2, 3])))
        keys = list(itertools.product((0, 1), repeat=len(parents)))
        betas = [(rng.randint(2, 20), rng.randint(2, 20)) for _ in keys]
        lines += [f"param p{at}_{row} ~ beta({a}, {b})" for row, (a, b) in enumerate(betas)]
        rows = [
            f"{_key([f'N{p}' for p in parents], key)}: p{at}_{row}" for row, key in enumerate(keys)
        ]
        table = f"table({', '.join(f'N{p}' for p in parents)}) {{ {'; '.join(rows)} }}"
        lines.append(f"node N{at} ~ {table if parents else f'bernoulli(p{at}_0)'}")
        tables.append((parents, betas))
    return "\n".join([*lines, f"query effect = P(N{size - 1} | do(N{size - 8}=1))"]), tables


def many_parents(count: int, cases: int, attributes: str = "") -> str:
    rng = np.random.default_rng(count)
    causes = rng.integers(0, 2, (cases, count))
    outcome = rng.random(cases) < 0.25 + 0.3 * causes[:, 0] + 0.2 * causes[:, 1] * causes[:, -1]
    names = [f"N{at}" for at in range(count)]
    lines = [f"node {name} ~ types()" for name in names]
    lines.append(f"node Y ~ types({', '.join(names)}) {{ {attributes} }}")
    data = _data([*names, "Y"], np.column_stack([causes, outcome]))
    return "\n".join([*lines, data, "query effect = ate(N0, Y)"])


def chain_of_types(length: int, cases: int) -> str:
    """Every other mediator is unmeasured."""
    rng, values = np.random.default_rng(length), np.zeros((cases, length), dtype=int)
    for at in range(length):
        values[:, at] = rng.random(cases) < (0.05 + 0.9 * values[:, at - 1] if at else 0.5)
    kept = sorted({*range(0, length, 2), length - 1})
    lines = [f"node N{at} ~ types({f'N{at - 1}' * bool(at)})" for at in range(length)]
    data = _data([f"N{at}" for at in kept], values[:, kept])
    return "\n".join([*lines, data, f"query effect = ate(N0, N{length - 1})"])


def large(size: int, uncertain: int, curve: str = "{}") -> str:
    rng, lines, arrows = random.Random(size), ["node N0 ~ bernoulli(0.5)"], []
    for at in range(1, size):
        parents = rng.sample(range(max(0, at - 20), at), min(at, 2))
        total = " + ".join(f"0.51 * N{parent}" for parent in parents)
        lines.append(f"node N{at} = {curve.format(total)} + normal(0, 0.1)")
        arrows += [(parent, at) for parent in parents]
    lines += [
        f"edge N{a} -> N{b} support 0.9 else N{a} = 0" for a, b in rng.sample(arrows, uncertain)
    ]
    return "\n".join([*lines, f"query effect = ate(N0, N{size - 1})", "query works = effect > 0"])


def _key(names: list[str], values: Any) -> str:
    return ", ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))


def _data(names: list[str], rows: Any) -> str:
    counts = Counter(map(tuple, rows.tolist()))
    return "data trial {\n" + "\n".join(f"{_key(names, k)}: {n}" for k, n in counts.items()) + "\n}"


MULTI_SITE = """
param typical ~ normal(0, 10)
param variation ~ 0.3 to 6
param noise ~ 3 to 30
param level ~ normal(100, 6) { each: population }
param gain ~ normal(typical, variation) { each: population }
node X ~ bernoulli(0.5)
node Y = level + gain * X + normal(0, noise)
population school from "rows.csv" { site: school }
data trial in each school from "rows.csv" { site: school; randomized: X }
query effect in base = ate(X, Y)
"""


def trial_rows(count: int, sites: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    site, treated = rng.integers(sites, size=count), rng.integers(2, size=count)
    level, gain = rng.normal([[100], [4]], [[6], [2]], (2, sites))[:, site]
    return np.column_stack([site, treated, rng.normal(level + gain * treated, 10).round()])
