"""Models that are too large to write out, against plain NumPy and closed forms."""

import numpy as np
import pytest
from running import assert_near, posterior_of, refusal, run
from scipy import integrate, special, stats

import sgalang
from sgalang.engine import cluster
from sgalang.engine.stacked import StackedTape
from sgalang.priorities.stress import stress
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import leaves

# One uncertain chance of staying, so that every mean is an integral in one dimension.
COHORT = """index month = 0 to 150
index state = well, sick, dead
index arm = usual, new
param stay ~ beta(190, 10)
param slowed ~ uniform(0.4, 0.8)
param price = 2
param fall[arm] = (1 - stay) * (if arm == new then slowed else 1)
param move[arm, a in state, b in state] = [[[stay, 1 - stay, 0], [0, 0.9, 0.1], [0, 0, 1]],
  [[1 - fall[new], fall[new], 0], [0, 0.9, 0.1], [0, 0, 1]]]
param share[month, arm, state] = if month == 0 then state == well
  else sum(share[month - 1, arm, s] * move[arm, s, state] for s in state)
param years[arm] = sum(share[t, arm, well] for t in month)
query lived = years[usual]
"""
STAY = stats.beta(190, 10)


def years(stay):
    return (1 - stay**151) / (1 - stay)


def test_twenty_states_for_a_century_follow_their_matrices(tmp_path):
    rng = np.random.default_rng(0)
    counts, dying = (
        rng.integers(0, 4, (20, 20)) + 300 * np.eye(20, dtype=int),
        rng.random(1201) / 200,
    )
    rows = "".join(f"{month},{each!r}\n" for month, each in enumerate(dying.tolist()))
    (tmp_path / "life.csv").write_text(f"month,dying\n{rows}")
    (tmp_path / "m.sga").write_text(f"""index month = 0 to 1200
        index state = 1 to 20
        index arm = 1 to 3
        param counts[a in state, b in state] = {counts.tolist()}
        param p[a in state, b in state] ~ dirichlet(counts)
        param dying[month] from "life.csv"
        param move[month, arm, a in state, b in state] =
          (b == 20) * dying[month] / arm + (1 - dying[month] / arm) * p[a, b]
        param share[month, arm, state] = if month == 0 then state == 1
          else sum(share[month - 1, arm, s] * move[month, arm, s, state] for s in state)
        query spent[arm] =
          sum(sum(share[t, arm, s] * s for s in state) / 1.002^t for t in month)""")
    model = sgalang.load(tmp_path / "m.sga")
    moves = [model.inputs[f"p[{a},{b}]"].value for a in range(1, 21) for b in range(1, 21)]
    tape = Tape([*(query.value for query in model.queries.values()), *moves])
    rows = np.array(np.broadcast_arrays(*tape({u: rng.random(4) for u in tape.inputs})))
    for arm, found in enumerate(rows[:3], 1):
        share, spent = np.tile(np.eye(20)[0], (4, 1)), np.ones(4)
        for month in range(1, 1201):
            moved = np.einsum("wa,abw->wb", share, rows[3:].reshape(20, 20, 4))
            share = moved * (1 - dying[month] / arm) + np.eye(20)[19] * dying[month] / arm
            spent += share @ np.arange(1, 21) / 1.002**month
        np.testing.assert_allclose(found, spent, rtol=1e-10)


def test_a_line_is_exact_at_its_start_and_an_arm_reads_only_its_own_inputs():
    result = run(
        f"{COHORT}query line[month, state] = share[month, usual, state]\n"
        "query all[month] = sum(share[month, new, s] for s in state)\n"
        "query ratio[month] = mean(share[month, usual, well]) / mean(lived)",
        tolerance=0.02,
    )
    found = result.queries
    assert_near(found["lived"], STAY.expect(years))
    assert_near(found["line[20,well]"], STAY.moment(20))
    assert_near(found["ratio[20]"], STAY.moment(20) / STAY.expect(years))
    assert (found["line[1,dead]"].mean, found["line[1,dead]"].method) == (0, "exact")
    assert (found["all[150]"].mean, found["all[150]"].sd) == (1, 0)
    assert [u.data for u in leaves(result.model.queries["lived"].value.sources)] == ["stay"]


