"""Gaps between populations, against products worked out by hand."""

import random

import pytest
from scipy import stats

import sgalang

CHAIN = """
param b = 4
param unread = 1
node X ~ bernoulli(0.5)
node M = b * X + normal(0, 1)
node Y = 2 * M + normal(0, 1)
population trial
population district { param b = 3; param unread = 2; edge M -> Y support 0.5 }
query there in trial = E(Y[X=1] - Y[X=0])
query here in district = E(Y | do(X=1)) - E(Y | do(X=0))
"""
TWO = "query there in A = {0}\nquery here in B = {0}\n"


def gaps(text, **settings):
    return sgalang.loads(text).run(only=["queries"], **settings).gaps


def parts(text, **settings):
    [gap] = gaps(text, **settings)
    found = {part.name: part.amount for part in gap.split.parts}
    assert gap.split.start + sum(found.values()) == pytest.approx(gap.split.end, rel=1e-12)
    return found


def of_product(a, b):
    """The parts of the gap in a product, from each factor's two values."""
    return (a[1] - a[0]) * sum(b) / 2, (b[1] - b[0]) * sum(a) / 2


def test_two_spellings_of_one_effect_are_split_among_overrides_and_arrows():
    [gap] = gaps(CHAIN)
    assert (gap.start_query, gap.split.start, gap.split.end) == ("there", 8, 3)
    assert [each.name for each in gap.differences] == ["M->Y", "b"]
    assert (parts(CHAIN)["b"], parts(CHAIN)["M->Y"]) == pytest.approx(of_product((4, 3), (2, 1)))


def test_the_order_of_the_file_does_not_matter():
    lines = CHAIN.splitlines()
    random.Random(0).shuffle(lines)
    assert gaps("\n".join(lines)) == gaps(CHAIN)


def test_different_quantities_have_no_gap():
    assert gaps(CHAIN.replace("do(X=1)", "do(X=2)")) == []


def test_fixed_values_carry_into_the_parts():
    assert parts(CHAIN, fix={"district.M->Y": True}) == {"b": -2}
    assert parts(CHAIN, fix={"district.b": 4}) == {"M->Y": -4}


def test_each_population_keeps_what_was_learned_of_it():
    text = """
    param a ~ normal(0, 1) { each: population }
    param b = 1
    population A { param b ~ normal(2, 1) }
    population B { assume lit support 0.5; param b = 6 * lit; evidence e on lit { ratio: 3 } }
    observe one = 4 ~ normal(A.a, 1)
    observe two = 2 ~ normal(B.a, 1)
    observe three = 4 ~ normal(A.b, 1)
    """
    found = parts(text + TWO.format("a * b"))
    assert (found["a"], found["b"]) == pytest.approx(of_product((2, 1), (3, 4.5)))


def test_data_on_one_populations_own_types_apply_to_it_alone():
    text = """
    param size = 1
    node Y ~ types()
    population A { node Y ~ types() }
    population B { param size = 3 }
    data seen in A { Y=1: 8 }
    """
    found = parts(text + TWO.format("size * E(Y)"))
    assert (found["size"], found["Y"]) == pytest.approx(of_product((1, 3), (0.9, 0.5)))


def test_an_edge_drawn_for_each_population_under_a_further_hurdle():
    text = """
    node X ~ bernoulli(0.5)
    node Y = c * X + normal(0, 1)
    param c = 1
    edge X -> Y support 0.8 { each: population }
    population A
    population middle { param c = 2 }
    population B from middle { edge X -> Y support 0.5 }
    """
    found = parts(text + TWO.format("ate(X, Y)"))
    assert (found["c"], found["X->Y"]) == pytest.approx(of_product((1, 2), (0.8, 0.4)))


def test_without_a_mean_the_gap_in_medians_is_split():
    text = """
    param a = 1
    param b = 1
    param t ~ student_t(1, 1, 1)
    population A
    population B { param a = 2; param b = 5 }
    """ + TWO.format("a * b * t")
    assert gaps(text)[0].split.measure == "median"
    found = parts(text)
    assert (found["a"], found["b"]) == pytest.approx(of_product((1, 2), (1, 5)), abs=0.02)


def test_overrides_that_cannot_be_made_apart_share_a_part():
    text = """
    param p = 0.2
    param q = 0.7
    param size = 1
    node Y ~ bernoulli(p + q)
    population A
    population B { param p = 0.6; param q = 0.1; param size = 2 }
    """
    found = parts(text + TWO.format("size * E(Y)"))
    assert (found["size"], found["p and q"]) == pytest.approx(of_product((1, 2), (0.9, 0.7)))


def test_rows_of_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"s{n},{n},{n + 1}\n" for n in range(2, 14))
    (tmp_path / "sites.csv").write_text("site,a,b\n" + rows)
    text = """
    param a = 1
    param b = 1
    population site from "sites.csv" { param a = row.a; param b in [0, 2 * row.b] }
    """
    found = parts(text + "query x in s2 = a * b\nquery y in s5 = a * b")
    assert (found["a"], found["b"]) == pytest.approx(of_product((2, 5), (3, 6)))
    text += "query value in each site = a * b\n"
    assert gaps(text) == []
    furthest = [gap.end_population for gap in gaps(text + "query usual = a * b")]
    assert furthest == [f"s{n}" for n in range(13, 5, -1)]


def test_a_rare_loss_that_only_a_mixture_has_is_split_between_its_causes():
    text = """
    param z ~ normal(0, 1); param w ~ normal(0, 1)
    param exposed = 1; param size = 0; param shift = 0
    population A
    population B { param exposed = 0; param size = 1e6; param shift = 3 }
    """
    found = parts(
        text + TWO.format("tanh(w) + shift + exposed * size * (z + tanh(w) / 1e9 > 4.75)")
    )
    half = 1e6 * stats.norm.sf(4.75) / 2
    assert found == pytest.approx({"size": half, "exposed": -half, "shift": 3}, rel=0.05)


def test_a_mixture_that_leaves_its_domain_spoils_no_other_part():
    text = """
    param w ~ normal(0, 1); param low = 1; param high = 2; param shift = 0
    population A
    population B { param low = 5; param high = 9; param shift = 3 }
    """
    found = parts(text + TWO.format("shift + sqrt(high - low + tanh(w) / 1000)"))
    assert found == pytest.approx({"high and low": 1, "shift": 3}, abs=0.001)
