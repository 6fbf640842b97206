"""What a regression on one input has left, that the input may yet explain.

Each function takes the worlds in the order of that input, with their weights (1 on average) and
their standardised residuals times those. It gives a share of the variance.
"""

from __future__ import annotations

import math

import numpy as np

from sgalang.symbolic.tape import Array

_WINDOWS, _NARROWEST, _WIDEST = 128, 12, 128  # in a sample; and their worlds on each side


def smoothed_over(weighted: Array) -> float:
    """What next neighbours clearly share, as at a step or a wiggle."""
    shared = weighted[1:] * weighted[:-1]
    return max(float(shared.mean() - 2 * shared.std() / math.sqrt(len(weighted))), 0.0)


def hidden_in_tails(weighted: Array, weights: Array) -> float:
    """At most, about. Where nearly all the worlds that are drawn have a rare loss, too few of the
    others show how likely it is, and the regression keeps out."""
    side = min(max(len(weights) // _WINDOWS, _NARROWEST), _WIDEST)
    others = np.arange(-side, side + 1) != 0
    sums, masses = (np.convolve(each, others, "same") for each in (weighted, weights))
    found = [(weighted * sums / masses).sum()]
    for outermost in (np.s_[:side], np.s_[:-side:-1]):
        found.append((weighted[outermost].cumsum() ** 2 / weights[outermost].cumsum()).max())
    return float(max(found)) / len(weights)
