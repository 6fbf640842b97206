"""What a model expected of each observation: its predictive distribution."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sgalang.analysis.predictions import Prediction
from sgalang.engine import Posterior, generator, resampled
from sgalang.model import Observation
from sgalang.symbolic import build
from sgalang.symbolic.compound_families import is_discrete
from sgalang.symbolic.families import Family
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import independent_groups

_AT_ONCE = 512
_DRAWS, _FEWEST_WORLDS, _MOST_WORLDS = 2**14, 256, 4096  # for all observations; and for each
_MOST_SOUGHT = 12
_MANY, _PLAINLY_GOOD = 60, 0.3  # observations; and a tail that their simulated figures settle


def predicted(posterior: Posterior, alarm: float) -> dict[str, Prediction]:
    """A tail under `alarm` may only show that few worlds were drawn, so it is worked out again."""
    every, found = posterior.model.observations, dict[str, Prediction]()
    count = int(np.clip(_DRAWS // max(len(every), 1), _FEWEST_WORLDS, _MOST_WORLDS))
    reaches = ((posterior.reach(each.likelihood.parameters), each) for each in every.values())
    for _, group in independent_groups(reaches):
        for part in (group[at : at + _AT_ONCE] for at in range(0, len(group), _AT_ONCE)):
            found |= _from_one_sample(posterior, part, count, alarm)
    alarming = sorted((each.tail, name) for name, each in found.items() if each.tail < alarm)
    for _, name in alarming[:_MOST_SOUGHT]:
        found[name] = replace(found[name], tail=_sought_tail(posterior, every[name], found[name]))
        if found[name].tail < alarm:
            break
    return found


def _from_one_sample(
    posterior: Posterior, observations: Sequence[Observation], count: int, alarm: float
) -> Iterator[tuple[str, Prediction]]:
    read = list(dict.fromkeys(p for each in observations for p in each.likelihood.parameters))
    rough = posterior.at_tolerance(max(posterior.settings.tolerance, 0.5 / count**0.5))
    sample, rows = rough.sample([], read), {vertex: at for at, vertex in enumerate(read)}
    worlds = resampled(sample.weights, count, generator(posterior.settings.seed, "observations"))
    families: dict[Family, list[Observation]] = defaultdict(list)
    for each in observations:
        families[each.likelihood.family].append(each)
    for family, alike in families.items():
        places = np.array([[rows[p] for p in each.likelihood.parameters] for each in alike]).T
        seen = np.array([[each.value] for each in alike])
        parameters = sample.values[:, worlds][places]
        again = family.quantile((np.arange(count) + 0.5) / count, *parameters)
        ranges = np.quantile(again, (0.5, 0.05, 0.95), axis=1, method="inverted_cdf").T
        tails = 2 * np.minimum((again <= seen).mean(axis=1), (again >= seen).mean(axis=1))
        tails = tails.clip(0, 1)
        near = tails < (_PLAINLY_GOOD if len(alike) > _MANY else np.inf)
        tails[near] = _tails(family, seen[near], parameters[:, near], np.full(count, 1 / count))
        far = tails < max(alarm, 8 / count)
        tails[far] = _tails(family, seen[far], sample.values[places[:, far]], sample.weights)
        tails *= np.nan if sample.failure else 1
        for each, (middle, low, high), tail in zip(alike, ranges.tolist(), tails, strict=True):
            yield each.name, Prediction(middle, low, high, float(tail))


def _tails(family: Family, seen: Array, parameters: Array, weights: Array) -> Array:
    """Twice the lesser chance of a figure at most, and at least, what was seen."""
    parameters, weights = parameters[..., weights > 0], weights[weights > 0]
    at_most = (family.cdf(seen, *parameters) * weights).sum(axis=1)
    exactly = np.exp(family.log_density(seen, *parameters)) if is_discrete(family) else 0 * seen
    at_least = 1 - at_most + (exactly * weights).sum(axis=1)
    return np.asarray(2 * np.minimum(at_most, at_least).clip(0, 0.5))


def _sought_tail(posterior: Posterior, observation: Observation, rough: Prediction) -> float:
    family, seen = observation.likelihood.family, observation.value
    above = seen > rough.predicted
    end = math.nextafter(seen, -math.inf) if above and is_discrete(family) else seen
    chance = build.cdf(family, build.const(end), *observation.likelihood.parameters)
    chance = build.subtract(build.ONE, chance) if above else chance
    return min(2 * max(posterior.sample([chance]).mean(0)[0], 0), 1.0)
