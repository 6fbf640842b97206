"""The values that functions and distributions accept."""

from __future__ import annotations

import math
from dataclasses import field
from typing import Any

import numpy as np

from sgalang.diagnostics import Span
from sgalang.records import record
from sgalang.symbolic.vertex import BELOW_ONE, TINY, Vertex

ROUNDING = 1e-12  # relative differences this small are the arithmetic's, not the model's


@record()
class Domain:
    wording: str
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    nonzero: bool = False

    def covers(self, vertex: Vertex) -> bool:
        inside = self.low <= vertex.low and vertex.high <= self.high
        clear = not self.nonzero or vertex.low > 0 or vertex.high < 0
        return inside and clear and (vertex.whole or not self.whole)

    def admits(self, value: Any) -> Any:
        slack = ROUNDING if self.high == 1 else 0
        inside = (value >= self.low - slack) & (value <= self.high + slack)
        if self.whole:
            inside = inside & (value == np.floor(value))
        return inside & (value != 0) if self.nonzero else inside


@record()
class Demand:
    """That `subject`, written at `span`, lies in `domain`."""

    domain: Domain
    subject: str
    span: Span | None = field(repr=False)


PROBABILITY = Domain("a probability, from 0 to 1", 0, 1)
OPEN_PROBABILITY = Domain("above 0 and below 1", TINY, BELOW_ONE)
POSITIVE = Domain("above 0", TINY)
NOT_NEGATIVE = Domain("0 or more", 0)
NOT_ZERO = Domain("other than 0", nonzero=True)
COUNT = Domain("a whole number, 0 or more", 0, whole=True)
TRUTH = Domain("true or false (1 or 0)", 0, 1, whole=True)
ONE = Domain("1", 1 - 1e-9, 1 + 1e-9)
CASES_WORTH = Domain("from 0.000001 to 10,000,000", 1e-6, 1e7)
ANY = Domain("a number")
