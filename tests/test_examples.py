from pathlib import Path

import numpy as np
import pytest

import sgalang

EXAMPLES = Path(__file__).parent.parent / "examples"
IMPORTED = {"strategies.sga"}


@pytest.mark.parametrize(
    "path",
    sorted(p for p in EXAMPLES.rglob("*.sga") if p.name not in IMPORTED),
    ids=lambda p: p.stem,
)
def test_each_example_compiles_without_warnings(path):
    assert sgalang.load(path).warnings == ()


def test_the_bcg_trials_agree_with_reml():
    model = sgalang.load(EXAMPLES / "bcg.sga")
    pooled, sloped = (
        model.run(only=[], fix={"moderates": holds}).params for holds in (False, True)
    )
    # The priors pull a little toward 0, and a posterior also averages over the spread.
    assert pooled["centre"].mean == pytest.approx(-0.7145, abs=0.02)
    assert sloped["slope"].mean == pytest.approx(-0.0291, abs=0.002)


def test_the_experts_example_recovers_its_trials_effect():
    model = sgalang.load(EXAMPLES / "elicitation/theory_of_change.sga")
    data, found = (
        model.datasets["trial"],
        model.run(only=["queries"], tolerance=0.02).queries["on_diet"],
    )
    arms = [
        np.average(data.columns["diet"], weights=data.counts * (data.columns["programme"] == x))
        for x in (0, 1)
    ]
    assert found.mean == pytest.approx(arms[1] - arms[0], abs=3 / data.cases**0.5)
    assert found.sd < found.prior.sd


@pytest.mark.parametrize("name", ["microcredit", "nutrition"])
def test_the_main_examples_raise_no_alarm(name):
    assert "NOT CONVERGED" not in str(sgalang.load(EXAMPLES / f"{name}.sga").run(jobs=1))
