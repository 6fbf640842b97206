"""What an input is worth, where a lead is a sawtooth in it and other inputs are far louder."""

import numpy as np
import pytest
from running import run
from scipy import stats

import sgalang

OTHERS = """param y ~ uniform(0, 1); param z ~ normal(0, 1)
assume a support 0.2; assume b support 0.7; assume c support 0.2
"""
FLAT, SAW = "param x ~ uniform(0, 1)\n", "mod(30 * x, 1) - 0.5"
BELL, WIDE_SAW = "param x ~ normal(0, 1); param w ~ normal(0, 1)\n", "mod(5 * x, 1) - 0.5"
SERIES = "index year = 1 to 30; param e[year] ~ normal(0, 1)\n"


def assert_worth(text, lead, truth, attributes=""):
    decision = f"\ndecision d {{ option go = {lead}; option stop = 0; {attributes} }}"
    for seed in range(3):
        found = run(OTHERS + text + decision, only=["decisions"], seed=seed).decisions["d"]
        margin = min(4 * found.evppi_error["x"], 0.02, truth / 3)
        assert found.evppi["x"] == pytest.approx(truth, abs=margin)


@pytest.mark.parametrize(
    "noise",
    [
        "30 * (a and b and c) - 0.84",
        "12 * y - 6",
        "40 * a * (y - 0.5)",
        "5 * z + 12 * y - 6",
        "6 * z * y",
        "20 * x * z",
        "20 * (x - 0.5) * z",
        "sum(e[t] for t in year)",
    ],
)
def test_independent_inputs_do_not_hide_it(noise):
    assert_worth(FLAT + SERIES, f"{SAW} - ({noise})", 1 / 8)


@pytest.mark.parametrize(
    ("text", "lead"),
    [
        (FLAT + "param w ~ normal(x, 6)", f"{SAW} + w - x"),
        ("param x ~ normal(z, 1)", f"{WIDE_SAW} + 6 * z - 3 * x"),
        (BELL + "observe o = 0 ~ normal(x + w, 1)", f"{WIDE_SAW} + 8 * w + 4 * x"),
        (BELL + "observe o = 0 ~ student_t(4, x * w, 1)", f"{WIDE_SAW} + 8 * w"),
    ],
)
def test_inputs_that_depend_on_it_do_not_hide_it(text, lead):
    assert_worth(text, lead, 1 / 8)


@pytest.mark.parametrize(
    ("detail", "truth"),
    [(f"b * ({SAW})", 0.7 / 8), (f"{SAW} - 0.2", 0.3**2 / 2), ("mod(3000 * x, 1) - 0.5", 1 / 8)],
)
def test_it_may_hang_on_an_assumption_or_seldom_win_or_be_very_fine(detail, truth):
    assert_worth(FLAT, f"{detail} + 8 * z", truth)


def test_detail_that_another_input_blurs_is_worth_nothing():
    decision = "decision d { option go = mod(30 * x + y, 1) - 0.5 + 8 * z; option stop = 0 }"
    text = OTHERS + FLAT + decision
    for seed in range(3):
        assert run(text, only=["decisions"], seed=seed).decisions["d"].evppi["x"] < 0.005


def test_it_is_found_for_the_worst_part():
    leads = (
        (np.arange(400)[:, None] + 0.5) / 400
        - 0.11
        + 2 * stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    )

    def worst_part(stopped):
        chosen = np.sort(np.where(np.arange(400)[:, None] < stopped, 0, leads), axis=None)
        return chosen[: chosen.size * 9 // 10].mean()

    truth = max(map(worst_part, range(0, 400, 10))) - max(worst_part(0), 0)
    assert_worth(FLAT, f"{SAW} + 0.39 + 2 * z", truth, "worst: 90%")


@pytest.mark.parametrize("detail", [f"{SAW} + y / 1e3", "mod(30 * x + 20 * y, 1) - 0.5"])
def test_a_group_is_worth_a_members_detail_or_their_joint_one(detail):
    decision = f"decision d {{ option go = {detail} + 9 * z; option stop = 0 }}"
    found = sgalang.loads(f"{OTHERS}{FLAT}{decision}\ngroup g = x, y").run().groups["g"]
    assert found.decisions["d"].evppi == pytest.approx(1 / 8, abs=0.01)
