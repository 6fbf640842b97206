"""Supports after data, against the evidence worked out apart."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import sgalang


def fitted(folder, model, **columns):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(folder / "d.csv", rows, "%.8f", ",", header=",".join(columns), comments="")
    (folder / "m.sga").write_text(model + '\ndata d from "d.csv"')
    return sgalang.load(folder / "m.sga").run(only=["queries"])


def log_evidence(log_joint, size):
    """On a grid about the mode, which is laid again to suit the spread that it finds."""
    top = optimize.minimize(
        lambda x: -log_joint(x[:, None])[0], np.full(size, -1.0), method="Powell"
    )
    root, steps = (
        0.05 * np.eye(size),
        np.reshape(np.meshgrid(*[np.linspace(-9, 9, 61)] * size), (size, -1)),
    )
    for _ in range(3):
        grid = top.x[:, None] + root @ steps
        logs, volume = log_joint(grid), np.prod(np.diag(root) * 0.3)
        root = np.linalg.cholesky(
            np.atleast_2d(np.cov(grid, aweights=special.softmax(logs), ddof=0))
        )
    return special.logsumexp(logs) + np.log(volume)


def test_data_lift_an_arrow_despite_a_vague_prior(tmp_path):
    rng = np.random.default_rng(2)
    x = rng.normal(size=800)
    y = rng.random(800) < special.expit(0.25 * x)
    model = """param a ~ normal(0, 10)
param b ~ normal(0, 10)
node X
node Y ~ bernoulli(logistic(a + b * X))
edge X -> Y support 0.5 else X = 0
query q = b"""

    def log_joint(point):
        line = point[0] + (x[:, None] * point[1] if len(point) > 1 else 0)
        return special.log_expit((2 * y[:, None] - 1) * line).sum(0) + stats.norm.logpdf(
            point, 0, 10
        ).sum(0)

    truth = special.expit(log_evidence(log_joint, 2) - log_evidence(log_joint, 1))
    found = fitted(tmp_path, model, X=x, Y=y).assumptions["X->Y"]
    assert 0.05 < truth < 0.995 and found.support == pytest.approx(truth, abs=0.004)


def test_a_choice_between_two_forms(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 5, 600)
    y = rng.poisson(np.exp(0.4 * x))
    model = """param a ~ normal(0, 10)
param b ~ normal(0, 10)
param c ~ lognormal(0, 1)
choice form { line: 0.5; curve: 0.5 }
node X
node Y ~ poisson(if form == line then exp(a + b * X) else exp(a) * X^c)
query q = a"""

    def joint(shape, sd):
        def log_joint(point):
            prior = stats.norm.logpdf(point[0], 0, 10) + stats.norm.logpdf(point[1], 0, sd)
            line = point[0] + shape(point[1])
            return (y[:, None] * line - np.exp(line)).sum(0) + prior

        return log_evidence(log_joint, 2)

    odds = joint(lambda b: x[:, None] * b, 10) - joint(lambda c: np.log(x)[:, None] * np.exp(c), 1)
    found = fitted(tmp_path, model, X=x, Y=y).choices["form"]["line"]
    assert abs(odds) < 5 and found == pytest.approx(special.expit(odds), abs=0.005)


def test_twenty_arrows(tmp_path):
    """With orthogonal columns, the arrows are independent given the unknown sd."""
    rng, size = np.random.default_rng(3), 400
    columns = np.linalg.qr(rng.normal(size=(size, 20)))[0] * size**0.5
    y = columns @ np.linspace(0, 0.25, 20) + rng.normal(size=size)
    model = "param sd ~ exponential(2)\nquery q = sd\n"
    model += f"node Y ~ normal({' + '.join(f'b{i} * X{i}' for i in range(20))}, sd)\n"
    for i in range(20):
        model += f"param b{i} ~ normal(0, 1)\nnode X{i}\nedge X{i} -> Y support 0.4 else X{i} = 0\n"
    sds, along = np.linspace(0.7, 1.5, 800)[:, None], y @ columns / size**0.5
    odds = stats.norm.logpdf(along, 0, np.sqrt(sds**2 + size)) - stats.norm.logpdf(along, 0, sds)
    logs = (
        stats.norm.logpdf(y, 0, sds).sum(1)
        - sds[:, 0] / 2
        + np.log(0.6 + 0.4 * np.exp(odds)).sum(1)
    )
    truths = special.softmax(logs) @ special.expit(odds + np.log(0.4 / 0.6))
    result = fitted(tmp_path, model, Y=y, **{f"X{i}": columns[:, i] for i in range(20)})
    assert [result.assumptions[f"X{i}->Y"].support for i in range(20)] == pytest.approx(
        truths, abs=0.02
    )
    assert result.checks.converged


def test_an_arrow_under_a_likelihood_with_steps():
    text = """param b ~ normal(0, 50)
