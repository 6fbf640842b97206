import math

import pytest
from enumerator import RandomModel, distribution
from running import run

from sgalang import Settings
from sgalang.analysis.conditions import condition
from sgalang.analysis.ensemble import heaviest
from sgalang.engine.refinement import sample_worlds, work_allowed


@pytest.mark.parametrize("seed", range(40))
def test_random_models_match_a_listing_of_every_world_and_unit(seed):
    model = RandomModel(seed)
    worlds, supports, set_aside = model.worlds()
    result = run(model.text())

    assert {n: s.support for n, s in result.assumptions.items()} == pytest.approx(supports)
    assert result.ensemble.set_aside == pytest.approx(set_aside)
    by_model = {}
    for weight, world, _ in worlds:
        key = tuple(value for name, value in world.items() if name != "slope")
        by_model[key] = by_model.get(key, 0) + weight
    assert result.ensemble.models == len(by_model)
    listed = [
        member.weight for member in heaviest(condition(result.model, Settings()).posterior, 5, [])
    ]
    assert listed == pytest.approx(sorted(by_model.values(), reverse=True)[:5])

    for name, found in result.queries.items():
        weights = distribution(worlds, name)
        assert found.undefined == pytest.approx(weights.get(None, 0))
        if None in weights:
            assert found.mean is None
            continue
        mean = sum(value * weight for value, weight in weights.items())
        sd = math.sqrt(sum((value - mean) ** 2 * weight for value, weight in weights.items()))
        assert (found.mean, found.sd, found.error) == pytest.approx((mean, sd, 0), abs=1e-7), name
        assert found.zero == pytest.approx(weights.get(0, 0)), name
        median = found.quantiles["0.5"]
        assert sum(w for value, w in weights.items() if value < median - 1e-9) <= 0.5 + 1e-9
        assert sum(w for value, w in weights.items() if value <= median + 1e-9) >= 0.5 - 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_sampling_agrees_with_the_exact_answer(seed):
    result = run(RandomModel(seed).text())
    posterior, exact = condition(result.model, Settings()).posterior, result.queries["gap"]
    job = posterior.job([posterior.model.queries["gap"].value])
    sample = sample_worlds(
        job, 1, [False], posterior.settings, "", work_allowed(posterior.settings.tolerance)
    )
    mean, error = sample.mean(0)
    assert mean == pytest.approx(exact.mean, abs=min(4 * error, 0.01 * exact.sd) + 1e-9)
    assert sample.sd(0) == pytest.approx(exact.sd, rel=0.02, abs=1e-9)
