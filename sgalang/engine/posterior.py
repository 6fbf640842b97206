"""The distribution over worlds, given some factors. Every analysis asks its questions of this."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

from sgalang.engine.chances import chance_of
from sgalang.engine.component import Component, WeightTerm, components_of
from sgalang.engine.fit import Fit, fit
from sgalang.engine.function import WorldFunction
from sgalang.engine.job import Job
from sgalang.engine.listed_evaluation import evaluate_listed
from sgalang.engine.over_worlds import summed_up
from sgalang.engine.rare.subject import Tails
from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.rare.tilts import Tilts
from sgalang.engine.rare.unit_tilts import tilt_of_listed
from sgalang.engine.refinement import (
    betters,
    has_settled,
    sample_worlds,
    shows_a_long_tail,
    shows_a_rare_claim,
    work_allowed,
)
from sgalang.engine.sample import Sample
from sgalang.engine.searches import Searches
from sgalang.engine.weighted_means import weight_of, weighted_mean
from sgalang.engine.world_list import all_worlds
from sgalang.model import Factor, Model
from sgalang.records import record
from sgalang.rounding import Reading
from sgalang.settings import Settings
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.integrate import Integrator
from sgalang.symbolic.linear import factors_of, size
from sgalang.symbolic.rewrite import substitute_all, transform
from sgalang.symbolic.summaries import summaries_in, summarised
from sgalang.symbolic.vertex import Vertex, bits_of, noise_bits

_MOST_LISTED = 2**16
_MOST_LISTED_WITH_UNITS = 2**10
_MOST_REMEMBERED = 8  # samples of one value
_NOT_COPIED = "names", "meter"
_MOST_SLACK = 25
_IN_HASTE = 5_000, 50  # table entries and expansions, for an exact mean


@dataclass
class Meter:
    """The work of all fits, samples and searches so far, in nanoseconds as costs are counted."""

    spent: float = 0.0


@dataclass
class _Shared:
    """Work that one posterior does and those derived from it need not repeat."""

    resolved: dict[Vertex, Vertex] = field(default_factory=dict)
    components: dict[frozenset[tuple[WeightTerm, int]], Component] = field(default_factory=dict)
    groupings: dict[Hashable, list[Component]] = field(default_factory=dict)
    restated: dict[tuple[Component, ...], dict[Vertex, Vertex]] = field(default_factory=dict)
    fits: dict[Vertex, Fit] = field(default_factory=dict)
    searches: Searches = field(default_factory=Searches)
    summaries: dict[Hashable, Reading] = field(default_factory=dict)
    samples: dict[Hashable, Sample] = field(default_factory=dict)
    states: dict[Hashable, Sample] = field(default_factory=dict)
    rows: dict[Hashable, Sample] = field(default_factory=dict)
    integrators: dict[tuple[int, bool], Integrator] = field(default_factory=dict)
    names: dict[Vertex, str] = field(default_factory=dict)
    meter: Meter = field(default_factory=Meter)


@record(eq=False)
class Posterior:
    """Its methods take world values as the model has them."""

    model: Model
    settings: Settings
    factors: tuple[Factor, ...]
    held: tuple[Mapping[Vertex, Vertex], ...] = ()  # draws whose values are set, in turn
    _shared: _Shared = field(default_factory=_Shared)
    _part: float = 1.0  # of the budget, for a sample
    _is_hasty: bool = False  # in seeking an exact mean over worlds
    _slack: float = 1.0  # as `Tails` has it

    def given(self, weight: Vertex, log: bool = False) -> Posterior:
        """This, having also learned a claim, or something whose likelihood is `weight`."""
        return replace(self, factors=(*self.factors, Factor("given", "fix", weight, None, log)))

    def keeping(self, factors: Iterable[Factor]) -> Posterior:
        return replace(self, factors=tuple(factors))

    @property
    def prior(self) -> Posterior:
        """With nothing known or held, for what `unweighted` gives."""
        return replace(self, factors=(), held=())

    def holding(self, values: Mapping[Vertex, Vertex]) -> Posterior:
        return replace(self, held=(*self.held, values))

    def for_model(self, model: Model, settings: Settings) -> Posterior:
        """With the same seed. It starts from this one's work, and keeps its own apart."""
        own = {n: each.copy() for n, each in vars(self._shared).items() if n not in _NOT_COPIED}
        return Posterior(model, settings, model.factors, (), _Shared(**own, meter=self.meter))

    @property
    def meter(self) -> Meter:
        """It serves all the posteriors that come from one."""
        return self._shared.meter

    def at_tolerance(self, tolerance: float) -> Posterior:
        return replace(self, settings=replace(self.settings, tolerance=tolerance))

    def briefly(self, part: float) -> Posterior:
        """For each of many points. Fits and searches for rare worlds keep their whole budgets."""
        return replace(self, _part=part)

    def hastily(self) -> Posterior:
        """For a scenario whose like has no exact mean: only a cheap one is looked for."""
        return replace(self, _is_hasty=True)

    def for_means(self) -> Posterior:
        """Where no sd is read, a smooth tail is sought only if it may move a rough mean."""
        slack = (self.settings.tolerance / Settings.tolerance) ** 2
        return replace(self, _slack=min(max(slack, 1), _MOST_SLACK))

    def for_chances(self) -> Posterior:
        """Where a claim is wanted to a fraction of a point, however rare it is."""
        return replace(self, _slack=_MOST_SLACK)

    def resolved(self, values: Sequence[Vertex]) -> list[Vertex]:
        """With what is held put in, and each average in closed form as far as it has one."""
        known = self._shared.resolved
        values = list(values)
        if summaries := summaries_in(values):
            numbers = {each: build.const(self.summary(each)[0]) for each in summaries}
            values = substitute_all(values, numbers)
        for replacements in self.held:
            values = substitute_all(values, replacements)

        def change(old: Vertex, new: Vertex) -> Vertex:
            if old not in known and new.op is ops.AVERAGE and new.data is None:
                known[old] = self._integrator(noise_bits()).closest(new.args[0])
                known.setdefault(known[old], known[old])
            return known.get(old, new)

        return transform(values, change, lambda vertex: vertex.sampled and vertex not in known)

    def summary(self, vertex: Vertex) -> Reading:
        """A mean, sd or percentile over these worlds, and its error."""
        key, known = (vertex, self._accuracy, self.basis(vertex.args[:1])), self._shared.summaries
        if key not in known:
            known[key] = summed_up(self, vertex.args[0], *vertex.data)
        return known[key]

    @cached_property
    def components(self) -> list[Component]:
        """The factors, in groups that share no draw."""
        values, shared = self.resolved([factor.value for factor in self.factors]), self._shared
        key = tuple(zip(values, (factor.log for factor in self.factors), strict=True))
        if key not in shared.groupings:
            found = components_of(key)
            shared.groupings[key] = [shared.components.setdefault(c.key, c) for c in found]
        return shared.groupings[key]

    def bearing_on(self, values: Iterable[Vertex]) -> list[Component]:
        """The components that tell something of these resolved values."""
        bits = bits_of(values)
        return [component for component in self.components if component.bits & bits]

    def reach(self, values: Iterable[Vertex]) -> int:
        """The bits of the draws that these values read, or depend on through what is known."""
        resolved = self.resolved(list(values))
        return bits_of(resolved) | sum(each.bits for each in self.bearing_on(resolved))

    def basis(self, values: Sequence[Vertex]) -> Hashable:
        """All that their distribution rests on: where this is the same, so is that."""
        resolved = self.resolved(values)
        return *resolved, *(each.key for each in self.bearing_on(resolved))

    def is_possible(self) -> bool:
        """False if exact reasoning shows that no world is left.

        Sampling raises if it finds none.
        """
        logs = (component.solved.log_weight for component in self.components)
        return all(not log.constant or log.data > -math.inf for log in logs)

    def restated(self, values: Sequence[Vertex], components: Sequence[Component]) -> list[Vertex]:
        """Resolved values, over draws that already follow what these components solve exactly."""
        solving = tuple(c for c in components if c.solved.substitutions)
        known = self._shared.restated.setdefault(solving, {})
        new = missing = [value for value in values if value not in known]
        for step in zip_longest(*(c.solved.substitutions for c in solving), fillvalue={}):
            new = substitute_all(new, {k: v for part in step for k, v in part.items()})
        known.update(zip(missing, new, strict=True))
        return [known[value] for value in values]

    def unweighted(self, value: Vertex) -> Vertex | None:
        """A value that has in the prior the distribution that this has here, if one is known."""
        resolved = self.resolved([value])
        components = self.bearing_on(resolved)
        if any(each.solved.log_weight.sources for each in components):
            return None
        return self.restated(resolved, components)[0]

    def expectation(self, *factors: Vertex, keep: int = 0) -> Vertex | None:
        """The exact mean of the product, if there is one to be had, given the sources in `keep`."""
        if keep and keep & self.reach(summarised(factors)):  # each value kept has its own summary
            return None
        parts = [part for factor in self.resolved(factors) for part in factors_of(factor)]
        if any(part.sampled for part in parts):
            return None
        components = self.bearing_on(parts)
        plain = [c for c in components if not c.solved.log_weight.sources & ~keep]
        integrator = self._integrator(~keep, self._is_hasty)
        divided = any(part.op is ops.RECIP for part in parts)
        tied = len(plain) < 4 and any(c.is_simpler_as_weights for c in plain)
        for restated in (
            ([], plain) if (divided or tied) and plain else (plain, []) if plain else ([],)
        ):
            others = [component for component in components if component not in restated]
            weight = weight_of(others)
            if weight is not None and (
                found := weighted_mean(integrator, self.restated(parts, restated), weight)
            ):
                # Where what is kept is itself ruled out, there is no mean.
                for log in (c.solved.log_weight for c in restated if c.solved.log_weight.sources):
                    possible = build.compare(">", log, build.const(-1e300))
                    found = build.select(possible, found, build.const(math.nan))
                return found
        return None

    def exact_mean(self, *factors: Vertex) -> float | None:
        found = self.expectation(*factors)
        return float(found.data) if found is not None and found.constant and found.finite else None

    def mean(self, value: Vertex) -> float:
        exact = self.exact_mean(value)
        return self.sample([value]).mean(0)[0] if exact is None else exact

    def chance(self, assumptions: Mapping[str, bool]) -> float:
        known = [(self.model.inputs[name].value, holds) for name, holds in assumptions.items()]
        return chance_of(self, known)

    def states(self, assumptions: Sequence[Vertex]) -> Sample:
        """A sample of them, which is kept for the many chances that it serves."""
        if (key := (self.basis(assumptions), self._accuracy)) not in self._shared.states:
            self._shared.states[key] = self.sample(assumptions, sought=0)
        return self._shared.states[key]

    def job(
        self,
        values: Sequence[Vertex],
        watched: int = 0,
        fixed: int = 0,
        has_long_tails: bool = False,
    ) -> Job:
        """For an analysis that chooses its own worlds.

        Rare worlds that matter to the first `watched` values are drawn often, but not by moving a
        draw whose bit is in `fixed`.
        """
        resolved = self.resolved(values)
        components = self.bearing_on(resolved)
        fits = [self._fit(c) for c in components if c.solved.log_weight.sources]
        job = Job(
            resolved, self.restated(resolved, components), fits, self.settings.seed, self.names
        )
        if not any(each.failure for each in job.stored):
            tails, tolerance = Tails(has_long_tails, self._slack), self.settings.tolerance
            self.meter.spent += self._shared.searches.tilt(job, watched, fixed, tails, tolerance)
        return job

    def unit_tilt(self, values: Sequence[Vertex]) -> Tilt | None:
        """For worlds that an analysis sets itself. A search that found none is not made again."""
        resolved = self.resolved(values)
        if self._shared.searches.have_plain_units(
            self.restated(resolved, self.bearing_on(resolved))
        ):
            return None
        return self.job(values, len(values), fixed=-1).tilts.units

    def is_fitted(self, values: Sequence[Vertex]) -> bool:
        logs = (c.solved.log_weight for c in self.bearing_on(self.resolved(values)))
        return all(log in self._shared.fits for log in logs if log.sources)

    def is_costly(self, values: Sequence[Vertex]) -> bool:
        """Whether worlds come from a fitted sampler, which costs far more than plain draws."""
        logs = ((c, c.solved.log_weight) for c in self.bearing_on(self.resolved(values)))
        return any(
            self._fit(c).stored
            for c, log in logs
            if c.is_continuous or (log.sources and not all_worlds([log], _MOST_LISTED))
        )

    def sample(
        self,
        values: Sequence[Vertex],
        extras: Sequence[Vertex] = (),
        known: Sequence[bool] = (),
        label: str = "",
        sought: int | None = None,
    ) -> Sample:
        """Joint draws of `values`, to the tolerance, and of `extras`, which come after them.

        Where a value's mean is `known`, only its quantiles set the number of worlds. Rare worlds
        are `sought` for so many of the first values; by default, for all.
        """
        sought = len(values) if sought is None else sought
        if len(values) > 1 or not all(each.constant for each in extras) or not values:
            return self._sampled(values, extras, known, label, sought)
        # A query, a summary of it and the check of that summary all ask for the same sample.
        key = self.basis(values), self._accuracy, any(known), sought
        recent = self._shared.samples
        if (sample := self._shared.rows.get(key[:2]) or recent.get(key)) is None:
            sample = recent[key] = self._sampled(values, (), known, label, sought)
            for old in list(recent)[:-_MOST_REMEMBERED]:
                recent.pop(old, None)
        return sample.with_constants(extras)

    @contextmanager
    def sharing(self, values: Sequence[Vertex]) -> Iterator[None]:
        """Meanwhile, the sample of any one of these is its row of one sample of them all."""
        keys = {(self.basis([each]), self._accuracy): each for each in values}
        if keys:
            sample = self.sample(list(keys.values()))
            self._shared.rows |= {key: sample.row(at) for at, key in enumerate(keys)}
        try:
            yield
        finally:
            for key in keys:
                self._shared.rows.pop(key, None)

    def _sampled(
        self,
        values: Sequence[Vertex],
        extras: Sequence[Vertex],
        known: Sequence[bool],
        label: str,
        sought: int,
    ) -> Sample:
        resolved = self.resolved([*values, *extras])
        components = self.bearing_on(resolved)
        logs = [component.solved.log_weight for component in components]
        outputs = [*self.restated(resolved, components), build.add(build.ZERO, *logs)]
        sampled = any(output.sampled for output in outputs)
        seed, work = self.settings.seed, work_allowed(self.settings.tolerance)
        if not any(each.is_continuous for each in components) and (
            listed := all_worlds(outputs, _most_listed(outputs, sampled))
        ):
            tilt = (
                tilt_of_listed(outputs[: len(values)], listed[0], seed, work) if sampled else None
            )
            function = WorldFunction(outputs, seed, self.names, tilt)
            budget = work * self._part
            sample = evaluate_listed(function, *listed, len(values), self.settings, label, budget)
            return self._metered(sample, function.world_cost, function)
        job = self.job([*values, *extras], sought)
        asked = len(values), known or [False] * len(values), self.settings, label, work * self._part

        def sample_of(job: Job) -> Sample:
            return self._metered(sample_worlds(job, *asked), job.world_cost, job.function)

        sample = sample_of(job)
        if sought and not job.tilts.worlds and self._needs_a_search(job, sample, sought):
            # The pilot is small, and may have seen nothing of it.
            job = self.job([*values, *extras], sought, has_long_tails=True)
            sample = sample_of(job) if job.tilts.worlds else sample
        if job.stored and job.tilts.worlds and not has_settled(sample, len(values)):
            # A fit draws unlikely assumptions often, and may know their worlds better than a tilt.
            plain = self.job([*values, *extras])
            plain.tilt(Tilts(None, job.tilts.units, job.tilts.shortfall))
            if betters(other := sample_of(plain), sample, len(values)):
                return other
        return sample

    def _metered(self, sample: Sample, world_cost: float, function: WorldFunction) -> Sample:
        self.meter.spent += sample.size * (world_cost + sample.units * function.unit_cost)
        return sample

    def _needs_a_search(self, job: Job, sample: Sample, watched: int) -> bool:
        is_thorough = self.settings.tolerance <= Settings.tolerance and not sample.shortfall
        return shows_a_long_tail(sample, watched, self._slack) or (
            is_thorough and job.has_cheap_fits and shows_a_rare_claim(sample, watched)
        )

    @property
    def names(self) -> dict[Vertex, str]:
        """What to call values in an error."""
        if not self._shared.names:
            self._shared.names = {
                each.value: name for name, each in reversed(list(self.model.inputs.items()))
            }
            self._shared.names |= self.model.node_names
        return self._shared.names

    @property
    def _accuracy(self) -> Hashable:
        return self.settings.tolerance, self._part, self._slack

    def _integrator(self, over: int, is_hasty: bool = False) -> Integrator:
        known = self._shared.integrators
        if (over, is_hasty) not in known:
            known[over, is_hasty] = Integrator(over, *_IN_HASTE * is_hasty)
        return known[over, is_hasty]

    def _fit(self, component: Component) -> Fit:
        solved, fits = component.solved, self._shared.fits
        if solved.log_weight not in fits:
            work = work_allowed(self.settings.tolerance) * 0.6
            with self.settings.stage("fitting the posterior"):
                fits[solved.log_weight] = fit(solved, self.settings.seed, self.names, work)
            self.meter.spent += fits[solved.log_weight].cost
        return fits[solved.log_weight]


def _most_listed(outputs: Sequence[Vertex], sampled: bool) -> int:
    return _MOST_LISTED_WITH_UNITS if sampled else min(_MOST_LISTED, 10**8 // size(*outputs))
