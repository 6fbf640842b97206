"""Sick-Sicker against hand-written NumPy, and what a sweep adds to a run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from timing import row, timed

import sgalang

TEXT = (Path(__file__).parents[1] / "examples" / "sick_sicker.sga").read_text(encoding="utf-8")
PLAIN = re.sub(r"(?m)^(sweep|group|query cohort).*$", "", TEXT)
_PILOT = 20_000


def net_benefits(worlds: int, seed: int) -> Any:
    """For usual care, A, B and both."""
    rng = np.random.default_rng(seed)

    def draws(family: Any, *pairs: tuple[float, float]) -> Any:
        return np.array([family(*pair, worlds) for pair in pairs])

    dying, falling, healing, worsening = draws(
        rng.gamma, (20, 1e-4), (30, 1 / 200), (60, 1 / 120), (84, 1 / 800)
    )
    slowed, *risks = draws(
        rng.lognormal, (np.log(0.6), 0.02), (np.log(3), 0.01), (np.log(10), 0.02)
    )
    care = draws(rng.gamma, (100, 20), (177.8, 22.5), (225, 66.7))
    *quality, on_a = draws(rng.beta, (200, 3), (130, 45), (230, 230), (300, 15))
    price_a, price_b = draws(rng.gamma, (73.5, 163.3), (86.2, 150.8))
    living = [np.exp(-dying * risk) for risk in (1, *risks)]
    fall, heal = 1 - np.exp(-falling), 1 - np.exp(-healing)
    weights = np.r_[1, np.tile([2, 4], 37), 1] / 3 / 1.03 ** np.arange(76)
    found = []
    for b in (0, 1):
        worse = 1 - np.exp(-worsening * slowed**b)
        well, sick, sicker, years = np.ones(worlds), 0.0, 0.0, np.zeros((3, worlds))
        for weight in weights:
            for at, share in enumerate((well, sick, sicker)):
                years[at] += weight * share
            well, sick, sicker = well * living[0], sick * living[1], sicker * living[2]
            well, sick, sicker = (
                well * (1 - fall) + sick * heal,
                well * fall + sick * (1 - heal - worse),
                sick * worse + sicker,
            )
        for a in (0, 1):
            cost = (years * care).sum(axis=0) + years[1:].sum(axis=0) * (a * price_a + b * price_b)
            health = (years * [quality[0], on_a if a else quality[1], quality[2]]).sum(axis=0)
            found.append(1e5 * health - cost)
    return np.array(found)


def measure() -> Iterator[dict[str, Any]]:
    def run(text: str, only: list[str] | None) -> tuple[float, list[Any]]:
        model = sgalang.loads(text)
        return timed(lambda seed: model.run(seed=seed, jobs=1, only=only), range(3))

    ours, results = run(PLAIN, ["queries", "decisions"])
    option = results[0].decisions["fund"].options["drug_b"]
    theirs, [pilot, *_] = timed(lambda seed: net_benefits(_PILOT, seed), range(3))
    error = pilot[2].std() / _PILOT**0.5
    assert abs(pilot[2].mean() - option.mean) < 5 * error
    # Plain draws need 250,000 worlds for the default tolerance; our own error is far smaller.
    scaled = theirs / (_PILOT * 0.002**2)
    yield row("Sick-Sicker, queries and decision", "plain NumPy", ours, scaled, 0.5, scaled=True)
    whole = run(PLAIN, None)[0]
    swept = run(f"{PLAIN}\nsweep wtp = 0 to 200_000 {{ steps: 40 }}", None)[0]
    yield row("Sick-Sicker with a sweep of 41 points", "the same with none", swept, whole, 1 / 1.5)
