"""First-order and total indices of all 22 inputs of the welfare model, against SALib.

Each side takes the least effort on its ladder at which most seeds come within 0.015 of every
reference figure; each rung doubles the worlds. Times are CPU seconds on one core, without imports,
and ours include compiling.
"""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from SALib.analyze import sobol as analyse
from SALib.sample import sobol as design
from scipy.special import expit, ndtri
from scipy.stats import qmc
from timing import row

import sgalang

Indices = dict[str, tuple[float, float]]
FILE = Path(__file__).parent.parent / "tests" / "cases" / "core" / "welfare.sga"
ACCURACY, SEEDS, UNITS, ROWS = 0.015, range(1, 12), 16, 24 * 32
REFERENCE = {  # first and total, from long runs of the equations in NumPy
    "invest->income": (0.200, 0.343),
    "debt->welfare": (0.152, 0.220),
    "borrowed->invest": (0.135, 0.241),
    "payoff": (0.081, 0.164),
    "loan": (0.007, 0.122),
}
LOGNORMAL = {
    "loan": (0.5, 2),
    "share": (0.3, 0.8),
    "b_hours": (0.05, 0.3),
    "payoff": (0.2, 1.5),
    "alpha": (0.4, 0.9),
    "rate": (0.1, 0.4),
    "b_stress": (0.1, 1),
    "b_toil": (0.1, 0.8),
}
NORMAL = {"b_skill": (0, 1.5), "access": (-1, 1), "b_market": (0.2, 2), "b_smooth": (-0.05, 0.3)}
SUPPORTS = {
    "borrowed->invest": 0.8,
    "skill->invest": 0.6,
    "invest->hours": 0.5,
    "invest->income": 0.7,
    "market->income": 0.6,
    "borrowed->debt": 0.9,
    "borrowed->smoothing": 0.5,
    "debt->stress": 0.4,
    "hours->welfare": 0.6,
    "debt->welfare": 0.35,
}
NAMES = [*LOGNORMAL, *NORMAL, *SUPPORTS]


def effect(uniforms: Any, noise: Any) -> Any:
    """The model in NumPy: a row of `uniforms` for each world, a column of `noise` for each unit."""
    u = dict(zip(NAMES, uniforms.T[:, :, None], strict=True))

    def normal(name: str, low: float, high: float) -> Any:
        return (low + high) / 2 + (high - low) / (2 * ndtri(0.95)) * ndtri(u[name])

    w = {name: np.exp(normal(name, *np.log(ends))) for name, ends in LOGNORMAL.items()}
    w |= {name: normal(name, *ends) for name, ends in NORMAL.items()}
    w |= {name: u[name] < support for name, support in SUPPORTS.items()}
    skill, market = expit(noise[0]) - 0.5, expit(w["access"] + noise[1]) - 0.5
    payoff = w["payoff"] * np.exp(w["b_market"] * w["market->income"] * market)
    luck = np.exp(0.3 * noise[4])

    def welfare(borrowed: Any, invest: Any) -> Any:
        hours = 1 + w["b_hours"] * w["invest->hours"] * np.tanh(invest)
        income = hours * luck * (1 + w["invest->income"] * payoff * invest ** w["alpha"])
        value = np.log(income) - w["b_toil"] * w["hours->welfare"] * (hours - 1)
        if borrowed is None:
            return value
        debt = w["rate"] * w["borrowed->debt"] * borrowed
        smoothing = w["b_smooth"] * w["borrowed->smoothing"] * np.maximum(noise[2], 0)
        value += smoothing * borrowed / (1 + borrowed)
        value -= w["b_stress"] * w["debt->stress"] * debt**2 / income
        return value - np.log1p(w["debt->welfare"] * debt / income)

    borrowed = w["loan"] * np.exp(0.4 * noise[3] - 0.08)
    invested = w["share"] * w["borrowed->invest"] * borrowed
    invested *= np.exp(w["b_skill"] * w["skill->invest"] * skill)
    return (welfare(borrowed, 0.2 + invested) - welfare(None, 0.2)).mean(axis=1)


def theirs(worlds: float, seed: int) -> Indices:
    """Blocks fit the cache, and each has fresh Sobol units that a world's variants all share."""
    problem = {"num_vars": len(NAMES), "names": NAMES, "bounds": [[1e-12, 1 - 1e-12]] * len(NAMES)}
    rows = design.sample(problem, int(worlds), calc_second_order=False, seed=seed)
    blocks = rows.reshape(-1, ROWS, len(NAMES))
    noise = ndtri(qmc.Sobol(5, seed=seed).random(len(blocks) * UNITS).clip(1e-12))
    units = noise.reshape(len(blocks), UNITS, 5)
    values = np.concatenate([effect(b, each.T) for b, each in zip(blocks, units, strict=True)])
    found = analyse.analyze(problem, values, calc_second_order=False, num_resamples=10, seed=seed)
    return dict(zip(NAMES, zip(found["S1"], found["ST"], strict=True), strict=True))


def ours(tolerance: float, seed: int) -> Indices:
    text = FILE.read_text(encoding="utf-8").replace("query works", "# query works")
    result = sgalang.loads(text).run(seed=seed, tolerance=tolerance, only=["drivers"], jobs=1)
    drivers = result.queries["effect"].drivers or {}
    return {name: (each.first, each.total or 0.0) for name, each in drivers.items()}


def least_seconds(run: Callable[[float, int], Indices], ladder: Sequence[float]) -> float:
    for effort in ladder:
        misses, seconds = [], []
        for seed in SEEDS:
            start = time.process_time()
            found = run(effort, seed)
            seconds.append(time.process_time() - start)
            misses.append(max(np.abs(np.subtract(found[n], r)).max() for n, r in REFERENCE.items()))
        if statistics.median(misses) <= ACCURACY:
            return statistics.median(seconds)
    raise RuntimeError("no effort on the ladder was accurate enough")


def measure() -> list[dict[str, Any]]:
    ours(0.1, 0)  # so that imports are not timed
    own = least_seconds(ours, [0.016 / 2 ** (step / 2) for step in range(9)])
    other = least_seconds(theirs, [2**power for power in range(13, 18)])
    return [row(f"all indices of {len(NAMES)} inputs, within {ACCURACY}", "SALib", own, other, 40)]
