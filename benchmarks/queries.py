"""The mean and sd of an effect in nonlinear models with unit noise, at equal error.

An error is the root mean square, over seeds, of the misses in the mean and in the sd together,
against a long run. Our time is read off a ladder of tolerances at the peer's error.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import drivers
import numpy as np
import welfare_peers
from families import Nonlinear
from scipy.special import ndtri
from scipy.stats import qmc
from timing import row, timed

import sgalang

SEEDS, UNSEEN = range(100, 164), 57
LADDER = [0.016 / 2 ** (step / 2) for step in range(11)]
Moments = tuple[float, float]


def expert(
    effect: Any, inputs: int, noises: int, seed: int, worlds: int = 2**15, units: int = 32
) -> Moments:
    """Sobol points, in blocks that fit the cache, each with fresh Sobol units."""
    size = 2**14 // units
    blocks = qmc.Sobol(inputs, seed=seed).random(worlds).clip(1e-12).reshape(-1, size, inputs)
    noise = ndtri(qmc.Sobol(noises, seed=seed + 1000).random(len(blocks) * units).clip(1e-12))
    sets = noise.reshape(len(blocks), units, noises)
    values = np.concatenate(
        [effect(block, each.T) for block, each in zip(blocks, sets, strict=True)]
    )
    return values.mean(), values.std()


def miss(found: list[Moments], truth: Moments) -> float:
    return math.sqrt(np.square(np.subtract(found, truth)).sum(axis=1).mean())


def our_seconds(text: str, truth: Moments, error: float) -> float:
    """How long we take to reach an error: between the first rung that does and the one before."""
    model = sgalang.loads(text)

    def ours(tolerance: float, seed: int) -> Any:
        found = model.run(seed=seed, tolerance=tolerance, only=["queries"], jobs=1).queries[
            "effect"
        ]
        return found.mean, found.sd

    errors, seconds = [], []
    for tolerance in LADDER:
        taken, found = timed(partial(ours, tolerance), SEEDS)
        errors.insert(0, math.log(miss(found, truth)))
        seconds.insert(0, math.log(taken))
        if errors[0] <= math.log(error):
            return math.exp(np.interp(math.log(error), errors[:2], seconds[:2]))
    raise RuntimeError("no tolerance on the ladder was accurate enough")


def measure() -> Iterator[dict[str, Any]]:
    welfare = drivers.FILE.read_text(encoding="utf-8").replace("query works", "# query works")
    models = {"welfare": (welfare, drivers.effect, 22, 5)}
    for shape in ("deep", "wide", "mixed"):
        each = Nonlinear.of(shape, seed=UNSEEN)
        models[shape] = each.text(), each.effect, each.inputs, len(each.nodes)
    for name, (text, *model) in models.items():
        truth = expert(*model, seed=0, worlds=2**20, units=128)
        seconds, found = timed(partial(expert, *model), SEEDS)
        error, work = miss(found, truth), f"mean and sd, {name} model of {model[1]} inputs"
        ours = our_seconds(text, truth, error)
        yield row(work, "expert NumPy", ours, seconds, 2)
        # These are far less accurate in the time, so theirs is scaled up to the expert's error.
        for peer, (run, seeds) in welfare_peers.PEERS.items() if name == "welfare" else ():
            seconds, found = timed(run, range(seeds))
            scaled = seconds * (miss(found, truth) / error) ** 2
            yield row(work, peer, ours, scaled, 20, scaled=True)
