"""Random votes among unequal, dependent events, where a few percent of a loss is easily missed."""

import math
import random
from itertools import product

import pytest
from running import answer
from scipy import stats


def fault_tree(number):
    """A model whose loss has a mean of 1, by enumeration."""
    rng, lines, events, chances = random.Random(number), [], [], []
    for at in range(count := rng.randint(3, 6)):
        usual, kind = rng.choice([0.5, 0.2, 0.05, 0.01, 0.003, 0.001, 1e-4]), rng.random()
        cause, raised, event = 0, usual, f"a{at}"
        if at and kind < 0.3:
            cause, raised = rng.randrange(at), rng.choice([0.5, 0.1, 0.001])
            lines.append(f"assume a{at} support if {events[cause]} then {raised} else {usual}")
        elif kind < 0.7:
            lines.append(f"assume a{at} support {usual}")
        else:
            lines.append(f"param z{at} ~ normal(0, 1)")
            event = f"(z{at} > {stats.norm.isf(usual):.9f})"
        events.append(event)
        chances.append((cause, raised, usual))
    if rng.random() < 0.6:
        votes, needed = [1] * count, rng.randint(2, count - 1)
    else:
        votes = [rng.randint(1, 3) for _ in events]
        needed = max(votes) + rng.randint(1, 2)

    def chance(world):
        own = (raised if world[cause] else usual for cause, raised, usual in chances)
        return math.prod(p if holds else 1 - p for holds, p in zip(world, own, strict=True))

    worlds = product((0, 1), repeat=count)
    risk = sum(chance(w) for w in worlds if sum(map(int.__mul__, w, votes)) >= needed)
    total = " + ".join(f"{vote} * {event}" for vote, event in zip(votes, events, strict=True))
    # With `x` in it, no exact rule applies.
    loss = f"{1 / risk:.9g} * ({total} + tanh(x) / 10 >= {needed - 0.5})"
    return "\n".join([*lines, "param x ~ normal(0, 1)", f"query q = tanh(x) / 100 - {loss}"])


@pytest.mark.parametrize("number", [26, 37, 187, 246, 288, 409, 444, 494, 513])
def test_the_lesser_ways_in_count(number):
    found = answer(fault_tree(number))
    assert found.converged
    assert found.mean == pytest.approx(-1, abs=min(4 * found.error, 0.015))
