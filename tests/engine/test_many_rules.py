"""Rules and findings that tie many assumptions together, against a list of all the models."""

import itertools

import numpy as np
import pytest
from running import answer, assert_near
from scipy import stats

from sgalang.engine.rare import seeking

SUPPORTS = np.linspace(0.6, 0.97, 14)
HOLDING = np.array(list(itertools.product([0, 1], repeat=len(SUPPORTS))))
COUNTS = HOLDING.sum(axis=1)
COUNT = f"({' + '.join(f'a{at}' for at in range(len(SUPPORTS)))})"
NOISE = "tanh(z)"  # its mean is 0, and no exact rule knows that


def asked(known, query):
    lines = [f"assume a{at} support {each}" for at, each in enumerate(SUPPORTS)]
    return answer("\n".join([*lines, *known, "param z ~ normal(0, 1)", f"query q = {query}"]))


def mean(values, weights):
    chances = np.where(HOLDING, SUPPORTS, 1 - SUPPORTS).prod(axis=1)
    return np.average(values, weights=chances * weights)


@pytest.fixture
def climbs(monkeypatch):
    made, climb = [], seeking.Climb
    monkeypatch.setattr(seeking, "Climb", lambda *a, **k: made.append(a) or climb(*a, **k))
    return made


@pytest.mark.parametrize(
    ("rule", "kept"), [(">= 6", COUNTS >= 6), ("<= 8", COUNTS <= 8), ("<= 7", COUNTS <= 7)]
)
def test_a_count_that_is_often_or_seldom_met_starts_no_long_search(rule, kept, climbs):
    found = asked([f"require {COUNT} {rule}"], f"log(1 + {COUNT}) + {NOISE}")
    assert found.converged
    assert_near(found, mean(np.log(1 + COUNTS), kept))
    assert len(climbs) <= len(SUPPORTS)


@pytest.mark.parametrize(
    ("loss", "values"),
    [
        (
            "1e7 * (not (a9 or a10 or a11 or a12 or a13))",
            1e7 * (1 - HOLDING[:, 9:]).prod(axis=1),
        ),
        (f"1e4 * ({COUNT} <= 6)", 1e4 * (COUNTS <= 6)),
        (f"exp(3 * (10 - {COUNT}))", np.exp(3 * (10 - COUNTS))),
        (f"{COUNT} + 1e6 * (z > 4.5)", COUNTS + 1e6 * stats.norm.sf(4.5)),
    ],
)
def test_a_rare_loss_is_weighed_under_a_count(loss, values):
    found = asked([f"require {COUNT} >= 6"], f"{NOISE} + {loss}")
    assert found.converged
    assert_near(found, mean(values, COUNTS >= 6))


def test_a_loss_in_a_seldom_read_row_of_a_long_table_is_found():
    rows = ", ".join(f"{at / 100 - 0.195:.3f}: 0.025" for at in range(40))
    lines = ["param z ~ normal(0, 1)", f"param cost ~ discrete({rows}, 1e8: 1e-7)"]
    found = answer("\n".join([*lines, f"query q = {NOISE} + cost"]))
    assert_near(found, 10)


def test_a_chain_of_findings_is_conditioned_on_exactly():
    pairs = list(itertools.pairwise(range(len(SUPPORTS))))
    known = [
        f"observe e{i} = 1 ~ bernoulli(if a{i} and a{j} then 0.1 else if a{j} then 0.4 else 0.9)"
        for i, j in pairs
    ]
    chances = [np.where(HOLDING[:, j], np.where(HOLDING[:, i], 0.1, 0.4), 0.9) for i, j in pairs]
    found = asked(known, f"log(1 + {COUNT}) + {NOISE}")
    assert (found.method, found.converged) == ("quasi-Monte Carlo", True)
    assert_near(found, mean(np.log(1 + COUNTS), np.prod(chances, axis=0)))


def test_worlds_that_a_rule_bars_are_not_sought(climbs):
    found = answer(
        """
        param a ~ normal(0, 1)
        param b ~ normal(0, 1)
        require a < b + 1 and (a > -1 or b > -1)
        query q = tanh(a * b)
        """
    )
    assert found.converged
    assert not climbs


@pytest.mark.parametrize("fix", [{}, {"a0": False, "a1": True}])
def test_a_cap_on_a_sum_of_uncertain_amounts_that_may_each_be_absent(fix):
    lines = [f"assume a{at} support 0.7\nparam w{at} ~ lognormal(0, 0.5)" for at in range(8)]
    total = " + ".join(f"a{at} * w{at}" for at in range(8))
    lines += [f"require {total} < 5", "evidence e on a2 { ratio: 3 }"]
    found = answer("\n".join([*lines, f"query q = log(1 + {total})"]), fix=fix)
    rng = np.random.default_rng(0)
    supports = [fix.get(f"a{at}", 0.875 if at == 2 else 0.7) for at in range(8)]
    totals = ((rng.random((2**21, 8)) < supports) * rng.lognormal(0, 0.5, (2**21, 8))).sum(axis=1)
    assert found.converged
    assert found.mean == pytest.approx(np.log1p(totals[totals < 5]).mean(), abs=0.003)


def ordered(count, more=""):
    lines = [f"param w{at} ~ normal(0, 1)" for at in range(count)]
    lines += [f"require w{at} < w{at + 1} + 1" for at in range(count - 1)]
    draws = np.random.default_rng(0).standard_normal((2_000_000, count))
    kept = draws[(np.diff(draws) > -1).all(axis=1)]
    return answer("\n".join([*lines, more, "query q = w0"])), kept


def test_rules_that_one_world_in_twenty_meets_need_no_chains():
    found, kept = ordered(10)
    assert (found.method, found.converged) == ("importance sampling", True)
    assert found.mean == pytest.approx(kept[:, 0].mean(), abs=0.012)


def test_rules_beside_an_observation_are_not_left_to_hamiltonian_chains():
    found, kept = ordered(10, "observe o = 1 ~ normal(w4, 0.5)")
    truth = np.average(kept[:, 0], weights=stats.norm(1, 0.5).pdf(kept[:, 4]))
    assert found.converged
    assert "Hamiltonian" not in found.method
    assert found.mean == pytest.approx(truth, abs=4 * np.hypot(found.error, 0.005))


def test_rows_that_a_stand_in_never_reads_are_not_sought(climbs):
    found = answer(
        """
        node X ~ bernoulli(0.5)
        node K ~ bernoulli(0.5)
        node Y ~ table(X, K) {
          X=0, K=0: 0.2; X=0, K=1: 0.4; X=1, K=0: 0.6; X=1, K=1: 0.9; certainty: 15
        }
        edge X -> Y support 0.8 else X = 0
        query q = tanh(ate(X, Y))
        """
    )
    assert found.converged
    assert not climbs
