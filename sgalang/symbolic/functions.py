"""The functions of one argument."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sgalang.records import record
from sgalang.symbolic import special
from sgalang.symbolic.domains import ANY, OPEN_PROBABILITY, POSITIVE, ROUNDING, Domain
from sgalang.symbolic.vertex import BELOW_ONE, TINY


@record()
class Function:
    apply: Callable[[Any], Any]
    domain: Domain = ANY
    low: float = -math.inf
    high: float = math.inf
    increasing: bool = True
    whole: bool = False


def _floor(x: Any) -> Any:
    # 0.29 * 100 is just under 29 in binary.
    nearest = np.rint(x)
    return np.where(
        np.abs(x - nearest) <= np.minimum(ROUNDING * np.abs(x), 1e-6), nearest, np.floor(x)
    )


def _softplus(x: Any) -> Any:
    """For sums of log likelihoods, where what `log1p` would keep is lost anyway."""
    values = np.asarray(np.exp(x))
    values += 1
    return np.log(values, out=values)


FUNCTIONS = {
    "exp": Function(np.exp, low=TINY),
    "log": Function(np.log, POSITIVE),
    "abs": Function(np.abs, low=0, increasing=False),
    "floor": Function(_floor, whole=True),
    "ceil": Function(lambda x: 0.0 - _floor(-x), whole=True),
    "logistic": Function(lambda x: 1 / (1 + np.exp(-x)), low=TINY, high=BELOW_ONE),
    "logit": Function(lambda x: np.log(np.divide(x, 1 - x)), OPEN_PROBABILITY),
    "normal_cdf": Function(lambda x: special.ndtr(x), low=0, high=1),
    "probit": Function(lambda x: special.ndtri(x), OPEN_PROBABILITY),
    "sin": Function(np.sin, low=-1, high=1, increasing=False),
    "cos": Function(np.cos, low=-1, high=1, increasing=False),
    "tanh": Function(np.tanh, low=-1, high=1),
}
ALL_FUNCTIONS = FUNCTIONS | {
    "log_or_minus_infinity": Function(np.log),
    "softplus": Function(_softplus, low=0),
}
