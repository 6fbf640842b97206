"""Cohorts: Sick-Sicker against hand-written NumPy, short ones as whole processes, and long ones.

All figures but Sick-Sicker's are invented.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from commands import beside_an_import, python
from timing import row, timed

import sgalang

TEXT = (Path(__file__).parents[1] / "examples" / "sick_sicker.sga").read_text(encoding="utf-8")
WITH_SERIES = re.sub(r"(?m)^(sweep|group).*$", "", TEXT)
PLAIN = re.sub(r"(?m)^query cohort.*$", "", WITH_SERIES)
_PILOT = 20_000
_SHORT = """param p1 ~ beta(20, 80)
param p2 ~ beta(5, 95)
param p3 ~ beta(25, 75)
param rr ~ lognormal(-0.5, 0.15)
param u ~ beta(60, 40)
param c ~ gamma(mean=3000, sd=600)
"""


def net_benefits(worlds: int, seed: int, series: bool = False) -> Any:
    """For usual care, A, B and both. With `series`, it also sums up usual care's cohort."""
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
                if series and not b:
                    np.mean(share), np.quantile(share, [0.05, 0.95])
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


def written_out(cycles: int) -> str:
    lines = [_SHORT]
    for arm, risk, price in (("a", "p1", 0), ("b", "p1 * rr", 6000)):
        well, sick = ([f"{arm}_{state}{t}" for t in range(cycles + 1)] for state in ("w", "s"))
        lines += [f"param {well[0]} = 1", f"param {sick[0]} = 0"]
        for t in range(cycles):
            lines.append(f"param {well[t + 1]} = {well[t]} * (1 - {risk} - p2)")
            lines.append(f"param {sick[t + 1]} = {sick[t]} * (1 - p3) + {well[t]} * {risk}")
        terms = (
            f"({well[t]} * {20_000 - price} + {sick[t]} * (20000 * u - c)) / 1.035^{t}"
            for t in range(cycles + 1)
        )
        lines.append(f"query net_{arm} = {' + '.join(terms)}")
    return "\n".join([*lines, "decision d { option a = net_a; option b = net_b }"])


def indexed(cycles: int) -> str:
    return f"""{_SHORT}index year = 0 to {cycles}
index state = well, sick, dead
index arm = a, b
param fall[arm] = p1 * (if arm == b then rr else 1)
param move[arm, x in state, y in state] =
  if x == well then (if y == well then 1 - fall[arm] - p2 else if y == sick then fall[arm] else p2)
  else if x == sick then (if y == well then 0 else if y == sick then 1 - p3 else p3) else y == dead
param share[year, arm, state] = if year == 0 then state == well
  else sum(share[year - 1, arm, s] * move[arm, s, state] for s in state)
query net[arm] = sum((share[t, arm, well] * (20000 - 6000 * (arm == b))
  + share[t, arm, sick] * (20000 * u - c)) / 1.035^t for t in year)
query cohort[year, state] = share[year, a, state]
decision d {{ option a = net[a]; option b = net[b] }}"""


def long_cohort(months: int, folder: Path, life_table: bool) -> Path:
    """20 states in 3 arms, with every transition uncertain."""
    counts = np.random.default_rng(1).integers(1, 6, (20, 20)) + 900 * np.eye(20, dtype=int)
    counts[-1, :-1] = 0
    rows = (f"{month},{1e-5 * np.exp(9 * month / months):.6g}" for month in range(months + 1))
    (folder / "life.csv").write_text("\n".join(["month,dying", *rows]))
    aging = """param dying[month] from "life.csv"
param step[month, arm, a in state, b in state] =
  (b == 20) * dying[month] + (1 - dying[month]) * move[arm, a, b]"""
    step = "step[month, arm, s, state]" if life_table else "move[arm, s, state]"
    path = folder / "long.sga"
    path.write_text(f"""index month = 0 to {months}
index state = 1 to 20
index arm = usual, A, B
param counts[a in state, b in state] = {counts.tolist()}
param p[a in state, b in state] ~ dirichlet(counts)
param risk[arm] ~ [1, lognormal(-0.2, 0.08), lognormal(-0.35, 0.1)]
param price[arm] ~ [0, gamma(50, 2), gamma(50, 4)]
param care[state] ~ gamma(25, 4 + state)
param quality[state] ~ beta(90 - 3 * state, 10 + 3 * state)
param rate = 3%
param move[arm, a in state, b in state] =
  if a == b then 1 - risk[arm] * (1 - p[a, a]) else risk[arm] * p[a, b]
{aging * life_table}
param share[month, arm, state] = if month == 0 then state == 1
  else sum(share[month - 1, arm, s] * {step} for s in state)
param spent[month, arm] = sum(share[month, arm, s] * (care[s] + price[arm]) for s in 1 to 19)
param lived[month, arm] = sum(share[month, arm, s] * quality[s] / 12 for s in 1 to 19)
def total(flow, arm) = sum(flow[t, arm] / (1 + rate)^(t / 12) for t in month)
query extra = total(spent, A) - total(spent, usual)
query gained = total(lived, A) - total(lived, usual)
query icer = mean(extra) / mean(gained)
query alive[month] = 1 - share[month, usual, 20]
decision fund {{
  willingness_to_pay: 30_000
  option usual_care {{ cost: total(spent, usual); effect: total(lived, usual) }}
  option drug_a {{ cost: total(spent, A); effect: total(lived, A) }}
  option drug_b {{ cost: total(spent, B); effect: total(lived, B) }}
}}""")
    return path