assume a support 0.5
observe o = 4 ~ normal(floor(a * b), 1)
query q = a"""
    values = np.arange(-20, 30)
    chances = np.diff(stats.norm.cdf(np.r_[values, 30], 0, 50))
    held = chances @ stats.norm.pdf(4, values)
    found = sgalang.loads(text).run(only=["queries"]).queries["q"]
    assert found.mean == pytest.approx(held / (held + stats.norm.pdf(4)), abs=0.002)


@pytest.mark.parametrize("slope", [0.28, 0.33])
def test_a_slope_converges_though_its_prior_stands_where_the_arrow_fails(tmp_path, slope):
    rng = np.random.default_rng(2)
    x = rng.normal(size=800)
    y = rng.random(800) < special.expit(slope * x)
    model = """param b ~ normal(0, 10)
node X
node Y ~ bernoulli(logistic(b * X))
edge X -> Y support 0.5 else X = 0
query q = b"""
    result, grid = fitted(tmp_path, model, X=x, Y=y), np.linspace(-0.5, 1.2, 1701)
    logs = special.log_expit(np.outer(grid, x * (2 * y - 1))).sum(axis=1) + 800 * np.log(2)
    weights = np.exp(logs) * stats.norm.pdf(grid, 0, 10) * 0.001
    fails, found = 1 / (1 + weights.sum()), result.queries["q"]
    mean = fails * weights @ grid
    assert 1e-4 < fails < 0.02 and found.converged and result.params["b"].converged
    assert found.mean == pytest.approx(mean, abs=0.02 * found.sd)
    assert found.sd == pytest.approx((fails * (100 + weights @ grid**2) - mean**2) ** 0.5, rel=0.05)


def test_twenty_arrows_with_one_uncertain_support_and_one_scale():
    seen = np.r_[0.55, -0.4, 0.25, 0.15, np.linspace(-0.13, 0.13, 16)].round(3)
    lines = ["param s ~ exponential(1)", "param p ~ beta(1, 1)", "query q = p"]
    for at, each in enumerate(seen):
        lines += [f"param b{at} ~ normal(0, s)", f"assume a{at} support p"]
        lines.append(f"observe o{at} = {each} ~ student_t(1e4, a{at} * b{at}, 0.06)")
    s, p = np.arange(0.002, 4, 0.004)[:, None, None], np.arange(0.0025, 1, 0.005)[:, None]
    holding = p * stats.norm.pdf(seen, 0, np.hypot(s, 0.06))
    either = holding + (1 - p) * stats.norm.pdf(seen, 0, 0.06)
    weights = np.exp(-s) * either.prod(axis=2, keepdims=True)
    truth = (weights * holding / either).sum(axis=(0, 1)) / weights.sum()
    for seed in range(3):
        result = sgalang.loads("\n".join(lines)).run(only=["queries"], seed=seed)
        found = [result.assumptions[f"a{at}"].support for at in range(20)]
        assert result.queries["q"].effective_worlds > 0.45 * result.queries["q"].worlds
        assert result.checks.converged and found == pytest.approx(truth, abs=0.02)
