"""Did it transport before? Each site of a study, predicted from the others.

One sample serves all the sites, by importance weights that undo each one's finding with its own
draws averaged out (integrated leave-one-out). Only a site that moves the others much is refitted.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from sgalang.engine import Posterior, Sample, generator, normalised, weighted_quantiles
from sgalang.model.dataset import SiteFinding
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import source
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, leaves

FEWEST_SITES = 3
_MOST_SITES = 300  # those with the smallest errors
_REDRAWS = 12
_LEAST_KEPT = 0.4  # of the effective sample, for weights to stand in for a refit
_FOR_ALL_SITES = 20  # with fewer, each site's other data move the rest too much


@record()
class Range:
    middle: float
    low: float
    high: float


@record()
class SitePrediction:
    observed: float
    error: float
    predicted: Range  # of what it would observe, from the other sites alone
    held: bool
    shrunk: Range  # of its true value, from all the sites


@record()
class SitesCheck:
    outcome: str
    level: float  # of the ranges
    held: int
    sites: dict[str, SitePrediction]
    new_site: Range


def predict_sites(posterior: Posterior) -> dict[str, SitesCheck]:
    known, studies = {each.name for each in posterior.factors}, dict[str, list[SiteFinding]]()
    for each in (each for each in posterior.model.site_findings if each.factor in known):
        studies.setdefault(each.study, []).append(each)
    checks = (
        (name, _predicted(posterior, sorted(sites, key=lambda each: each.error)[:_MOST_SITES]))
        for name, sites in studies.items()
        if len(sites) >= FEWEST_SITES
    )
    return {name: check for name, check in checks if check}


def _predicted(posterior: Posterior, sites: Sequence[SiteFinding]) -> SitesCheck | None:
    values = posterior.resolved([each.value for each in sites])
    readers = Counter(leaf for value in values for leaf in leaves(value.sources))
    if max(readers.values(), default=0) < 2:  # the sites share nothing, so none tells of another
        return None
    if any(count == 1 and leaf.op is not ops.SOURCE for leaf, count in readers.items()):
        return None
    anew = [
        _redrawn(value, [u for u in leaves(value.sources) if readers[u] == 1]) for value in values
    ]
    rows = list(dict.fromkeys([*values, *(each for own in anew for each in own)]))
    sample, level = posterior.sample([], rows, label="sites"), posterior.model.presentation.interval
    if sample.shortfall:
        return None
    drawn, found = dict(zip(rows, sample.values, strict=True)), {}
    for site, value, own in zip(sites, values, anew, strict=True):
        redraws = np.array([drawn[each] for each in own])
        weights = _without(site, redraws, sample) if len(sites) >= _FOR_ALL_SITES else None
        if weights is None or 1 / (weights @ weights) < _LEAST_KEPT * sample.effective_size:
            others = posterior.keeping(f for f in posterior.factors if f.name != site.factor)
            refitted = others.sample([], [value], label="sites")
            redraws, weights = refitted.values, refitted.weights
        noise = generator(posterior.settings.seed, "sites").standard_normal(redraws.shape)
        predicted = _range(redraws + site.error * noise, weights, level)
        held = predicted.low <= site.observed <= predicted.high
        shrunk = _range(drawn[value][None], sample.weights, level)
        found[site.site] = SitePrediction(site.observed, site.error, predicted, held, shrunk)
    new = _range(
        np.array([drawn[each] for each in dict.fromkeys(chain(*anew[:_REDRAWS]))]),
        sample.weights,
        level,
    )
    held_in_all = sum(each.held for each in found.values())
    return SitesCheck(sites[0].subject, level, held_in_all, dict(sorted(found.items())), new)


def _redrawn(value: Vertex, own: Sequence[Vertex]) -> list[Vertex]:
    """At other sites like this one, as a Latin hypercube. All sites share these draws."""
    redraws: list[dict[Vertex, Vertex]] = [{} for _ in range(_REDRAWS if own else 1)]
    for at, leaf in enumerate(sorted(own, key=lambda leaf: leaf.data)):
        within = source(f"a new site {at}")
        for redraw, stratum in zip(
            redraws, generator(at, "strata").permutation(_REDRAWS), strict=True
        ):
            redraw[leaf] = build.weighted([(1 / _REDRAWS, within)], float(stratum) / _REDRAWS)
    return [substitute(value, each) for each in redraws]


def _without(site: SiteFinding, redraws: Array, sample: Sample) -> Array:
    variance = site.error**2 + redraws.var(axis=0)
    surprise = (site.observed - redraws.mean(axis=0)) ** 2 / variance + np.log(variance)
    return normalised(np.log(sample.weights) + surprise / 2)


def _range(values: Array, weights: Array, level: float) -> Range:
    levels = [0.5, (1 - level) / 2, (1 + level) / 2]
    found = weighted_quantiles(values.ravel(), np.tile(weights, len(values)) / len(values), levels)
    return Range(*map(float, found))
