"""What a report works out beside the run's answers."""

from itertools import combinations

import numpy as np
from pytest import approx
from running import posterior_of
from scipy import stats

from sgalang.analysis.ensemble import heaviest
from sgalang.exhibits.by_model import answers_by_model
from sgalang.report.drawing.layout import lay_out

TWO_ASSUMPTIONS = """
assume a support 0.7
assume b support 0.6
param x ~ normal(0, 1)
query value = exp(x / 2) * (1 + a) + 3 * b
query claim = value > 4
"""


def test_models_that_share_a_sample_keep_their_own_answers():
    posterior = posterior_of(TWO_ASSUMPTIONS)
    members = heaviest(posterior, 4, [])
    values, claims = (answers_by_model(posterior, members, name) for name in ("value", "claim"))
    assert len(members) == 4
    for member, value, claim in zip(members, values, claims, strict=True):
        truth = stats.lognorm(0.5, 3 * member.states["b"], 1 + member.states["a"])
        assert value.mean == approx(truth.mean(), rel=0.003)
        assert value.quantiles["0.95"] == approx(truth.ppf(0.95), rel=0.02)
        assert claim.mean == approx(truth.sf(4), abs=0.005)


def test_a_very_tangled_diagram_keeps_every_arrow_and_parts_its_boxes():
    lines = [f"node n{at} ~ normal(0, 1)" for at in range(20)]
    lines += [f"node n{at} = n{at - 1} + n{at - 20}" for at in range(20, 100)]
    drawn = lay_out(posterior_of("\n".join(lines)).model.populations["base"], lambda _: 1.0)
    assert (len(drawn.boxes), len(drawn.curves)) == (100, 160)
    for a, b in combinations(drawn.boxes, 2):
        gaps = abs(np.subtract(a.centre, b.centre))
        assert (2 * gaps >= [a.width + b.width, a.height + b.height]).any()
