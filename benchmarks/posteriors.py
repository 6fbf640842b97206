"""CPU seconds for 1,000 effective draws of an average effect, against CausalQueries 1.4.3.

Its figures were measured elsewhere, on a like core: it needs R and Stan. Effective draws are the
posterior variance over the variance of the mean among replicates, without the control variates that
sharpen the reported mean.
"""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import numpy as np
from families import chain_of_types, many_parents
from timing import row

import sgalang

LIPIDS = Path(__file__).parent.parent / "tests" / "cases" / "learn" / "lipids.sga"
MODELS = {  # with CausalQueries' effective draws a CPU second
    "lipids": (LIPIDS.read_text(encoding="utf-8").replace("query compliers", "# "), 400),
    "three parents, prior 1, 1,000 cases": (many_parents(3, 1000, "prior: 1"), 64),
    "chain of six, half the mediators unmeasured": (chain_of_types(6, 1000), 32),
}


def measure() -> list[dict[str, Any]]:
    rows = []
    for name, (text, theirs) in MODELS.items():
        seconds, draws = 0.0, []
        for seed in range(3):
            start = time.process_time()
            found = sgalang.loads(text).run(seed=seed, only=["queries"], jobs=1).queries["effect"]
            seconds += time.process_time() - start
            sample = found.sample
            means = sample.values[0].reshape(sample.replicates, -1).mean(axis=1)
            draws.append(found.sd**2 * sample.replicates / means.var(ddof=1))
        rate = 9 / np.sum(np.reciprocal(draws)) / seconds
        rows.append(
            row(
                f"1,000 effective draws: {name}",
                "CausalQueries",
                1000 / rate,
                1000 / theirs,
                20,
                quoted=True,
            )
        )
    return rows
