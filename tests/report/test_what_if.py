"""The panel, in real Chromium, against a run of the view that it exports."""

import base64
import zlib

import numpy as np
import pytest
from running import posterior_of

import sgalang
from sgalang.exhibits.draws import stored_draws

TANGLED = """
param b ~ normal(2, 0.5)
param lean ~ beta(4, 4)
assume lit support likely
assume roads support if lit then 0.8 else 0.3
assume rain support lean
assume local support 0.6 { each: population }
assume trust support fervour
param fervour = 0.8
require roads or rain
evidence survey on roads { if_true: 0.3; if_false: 0.8 }
node X ~ bernoulli(0.5)
node Y = (b * trust + lit + lean) * (1 + local) * X + normal(0, 1)
edge X -> Y support 0.9 { shared: true }
population trial
population district {
  param fervour = 0.5
  edge X -> Y support if roads then 0.9 else 0.4
}
query here in district = ate(X, Y)
query there in trial = ate(X, Y)
query works = here > 2
observe rct = 4 ~ normal(there, 2)
decision go { option adopt = here - 2; option reject = 0 }
decision careful { option adopt = here - 0.5; option reject = 0; worst: 50% }
"""
FAST = ("--only", "queries,decisions")


def opened(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("#panel")
    return page


def set_supports(panel, supports):
    for name, percent in supports.items():
        row = panel.locator(f'[data-name="{name}"]')
        if isinstance(percent, str):
            row.get_by_text(percent, exact=True).click()
        else:
            row.locator("input").fill(str(percent))


def shown(panel, name):
    return panel.locator(f'[data-answer="{name}"]')


def assert_agrees(panel, text):
    view = panel.locator("#view").text_content()
    due = sgalang.loads(text + view).run(view="what_if", only=["queries", "decisions"], jobs=1)
    for name, answer in due.queries.items():
        value, error = (
            float(shown(panel, name).get_attribute(f"data-{k}")) for k in ("value", "error")
        )
        assert error <= 0.05 * answer.sd + 1e-6
        margin = min(4 * (error + answer.error), 0.02 * abs(answer.mean) + 0.02)
        assert value == pytest.approx(answer.mean, abs=margin + 1e-6), view
    for name, decision in due.decisions.items():
        assert shown(panel, name).locator(".answer").text_content() == decision.best, view
    return due


def test_agrees_under_evidence_dependence_requirements_and_populations(page, report):
    panel, choices = opened(page, report(TANGLED, "report.html", *FAST)), set()
    for supports in (
        {"lit": 10, "rain": "False"},
        {"roads": 20, "local": 25},
        {"trust": "True", "district.X->Y": "True"},
        {"X->Y": 40, "trust": 30},
    ):
        set_supports(panel, supports)
        choices.add(assert_agrees(panel, TANGLED).decisions["go"].best)
        set_supports(panel, dict.fromkeys(supports, "Reset"))
    assert choices == {"adopt", "reject"}
    assert panel.locator("#export").is_hidden()


def test_a_small_ensemble_is_exact_and_leaves_the_threshold_out(page, report):
    text = """
    assume a support 0.95
    assume b support 0.5
    require a or b
    threshold 0.9
    query q = 10 * a + b
    """
    panel = opened(page, report(text))
    set_supports(panel, {"b": 20})
    assert "threshold 1" in panel.locator("#view").text_content()
    assert shown(panel, "q").get_attribute("data-error") == "0"
    assert_agrees(panel, text)
    set_supports(panel, {"a": "False", "b": "False"})
    assert shown(panel, "q").text_content() == "cannot say"
    assert "No model is left" in panel.locator("#draws-left").text_content()


def test_says_when_it_cannot_answer(page, report):
    text = """
    param size ~ normal(1, 0.1)
    assume freak support 1e-7
    assume rare support 0.001
    assume a support 0.5
    assume needs_a "Needs A" support if a then 0.5 else 0
    query q = size + 100 * freak + rare + needs_a
    """
    panel = opened(page, report(text, "report.html", *FAST))
    assert panel.locator('[data-name="needs_a"]').count() == 0
    assert "cannot stand in for another support of: Needs A" in panel.inner_text("#what-if")
    # No draw has `freak`, so the weights alone would not show that anything is amiss.
    for supports in ({"freak": 50}, {"freak": "Reset", "rare": "True"}):
        set_supports(panel, supports)
        assert panel.locator("#too-few").is_visible()
        assert shown(panel, "q").text_content() == "cannot say"
    set_supports(panel, {"rare": "Reset", "a": 90})
    assert_agrees(panel, text)


def test_stored_draws_keep_a_rare_loss():
    text = "assume a support 0.7\nparam n ~ normal(0, 1)\nparam k ~ poisson(1e-5)\n"
    posterior = posterior_of(text + "query q = 20 * a + tanh(n) - 1e6 * k")
    model = posterior.model
    stored = stored_draws(posterior, [model.queries["q"].value], [[model.inputs["a"]]])
    rows = np.frombuffer(zlib.decompress(base64.b64decode(stored["packed"])), "<f4")
    weights, values, *_ = rows.reshape(-1, stored["count"]).astype(float)
    assert np.average(values, weights=weights) == pytest.approx(14 - 10, abs=0.1)


def test_stored_draws_have_each_failure_of_many_though_one_is_far_rarer():
    supports = [1 - 1e-6, *[0.99] * 39]
    text = "".join(f"assume a{at} support {each}\n" for at, each in enumerate(supports))
    terms = " + ".join(f"a{at}" for at in range(40))
    posterior = posterior_of(f"{text}param n ~ normal(0, 1)\nquery q = n + {terms}")
    model = posterior.model
    groups = [[model.inputs[f"a{at}"]] for at in range(40)]
    stored = stored_draws(posterior, [model.queries["q"].value], groups)
    rows = np.frombuffer(zlib.decompress(base64.b64decode(stored["packed"])), "<f4")
    weights, _, *bands = rows.reshape(-1, stored["count"]).astype(float)
    failed = np.array(bands[::2]) > 0
    # Thinning keeps a part in 160 for each rare state; plain draws would have none of the first.
    assert failed.sum(axis=1).min() > stored["count"] / 320
    assert failed @ weights / weights.sum() == pytest.approx(1 - np.array(supports), rel=0.3)


def test_the_view_of_a_report_on_a_view_can_be_pasted(page, report):
    text = f"{TANGLED}view other {{ param b = 3; population district {{ param fervour = 0.2 }} }}\n"
    panel = opened(page, report(text, "report.html", *FAST, "--view", "other"))
    set_supports(panel, {"lit": 30, "district.X->Y": 90})
    assert_agrees(panel, text)


def test_a_fixed_assumption_has_no_slider_and_says_why(page, report):
    panel = opened(page, report(TANGLED, "report.html", *FAST, "--fix", "lit=true"))
    assert panel.locator('[data-name="lit"]').count() == 0
    assert "as known, so no support could move them: lit" in panel.inner_text("#what-if")
