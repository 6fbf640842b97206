"""The checks of a sampler, against ArviZ."""

import numpy as np
import pytest
from arviz_stats.base import array_stats as arviz
from scipy.signal import lfilter

from sgalang.engine.convergence import bulk_effective_size, pareto_k, split_r_hat


@pytest.mark.parametrize(("memory", "apart"), [(0, 0), (0.6, 0), (0.9, 0), (0.5, 0.4)])
def test_r_hat_and_effective_size(memory, apart):
    rng = np.random.default_rng(0)
    draws = lfilter([1], [1, -memory], rng.standard_t(4, (8, 1000))) + apart * np.arange(8)[:, None]
    assert split_r_hat(draws) == pytest.approx(arviz.rhat(draws), rel=1e-6)
    assert bulk_effective_size(draws) == pytest.approx(arviz.ess(draws), rel=0.03)


@pytest.mark.parametrize("shape", [0.2, 0.6, 1.1])
def test_pareto_k(shape):
    logs = -shape * np.log(np.random.default_rng(1).random(4096))
    assert pareto_k(logs) == pytest.approx(float(arviz.psislw(-logs)[1]), abs=1e-6)
