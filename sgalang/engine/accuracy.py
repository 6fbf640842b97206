"""How a figure was reached, and why it may be less accurate than was asked for.

The values are the words of the JSON.
"""

from enum import Enum, StrEnum, auto


class Exactly(Enum):
    """Which moments of an estimate came from a closed form, and not from its sample."""

    NONE = auto()
    MEAN = auto()
    MEAN_AND_SD = auto()


class Method(StrEnum):
    EXACT = "exact"
    BOUNDS = "bounds"
    SAMPLING = "sampling"
    NONE = "none"


class Caution(StrEnum):
    OUT_OF_BUDGET = "the budget ended before the error was within the tolerance"
    FEW_UNITS = "the budget allowed too few units in each world to keep their noise out"
    FEW_WORLDS = "very few worlds fit what is known"
    ALL_ALIKE = "every sampled world gave the same value, and rarer worlds may not"
    RARE_WORLDS = "some rare worlds may matter, and they could not be weighed"
    HEAVY_TAILS = "the tails are too heavy for sampling to be trusted"
