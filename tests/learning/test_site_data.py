"""One file with the rows of every site."""

import numpy as np
import pytest
from scipy import special, stats

import sgalang

MODEL = """
param mu ~ normal(0, 5)
param tau ~ normal(0, 1) { min: 0 }
param level = 0
node Y ~ normal(level, 1)
population school from "d.csv" { site: school; param level ~ normal(mu + row.size, tau) }
data pupils in each school from "d.csv" { site: school }
query spread = tau
"""


def loaded(folder, rows, model=MODEL):
    (folder / "d.csv").write_text("school,size,Y\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    (folder / "m.sga").write_text(model)
    return sgalang.load(folder / "m.sga")


def test_a_normal_hierarchy_of_sixty_sites(tmp_path):
    rng = np.random.default_rng(0)
    sizes, shifts = rng.integers(2, 12, 60), rng.integers(3, size=60)
    site = rng.permutation(np.repeat(np.arange(60), sizes))
    y = (1 + shifts + 0.6 * rng.normal(size=60))[site] + rng.normal(size=len(site))
    model = loaded(tmp_path, zip(site, shifts[site], y, strict=True))
    means, taus = np.bincount(site, y) / sizes - shifts, np.linspace(0.002, 2, 500)
    logs = [
        stats.multivariate_normal.logpdf(means, cov=25 + np.diag(tau**2 + 1 / sizes)) - tau**2 / 2
        for tau in taus
    ]
    found = model.run(only=["queries"]).queries["spread"]
    assert not model.warnings and found.converged
    assert found.mean == pytest.approx(special.softmax(logs) @ taus, abs=0.04 * found.sd)
    assert model.run(only=["queries"], without="pupils").queries["spread"].mean == pytest.approx(
        0.7979, 1e-3
    )


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([("a", 1, 0), ("", 1, 0)], "row 3, column `school`: the site is missing"),
        ([("Bo", 1, 0), ("bo.", 1, 0)], "row 3.*may or may not be the site `Bo`"),
        ([("7", 1, 0), ("007", 1, 0)], "may or may not be the site `7`"),
        (
            [("a", 1, 0), ("b", 2, 0), ("a", 3, 0)],
            "row 4, column `size`: it is 3 here, but 1 in row 2",
        ),
    ],
)
def test_faults_name_their_rows(tmp_path, rows, words):
    with pytest.raises(sgalang.SgaError, match=words):
        loaded(tmp_path, rows)


def test_in_each_needs_its_column(tmp_path):
    with pytest.raises(sgalang.SgaError, match="go together"):
        loaded(tmp_path, [("a", 1, 0)], MODEL.replace("{ site: school }\nquery", "\nquery"))
