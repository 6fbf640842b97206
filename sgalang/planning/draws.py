"""One sample of worlds for many plans, with its rows found by what they are the values of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from sgalang.compile.plan_probes import Figure, Looks, Probe, Sight
from sgalang.engine.posterior import Posterior
from sgalang.engine.sample import Sample
from sgalang.engine.sampling import power_of_two_below
from sgalang.engine.tape import Array
from sgalang.planning.targets import Target
from sgalang.symbolic import build
from sgalang.symbolic.network import discrete_bits
from sgalang.symbolic.vertex import Vertex, bits_of, source

FEWEST_WORLDS = 4096
_NO_SUCH_CASE = Sight("no such case exists", (), (-1.0,))


@dataclass(frozen=True, eq=False)
class Draws:
    sample: Sample
    rows: Mapping[Vertex, int]

    def __getitem__(self, value: Vertex) -> Array:
        """Where it is undefined, the world has no weight or the finding no chance."""
        if value.constant:
            return np.full(self.sample.size, value.data)
        row = self.sample.values[self.rows[value]]
        return np.where(np.isfinite(row) & (self.sample.weights > 0), row, 0)

    def chances(self, looks: Looks) -> Array:
        """Of each sight (axis 0) in each world."""
        chances = np.array([self[s.chance] * (s is not _NO_SUCH_CASE) for s in looks.sights])
        chances = chances.clip(0)
        chances[-1, chances.sum(axis=0) == 0] = 1
        return np.divide(chances, chances.sum(axis=0))

    def log_chances(self, looks: Iterable[Looks]) -> Array:
        """Finite, so that a sight that is impossible and unseen counts for nothing."""
        chances = np.concatenate([self.chances(each) for each in looks])
        return np.log(chances, out=np.full(chances.shape, -1e12), where=chances > 0)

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
        each = sample.size // sample.replicates
        kept = np.arange(sample.size) % each < power_of_two_below(most / sample.replicates)
        weights = sample.weights[kept] / sample.weights[kept].sum()
        thin = replace(sample, values=sample.values[:, kept], weights=weights, controls=None)
        return Draws(thin, self.rows)


def can_be_listed(posterior: Posterior, probes: Iterable[Probe], targets: Iterable[Target]) -> bool:
    values = posterior.resolved([v for each in (*probes, *targets) for v in each.reads])
    bits = bits_of(values)
    return discrete_bits(values, bits) == bits and not any(value.sampled for value in values)


def draws_for(
    posterior: Posterior, probes: Iterable[Probe], targets: Iterable[Target], listed: bool
) -> Draws:
    """Unless they may be `listed`, the worlds are sampled, so that each can have a finding drawn."""
    watched = [value for target in targets for value in target.reads]
    if not watched:  # only the information gain is wanted, and it needs fewer worlds
        posterior = posterior.at_tolerance(min(2.5 * posterior.settings.tolerance, 1))
    probes = list(probes)
    extras = [value for probe in probes for value in probe.reads]
    sensed = [value for p in probes if isinstance(p, Figure) for value in p.reads[1:]]
    first = [value for value in dict.fromkeys([*watched, *sensed]) if not value.constant]
    rest = dict.fromkeys([*extras, build.ONE if listed else source("plans")])
    values = [*first, *(value for value in rest if value not in set(first))]
    sample = posterior.sample(
        first or [build.ONE],
        values[len(first) :],
        [v in sensed and v not in watched for v in first],
        "plans",
    )
    return Draws(sample, {value: at + (not first) for at, value in enumerate(values)})
