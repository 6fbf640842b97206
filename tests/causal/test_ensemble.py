import itertools
import json
import math
import os
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from causal.asking import EXAMPLES, ask, example
from causal.exact_models import random_diagram

from sgalang.causal import ensemble
from sgalang.causal.identities import difference
from sgalang.causal.search import decide
from sgalang.causal.situation import Situation, Study
from sgalang.report.causal_wording import verdict_text


@pytest.mark.parametrize("seed", range(12))
def test_weights_equal_those_from_listing_every_model_with_dependent_supports(seed):
    rng = np.random.default_rng(seed)
    diagram = random_diagram(rng, 5, arrows=0.7, confounding=0.5)
    whole = Situation("base", diagram, (Study("survey", "base", diagram, diagram.nodes),))
    links = {f"{a}<->{b}": (a, b) for a, b in diagram.confounded[:3]}
    arrows = {f"{a}->{b}": (a, b) for a, b in diagram.arrows[-3:]}
    names = [*arrows, *links]
    models = [
        dict(zip(names, bits, strict=True))
        for bits in itertools.product((False, True), repeat=len(names))
    ]
    weights = rng.dirichlet(np.ones(len(models)))

    def chance(values):
        return weights @ [values.items() <= model.items() for model in models]

    def verdict_without(failing):
        gone = ({each[name] for name in failing if name in each} for each in (arrows, links))
        return decide(difference("V1", "V4"), whole.without(*gone))

    known = np.array(
        [verdict_without({n for n in names if not m[n]}) == "identified" for m in models]
    )
    found = ensemble.branches(names, verdict_without, chance)
    assert sum(b.weight for b in found) == pytest.approx(1)
    assert sum(b.weight for b in found if b.verdict == "identified") == pytest.approx(
        weights @ known
    )
    for name, point in ensemble.turning_points(found, chance).items():
        holds = np.array([model[name] for model in models])
        assert point["if_true"] == pytest.approx(np.average(known, weights=weights * holds))
        assert point["if_false"] == pytest.approx(np.average(known, weights=weights * ~holds))


def test_forty_uncertain_arrows():
    lines = ["node X, Y", "edge X -> Y"]
    for i in range(20):
        lines += [f"latent U{i}", f"edge U{i} -> X", f"edge U{i} -> Y support 0.02"]
        lines += [f"node Z{i}", f"edge Z{i} -> Y support 0.5"]
    answer = ask("\n".join(lines), "ate(X, Y)")
    assert answer.identified == pytest.approx(0.98**20)
    assert set(answer.turns_on) == {f"U{i}->Y" for i in range(20)}


def test_past_the_limit_the_rest_is_undecided(monkeypatch):
    monkeypatch.setattr(ensemble, "MAX_BRANCHINGS", 40)
    lines = ["node X, Y", "edge X -> Y"]
    for i in range(5):
        lines += [f"latent U{i}", f"edge U{i} -> X support 0.3", f"edge U{i} -> Y support 0.3"]
    answer = ask("\n".join(lines), "ate(X, Y)")
    assert answer.identified < 0.91**5 < answer.identified + answer.undecided < 1


def test_each_group_has_its_own_answer():
    answer = example("smoking")["effect"]
    assert answer.identified == pytest.approx(0.7 * 0.9)
    # The front door by hand: smoking's effect on tar, times tar's on cancer.
    assert answer.estimate == pytest.approx((0.85 - 0.1) * ((0.2 - 0.05) + (0.3 - 0.1)) / 2)
    assert answer.by_model[0].when == [{"smoking->cancer": False, "tar<->cancer": False}]
    assert math.fsum(group.weight for group in answer.by_model) == pytest.approx(1)
    assert answer.bounds[0] < 0 < answer.estimate < answer.bounds[1]
    assert "identified in 63% of the ensemble" in verdict_text(answer)
    assert json.loads(json.dumps(asdict(answer), allow_nan=False)) == asdict(answer)


def test_the_hash_seed_moves_no_byte():
    program = (
        "from causal.asking import example\n"
        "print([example(name) for name in ('smoking', 'lawsuit', 'dropout', 'transport_age')])"
    )
    tests = EXAMPLES.parents[1] / "tests"
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], cwd=tests, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1
