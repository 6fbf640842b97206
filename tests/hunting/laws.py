"""The ways to declare a continuous input, each with its distribution."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special, stats

Z95 = stats.norm.ppf(0.95)


@dataclass(frozen=True)
class Law:
    spellings: list[str]  # `@` stands for the name
    of: object  # SciPy's distribution
    guess: Callable = lambda mean, values: mean(values)

    @property
    def is_interval(self):
        return " in [" in self.spellings[0]

    @property
    def is_indexed(self):
        """Then the input is `@s`, and `@` is all that the program reads of it."""
        return "@s" in self.spellings[0]

    def at_scores(self, scores):
        below, above = self.of.ppf(special.ndtr(scores)), self.of.isf(special.ndtr(-scores))
        return np.where(scores < 0, below, above)


@cache
def laws(sd):
    """Each has a mean near 1 and an sd near 0.4."""
    ends, each = f"{math.exp(-Z95 * sd)!r} to {math.exp(Z95 * sd)!r}", sd / math.sqrt(3)

    def drawn(of, *texts, **more):
        return Law([f"param @ {text}" for text in texts], of, **more)

    def indexed(of, draw, *totals, **more):
        return Law([f"param @s[kind] ~ {draw}\nparam @ = {total}" for total in totals], of, **more)

    return [
        drawn(
            stats.norm(1, sd), f"~ normal(1, {sd})", f"~ normal({1 - Z95 * sd} to {1 + Z95 * sd})"
        ),
        drawn(stats.lognorm(sd), f"~ lognormal(0, {sd})", f"~ {ends}"),
        drawn(stats.gamma(5, scale=0.2), "~ gamma(5, 0.2)", "~ gamma(shape=5, rate=5)"),
        drawn(stats.uniform(0.2, 1.6), "~ uniform(0.2, 1.8)"),
        drawn(stats.uniform(0.4, 1.2), "in [0.4, 1.6]"),
        drawn(stats.triang(0.8 / 2.2, 0, 2.2), "~ triangular(0, 0.8, 2.2)"),
        drawn(stats.weibull_min(2.5, scale=1.1), "~ weibull(2.5, 1.1)"),
        drawn(
            stats.t(20, 1, 0.35), "~ student_t(20, 1, 0.35) { guess: 1.2 }", guess=lambda *_: 1.2
        ),
        drawn(stats.truncnorm(-4 / 3, np.inf, 0.8, 0.6), "~ normal(0.8, 0.6) { min: 0 }"),
        indexed(
            stats.gamma(6, scale=0.17),
            "gamma(2, 0.17)",
            "sum(@s[k] for k in kind)",
            "@s[low] + @s[mid] + @s[high]",
        ),
        indexed(
            stats.lognorm(sd),
            f"lognormal(0, {each!r})",
            "product(@s[k] for k in kind)",
            "exp(sum(log(@s[k]) for k in kind))",
            guess=lambda mean, values: mean(np.cbrt(values)) ** 3 * math.exp(each**2),
        ),
        indexed(
            stats.beta(3, 5, scale=2.6),
            "dirichlet(2, 3, 3)",
            "2.6 * @s[mid]",
            "2.6 * (1 - @s[low] - @s[high])",
        ),
    ]
