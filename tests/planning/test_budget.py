"""The best affordable set, against every set valued in closed form."""

import itertools
import json
import math
import os
import subprocess
import sys

import pytest
from planning.truths import close, normal_gain, run

SPREADS = {"a": 3.0, "b": 2.0, "c": 1.9, "d": 0.3}
COSTS = {"a": 0.30, "b": 0.16, "c": 0.17, "d": 0.05}
PARTS = "\n".join(f"param {n} ~ normal(0, {SPREADS[n]}) {{ cost: {COSTS[n]} }}" for n in SPREADS)
CHOICE = "\ndecision go { option yes = 0.5 + a + b + c + d; option no = 0 }\n"


def gain(names):
    return normal_gain(0.5, math.hypot(*(SPREADS[name] for name in names))) if names else 0


@pytest.mark.parametrize("budget", [0.01, 0.2, 0.35, 10])
def test_the_best_set_of_matters(budget):
    found = run(PARTS + CHOICE + f"budget {budget}").budget
    sets = (s for size in range(5) for s in itertools.combinations(SPREADS, size))
    affordable = [s for s in sets if sum(map(COSTS.get, s)) <= budget]
    best = max(affordable, key=lambda s: gain(s) - sum(map(COSTS.get, s)))
    order = [step.name for step in found.steps]
    assert sorted(order) == list(best)
    assert found.exhaustive
    assert found.left_out.keys() == SPREADS.keys() - set(best)
    for at, step in enumerate(found.steps):
        close(step.value, step.error, gain(order[: at + 1]), 0.01)
        returns = {n: (gain([*order[:at], n]) - gain(order[:at])) / COSTS[n] for n in order[at:]}
        assert step.name == max(returns, key=returns.get)
    assert found.net == pytest.approx(found.value - sum(map(COSTS.get, best)))


def test_two_that_are_worthless_alone_are_found_together():
    found = run(
        """assume a support 0.5 { cost: 1 }
        assume b support 0.5 { cost: 2 }
        assume idle support 0.5 { cost: 0.1 }
        decision d { option go = if a == b then 100 else -100; option stop = 0 }
        plan hint on a { if_true: 0.6; if_false: 0.4; cost: 0.9 }
        plan unpriced on a { ratio: 3 }
        budget 3"""
    ).budget
    assert [(step.name, step.value, step.error) for step in found.steps] == [
        ("a", 0, 0),
        ("b", 50, 0),
    ]
    assert found.left_out == {
        "hint": "what is left of the budget does not cover it",
        "idle": "it bears on no decision",
        "unpriced": "it has no `cost`",
    }


def test_one_size_of_a_plan_at_most_and_no_plan_twice():
    found = run(
        """param a ~ normal(0, 1)
        query q = a
        plan survey ~ normal(a, 10 / sqrt(cases)) { cases: 100, 300, 900; cost: cases }
        plan pilot ~ normal(a, 1) { cost: 150 }
        plan bundle = survey and pilot { cost: 600 }
        budget 500"""
    ).budget
    assert [(step.name, step.cost) for step in found.steps] == [("pilot", 150), ("survey", 300)]
    assert found.is_share
    assert found.net is None
    close(found.value, found.error, 0.8, 0.005)


def test_costs_in_another_unit_are_not_subtracted():
    result = run(
        """param a ~ normal(0, 1)
        decision d { option go = a; option stop = 0; unit: "lives" }
        plan pilot ~ normal(a, 1) { cost: 20_000; unit: "USD" }
        budget 30_000"""
    )
    [warning] = result.model.warnings
    assert "USD" in warning.message
    assert "lives" in warning.message
    assert result.plans["pilot"].decisions["d"].net is None
    assert [step.name for step in result.budget.steps] == ["pilot"]
    assert result.plans["pilot"].decisions["d"].null_because[1:] in " ".join(str(result).split())


def test_among_too_many_sets_the_widest_matters_are_chosen():
    text = "\n".join(f"param p{at} ~ normal(0, {1.2**at}) {{ cost: 0.1 }}" for at in range(14))
    total = " + ".join(f"p{at}" for at in range(14))
    text += f"\ndecision d {{ option go = {total}; option stop = 0 }}\nbudget 0.4"
    found = run(text, tolerance=0.005).budget
    assert not found.exhaustive
    assert [step.name for step in found.steps] == ["p13", "p12", "p11", "p10"]
    spread = math.hypot(*(1.2**at for at in range(10, 14)))
    close(found.value, found.error, normal_gain(0, spread), 0.1)


def test_the_same_bytes_for_any_jobs_and_hash_seed(tmp_path):
    path = tmp_path / "model.sga"
    path.write_text(
        PARTS
        + CHOICE
        + """node Y ~ bernoulli(logistic(a + b))
        plan pilot ~ normal(a + c, 1) { cost: 0.1 }
        plan count { measure: Y; cases: 3, 3_000; cost: 0.1 }
        budget 0.3"""
    )
    command = [sys.executable, "-m", "sgalang", "run", str(path), "--json", "--only", "plans"]
    outputs = {
        subprocess.run(
            [*command, "--tolerance", "0.02", "--jobs", number],
            env=os.environ | {"PYTHONHASHSEED": number},
            capture_output=True,
            check=True,
        ).stdout
        for number in "12"
    }
    [output] = outputs
    assert json.loads(output)["budget"]["steps"]
