"""How a verdict stands once some assumptions are known to hold or fail."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior, Sample
from sgalang.priorities.dependence import Dependence
from sgalang.priorities.glances import Glances
from sgalang.priorities.verdicts import Allowance, Standing, Target, rough
from sgalang.rounding import Reading
from sgalang.symbolic import build
from sgalang.symbolic.summaries import reads_summary, summarised
from sgalang.symbolic.vertex import Vertex

_FEWEST = 100  # worlds of the shared sample for it to be heeded
_DEAR_FIT = 3e8  # work; where many assumptions fail the data fit badly, and it takes far more
Known = Mapping[str, bool]


class Outlook:
    """One sample serves all the cases that it has worlds enough for; the rest get their own."""

    def __init__(self, dependence: Dependence, target: Target, allowance: Allowance) -> None:
        self.target, self.allowance, self.gave_up = target, allowance, False
        self.posterior = posterior = dependence.posterior
        self._values = values = target.values(posterior.model)
        # A summary over worlds is worked out anew in each case, so no sample can be shared.
        self.summarises, read = any(map(reads_summary, values)), [*values, *summarised(values)]
        bundles = dependence.bundles(read, dependence.shown(read, target.site))
        self.inputs = sorted((e for b in bundles for e in b.members), key=lambda each: each.name)
        self.states = {each.name: each.value for each in self.inputs if each.kind == "assumption"}
        self.assumptions = list(self.states)
        for each in self.inputs:
            for at, label in enumerate(each.alternatives):
                hit = build.compare("==", each.value, build.const(at))
                self.states[f"{each.name} = {label}"] = hit
        smooth = [each for each in self.inputs if each.kind == "random" and not each.value.whole]
        smooth = [] if target.is_case or target.worst or self.summarises else smooth
        own = rough(posterior) if target.site and not smooth else posterior
        # Where this leaves a doubt, a case gets a sample of its own.
        extras = [*(each.value for each in smooth), *self.states.values()]
        self.sample = own.sample(values, extras, [True] * len(values), target.name)
        self.glances = Glances(posterior, target, self.sample, smooth) if smooth else None
        holding = self.sample.values[len(values) + len(smooth) :] > 0
        self._holds = dict(zip(self.states, holding, strict=True))

    def chance(self, known: Known) -> float:
        if self.sample.listed:
            return self.sample.share(self._within(known))
        self.allowance.take()
        return self.posterior.chance(known)

    def support(self, name: str) -> float:
        return self.sample.share(self._holds[name])

    def worlds(self, known: Known) -> Sample | None:
        """Nothing if that is impossible, or the allowance is spent."""
        shared = self._shared(known)
        found = self._standing_among(shared)
        if self._is_whole or (found and found.is_clear) or not self.allowance.take():
            return shared
        given = self.target.lightened(self._given(known, rough(self.posterior)))
        try:
            own = given.sample(self._values) if given.is_possible() else None
        except SgaError:
            own = None
        other = self._standing_among(own)
        return own if not shared or (found and other and other.error < found.error) else shared

    def standing(self, known: Known, insist: bool = False) -> Standing | None:
        """Nothing if that is impossible, or too costly. To `insist` allows all but a dear fit."""
        self.allowance.take(3e5 + 10 * self.sample.size * len(self._values))
        found = self._standing_among(self._shared(known))
        if self._is_whole or (found and found.is_clear):
            return found
        if not self.allowance.take() and not (insist and self.allowance.fit < _DEAR_FIT):
            self.gave_up |= found is None
            return found
        readings = self.readings(known, rough(self.posterior))
        return self.target.standing(readings) if readings else None

    def readings(self, known: Known, posterior: Posterior) -> list[Reading] | None:
        """Exact, or from a sample of their own at that posterior's tolerance."""
        given = self._given(known, posterior)
        try:
            return self.target.readings(given) if given.is_possible() else None
        except SgaError:
            return None

    def moved(self, name: str, support: float) -> Standing | None:
        """Had evidence moved this one state's chance to `support`."""
        self.allowance.take()
        now = self.posterior.mean(self.states[name])
        odds = map(build.const, (support / now, (1 - support) / (1 - now)))
        return self.target.standing(
            self.target.readings(self.posterior.given(build.select(self.states[name], *odds)))
        )

    @property
    def _is_whole(self) -> bool:
        return self.sample.listed and not self.summarises

    def _standing_among(self, sample: Sample | None) -> Standing | None:
        return self.target.standing(self.target.readings_among(sample)) if sample else None

    def _shared(self, known: Known) -> Sample | None:
        weights = self.sample.weights * self._within(known)
        if self.summarises or not weights.any():
            return None
        values = self.sample.values[: len(self._values)]
        part = replace(self.sample, values=values, weights=weights / weights.sum(), controls=None)
        return part if part.listed or part.effective_size >= _FEWEST else None

    def _within(self, known: Known) -> Any:
        return np.logical_and.reduce([self._holds[name] == holds for name, holds in known.items()])

    def _claims(self, known: Known) -> list[Vertex]:
        states = ((self.states[name], holds) for name, holds in known.items())
        return [state if holds else build.negation(state) for state, holds in states]

    def _given(self, known: Known, posterior: Posterior) -> Posterior:
        for claim in self._claims(known):
            posterior = posterior.given(claim)
        return posterior
