import numpy as np
import pytest

from sgalang.engine.share_moves import _allotted


@pytest.mark.parametrize("types", [2, 5, 16, 23])
@pytest.mark.parametrize("most", [9, 400])
def test_cases_are_allotted_as_a_multinomial(types, most):
    rng, worlds = np.random.default_rng(types), 20_000
    weights = rng.random(types) * (np.arange(types) % 4 != 2)
    cases = np.where(np.arange(worlds) % 2, most, 0)
    found = _allotted(cases, np.repeat(weights[:, None], worlds, axis=1), rng)
    assert (found.sum(axis=0) == cases).all()
    chances, filled = weights / weights.sum(), found[:, 1::2]
    variance = most * chances * (1 - chances)
    misses = np.abs(filled.mean(axis=1) - most * chances)
    assert (misses <= 4 * np.sqrt(variance / (worlds / 2))).all()
    assert filled.var(axis=1) == pytest.approx(variance, rel=0.25)
