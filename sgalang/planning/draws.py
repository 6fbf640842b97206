"""One sample of worlds for many plans, with its rows found by what they are the values of."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import field, replace

import numpy as np

from sgalang.analysis.tails import has_heavy_tails
from sgalang.engine import Posterior, Sample, power_of_two_below
from sgalang.model.plans import Looks, Measurement, Probe, Sight
from sgalang.planning.targets import PlanTarget
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.build import source
from sgalang.symbolic.network import discrete_bits
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of

FEWEST_WORLDS, _FOR_A_LOSS = 4096, 2**15
_NO_SUCH_CASE = Sight("no such case exists", (), (-1.0,))


@record(eq=False)
class Draws:
    sample: Sample
    rows: Mapping[Vertex, int]
    heavy: frozenset[Vertex]  # the values whose tails are too heavy for this sample
    _thinner: dict[int, Draws] = field(default_factory=dict)

    def __getitem__(self, value: Vertex) -> Array:
        if value.constant:
            return np.full(self.sample.size, value.data)
        return np.asarray(self.sample.values[self.rows[value]])

    def chances(self, looks: Looks) -> Array:
        """Of each sight (axis 0) in each world."""
        chances = np.array([self[s.chance] * (s is not _NO_SUCH_CASE) for s in looks.sights])
        chances = chances.clip(0)
        chances[-1, chances.sum(axis=0) == 0] = 1
        return np.asarray(chances / chances.sum(axis=0))

    def log_chances(self, looks: Iterable[Looks]) -> Array:
        """Finite, so that a sight that is impossible and unseen counts for nothing."""
        chances = np.concatenate([self.chances(each) for each in looks])
        return np.asarray(np.log(chances, out=np.full(chances.shape, -1e12), where=chances > 0))

    def completed(self, probe: Probe) -> Probe:
        """In a world that has no case of the kind sought, the search shows that."""
        if not isinstance(probe, Looks):
            return probe
        absent = sum(self[sight.chance] for sight in probe.sights) == 0
        if not np.any(absent & (self.sample.weights > 0)):
            return probe
        return replace(probe, sights=(*probe.sights, _NO_SUCH_CASE))

    def thinned(self, most: float) -> Draws:
        """The first worlds of each replicate, which are as evenly spread as the whole."""
        sample = self.sample
        most = max(most, FEWEST_WORLDS * sample.size / sample.effective_size / 2, FEWEST_WORLDS)
        if sample.listed or sample.size <= most:
            return self
        count = power_of_two_below(most / sample.replicates)
        if count not in self._thinner:
            kept = np.arange(sample.size) % (sample.size // sample.replicates) < count
            values, weights = sample.values.compress(kept, axis=1), sample.weights[kept]
            thin = replace(sample, values=values, weights=weights / weights.sum(), controls=None)
            self._thinner[count] = Draws(thin, self.rows, self.heavy)
        return self._thinner[count]


def can_be_listed(
    posterior: Posterior, probes: Iterable[Probe], targets: Iterable[PlanTarget]
) -> bool:
    values = posterior.resolved([v for each in (*probes, *targets) for v in each.reads])
    bits = bits_of(values)
    return discrete_bits(values, bits) == bits and not any(value.sampled for value in values)


def draws_for(
    posterior: Posterior, probes: Iterable[Probe], targets: Iterable[PlanTarget], listed: bool
) -> Draws:
    """Unless they may be `listed`, the worlds are sampled, so that each can draw a finding."""
    watched = dict.fromkeys(value for target in targets for value in target.reads)
    if not watched:  # only the information gain is wanted, and it needs fewer worlds
        posterior = posterior.at_tolerance(min(2.5 * posterior.settings.tolerance, 1))
    probes = list(probes)
    extras = [value for probe in probes for value in probe.reads]
    sensed = [value for p in probes if isinstance(p, Measurement) for value in p.reads[1:]]
    first = [value for value in dict.fromkeys([*watched, *sensed]) if not value.constant]
    last = build.ONE if listed else source("plans")
    values = list(dict.fromkeys([*first, *extras, last]))
    known = [value not in watched for value in first]
    sample = posterior.sample(first, values[len(first) :], known, "plans")
    # Beside a rare loss, a study's worth turns on its false alarms, of which few worlds give any.
    is_small = first and not sample.listed and sample.size < _FOR_A_LOSS
    if is_small and posterior.job(first, len(first)).tilts.worlds:
        finer = posterior.at_tolerance(0.8 * posterior.settings.tolerance)
        sample = finer.sample(first, values[len(first) :], [True] * len(first), "plans")
    # Where a value is undefined, the world has no weight or the finding no chance.
    usable = np.where(np.isfinite(sample.values) & (sample.weights > 0), sample.values, 0)
    rows = {value: at for at, value in enumerate(values)}
    unbounded = [v for v in watched if math.isinf(v.high - v.low) and not sample.listed]
    heavy = frozenset(v for v in unbounded if has_heavy_tails(usable[rows[v]], sample.weights))
    return Draws(replace(sample, values=usable), rows, heavy)