def test_fixing_viewing_sweeping_and_stressing_reach_into_the_array():
    text = f"""{COHORT}
        decision d {{ option old = 0; option new = years[new] - years[usual] - price }}
        view sure {{ param stay = 0.9 }}
        sweep price = [0, 40]"""
    gain = years(1 - 0.1 * 0.5) - years(0.9)
    fix = {"stay": 0.9, "slowed": 0.5}
    result = run(text, fix=fix, only=["queries", "decisions"])
    assert result.decisions["d"].options["new"].mean == pytest.approx(gain - 2)
    assert [each.decisions["d"].best for each in result.sweeps["price"].points] == ["new", "old"]
    assert run(text, view="sure").queries["lived"].mean == pytest.approx(years(0.9))
    switches = stress(sgalang.loads(text), sgalang.Settings(fix=fix)).decisions["d"].switches
    assert [each.at for each in switches if each.name == "price"] == [pytest.approx(gain, 1e-3)]
    assert "is derived" in refusal(text, fix={"share[3,new,well]": 1})


def test_an_observed_member_moves_what_it_reads():
    def weighted(value):
        def term(stay):
            return value(stay) * STAY.pdf(stay) * stats.norm.pdf(0.5, stay**20, 0.02)

        return integrate.quad(term, 0.9, 0.999)[0]

    text = f"{COHORT}observe seen = 0.5 ~ normal(share[20, usual, well], 0.02)"
    assert_near(
        run(text, tolerance=0.02).queries["lived"], weighted(years) / weighted(np.ones_like)
    )


def test_a_sampler_has_the_slope_of_a_member():
    value = sgalang.loads(COHORT).queries["lived"].value
    levels = np.array([[0.2, 0.5, 0.9]])
    found, slopes = StackedTape([value], leaves(value.sources)).with_gradient(levels)
    np.testing.assert_allclose(found, years(STAY.ppf(levels[0])))
    rises = years(STAY.ppf(levels + 1e-6)) - years(STAY.ppf(levels - 1e-6))
    np.testing.assert_allclose(slopes, rises / 2e-6, rtol=1e-3)


def test_bounds_range_over_an_interval_that_the_array_reads():
    text = COHORT.replace("stay ~ beta(190, 10)", "stay in [0.9, 0.95]")
    assert run(text, tolerance=0.02).queries["lived"].bounds == pytest.approx(
        [years(0.9), years(0.95)]
    )


LEVELS = """index day = 0 to 300
index site = 1 to 25
param rise ~ normal(0, 1)
param keep ~ uniform(0.1, 0.2)
param level[day, site] = if day == 0 then rise else keep * level[day - 1, site] + (1 - keep) * rise
query q = rise + sum(sum({} for s in site) for t in day) / (301 * 25)
"""


def test_a_rare_loss_behind_a_gate_inside_an_array_is_found():
    found = run(LEVELS.format("max(level[t, s] - 4.5, 0) * 1e7"), tolerance=0.02).queries["q"]
    truth = 1e7 * (stats.norm.pdf(4.5) - 4.5 * stats.norm.sf(4.5))
    assert found.mean == pytest.approx(truth, rel=0.1) and abs(found.mean - truth) < 4 * found.error


def test_a_divisor_inside_an_array_that_takes_both_signs_leaves_no_mean():
    found = run(LEVELS.format("1 / level[t, s]"), tolerance=0.05).queries["q"]
    assert found.mean is None and "both signs" in found.null_because


def test_an_array_travels_to_a_cluster():
    posterior = posterior_of(COHORT)
    job = posterior.job([posterior.model.queries["lived"].value])
    sent = cluster._unpacked(cluster._packed(job))
    np.testing.assert_array_equal(sent.block(0, 0, 8, 0).values, job.block(0, 0, 8, 0).values)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("param x[a in n, b in n] = if a == 1 then x[900, b] else x[a - 1, b]", "form a cycle"),
        ("param x[a in n, b in n, c in n] = a", "limit of 10,000,000"),
        ("query q = sum(sum(sum(a * b * c for a in n) for b in n) for c in n)", "10,000,000"),
        (
            "param x[a in n, b in n] = if a == 1 then 1 else x[a - 1, b] + e[a - 1]\n"
            "param e[n] ~ normal(x[n, 1], 1)",
            "must be written out",
        ),
    ],
)
def test_what_is_too_large_is_refused_with_one_error(text, said):
    with pytest.raises(sgalang.SgaError) as caught:
        sgalang.loads(f"index n = 1 to 900\n{text}")
    [found] = [each for each in caught.value.diagnostics if each.severity == "error"]
    assert said in found.message and found.span and found.hint


def test_a_share_that_has_all_but_vanished_still_has_its_mean():
    text = COHORT.replace("beta(190, 10)", "beta(75, 25)").replace("query lived = years[usual]", "")
    found = run(f"{text}query line[month] = share[month, usual, well]", tolerance=0.01).queries
    truth = special.beta(75 + 150, 25) / special.beta(75, 25)
    assert all(each.converged for each in found.values())
    assert found["line[150]"].mean == pytest.approx(truth, rel=0.05, abs=0)
