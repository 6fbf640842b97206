"""What data make rare is searched only where it may hide a loss."""

import numpy as np
import pytest
from running import assert_near, posterior_of
from scipy import stats

import sgalang
from sgalang.analysis.conditions import condition
from sgalang.analysis.estimate import estimate
from sgalang.engine.rare import seeking

LINKS, SIZE = 3, 200_000


@pytest.mark.parametrize("loss", [0, 1e4])
def test_an_arrow_that_a_figure_all_but_proves_is_followed_only_to_a_great_loss(loss, monkeypatch):
    followed, follow = [], seeking._Searches.follow
    monkeypatch.setattr(
        seeking._Searches, "follow", lambda *args: (followed.append(args), follow(*args))
    )
    lines = ["node N0 ~ bernoulli(0.5)", f"query q = ate(N0, N{LINKS})"]
    for at in range(1, LINKS + 1):
        lines += [f"param b{at} ~ 0.8 to 1.2", f"edge N{at - 1} -> N{at} support 0.85"]
        lines.append(f"node N{at} = b{at} * N{at - 1} + normal(0, 1)")
    lines += ["observe o = 1 ~ normal(q, 0.22)", f"query net = q - {loss} * (1 - (N1 -> N2))"]
    posterior = posterior_of("\n".join(lines))
    found = estimate(posterior, posterior.model.queries["net"].value)
    # The product of the slopes is lognormal, and counts only where every arrow holds.
    low, high = np.log([0.8, 1.2])
    spread = (high - low) / 2 / stats.norm.ppf(0.95) * LINKS**0.5
    slopes = stats.lognorm.ppf((np.arange(SIZE) + 0.5) / SIZE, spread, scale=0.96 ** (LINKS / 2))
    whole, broken = 0.85**LINKS * stats.norm.pdf(1, slopes, 0.22), stats.norm.pdf(1, 0, 0.22)
    total = whole.mean() + (1 - 0.85**LINKS) * broken
    assert found.converged and bool(followed) == bool(loss)
    assert_near(found, ((whole * slopes).mean() - loss * 0.15 * broken) / total)


def test_rows_that_skip_most_mediators_raise_no_alarm_of_rare_worlds(tmp_path):
    """Conditioning on them brings in coefficients that are always 0, as a hidden loss is."""
    rng, lines = np.random.default_rng(1), ["node N0 ~ bernoulli(0.5)"]
    columns = [rng.integers(2, size=400)]
    for at in range(1, 9):
        far = max(at - 3, 0)
        columns.append(0.8 * columns[-1] + 0.2 * columns[far] + rng.normal(0, 0.5, 400))
        side = f"c{at} * N{far}" if at in (2, 5, 7) else f"0.2 * N{far}"
        lines += [f"param c{at} ~ normal(0.2, 0.1)"] * (at in (2, 5, 7))
        lines.append(f"param b{at} ~ 0.6 to 1.1")
        lines.append(f"node N{at} = b{at} * N{at - 1} + {side} + normal(0, 0.5)")
        lines += [f"edge N{at - 1} -> N{at} support 0.8 else N{at - 1} = 0"] * (at in (4, 5, 7))
    rows = np.column_stack([columns[at] for at in (0, 2, 5, 8)])
    np.savetxt(tmp_path / "rows.csv", rows, "%.3f", ",", header="N0,N2,N5,N8", comments="")
    lines += ['data trial from "rows.csv" { randomized: N0 }', "query q = ate(N0, N8)"]
    (tmp_path / "m.sga").write_text("\n".join(lines))
    posterior = condition(sgalang.load(tmp_path / "m.sga"), sgalang.Settings()).posterior
    found = estimate(posterior, posterior.model.queries["q"].value)
    effects = [1.0]
    for at in range(1, 9):
        effects.append(0.8 * effects[-1] + 0.2 * effects[max(at - 3, 0)])
    assert found.converged and abs(found.mean - effects[-1]) < 3 * found.sd < 0.4