def sick_sicker() -> Iterator[dict[str, Any]]:
    def run(text: str, only: list[str] | None) -> tuple[float, list[Any]]:
        model = sgalang.loads(text)
        return timed(lambda seed: model.run(seed=seed, jobs=1, only=only), range(3))

    for text, title in ((PLAIN, "queries and decision"), (WITH_SERIES, "the same with its series")):
        ours, results = run(text, ["queries", "decisions"])
        option = results[0].decisions["fund"].options["drug_b"]
        by_hand = partial(net_benefits, _PILOT, series=text is WITH_SERIES)
        theirs, [pilot, *_] = timed(by_hand, range(3))
        assert abs(pilot[2].mean() - option.mean) < 5 * pilot[2].std() / _PILOT**0.5
        # Plain draws need 250,000 worlds for the default tolerance; our own error is far smaller.
        scaled = theirs / (_PILOT * 0.002**2)
        yield row(f"Sick-Sicker, {title}", "plain NumPy", ours, scaled, 0.5, scaled=True)
    whole = run(PLAIN, None)[0]
    swept = run(f"{PLAIN}\nsweep wtp = 0 to 200_000 {{ steps: 40 }}", None)[0]
    yield row("Sick-Sicker with a sweep of 41 points", "the same with none", swept, whole, 1 / 1.5)


def _run(path: Path) -> tuple[float, float]:
    return python("-m", "sgalang", "run", path, "--jobs", 1)


def short_cohorts(folder: Path) -> Iterator[dict[str, Any]]:
    for form, text_for in (("written out", written_out), ("indexed", indexed)):
        for cycles in (40, 100):
            (folder / "m.sga").write_text(text_for(cycles))
            ours, theirs = beside_an_import("-m", "sgalang", "run", folder / "m.sga", "--jobs", 1)
            yield row(
                f"`run`, {cycles} cycles, {form}", "`import scipy.stats`", ours, theirs, 1 / 3
            )
        (folder / "m.sga").write_text(text_for(1000))
        yield row("the same with 1,000", "ours with 100", _run(folder / "m.sga")[0], ours, 1 / 12)


def long_cohorts(folder: Path) -> Iterator[dict[str, Any]]:
    for life_table in (False, True):
        title = "20 states, 1,200 months, 3 arms" + ", a life table" * life_table
        path = long_cohort(1200, folder, life_table)
        compiling = python("-m", "sgalang", "check", path)[0]
        yield row(f"`check`, {title}", "the goal", compiling, 2, 1)
        seconds, memory = _run(path)
        assert memory < 1024
        yield row(f"`run`, the same, in {memory:.0f} MB", "the goal", seconds, 20, 1)
    tenth = _run(long_cohort(120, folder, True))[0]
    yield row("the same", "ours with 120 months", seconds, tenth, 1 / 12)


def measure() -> Iterator[dict[str, Any]]:
    yield from sick_sicker()
    with tempfile.TemporaryDirectory() as name:
        yield from short_cohorts(Path(name))
        yield from long_cohorts(Path(name))
