"""Search each suspect, drop those that do not matter, and fit a tilt to the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from sgalang.engine.accuracy import Caution
from sgalang.engine.rare.before_data import still_suspect
from sgalang.engine.rare.coverage import Cover
from sgalang.engine.rare.cross_entropy import Part
from sgalang.engine.rare.cut_sets import CutSets
from sgalang.engine.rare.pilot import MILD, Pilot
from sgalang.engine.rare.readings import unlikely_readings
from sgalang.engine.rare.subject import Reader, Subject
from sgalang.engine.rare.subset_simulation import RAREST, Climb
from sgalang.engine.rare.suspects import Suspect, suspects_in
from sgalang.engine.rare.tame import tame_tables
from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.rare.worth import MATTERS, Find, Worth
from sgalang.engine.sobol import generator
from sgalang.records import record
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import bits_of, rank

_FEWEST_POSSIBLE = 16
_SEEN = 1e-3  # a chance that plain sampling can weigh
_BARRED = 1e-10
_CROWD, _FEW_GAPS = 10, 8
_MOST_READINGS = 8
_FOR_A_REGION = 3e7  # the work of fitting one
_ROUGH = 0.02  # a search is seldom out by more than this factor


@record(eq=False)
class Sought:
    tilt: Tilt | None = None
    shortfall: str = ""
    had_suspects: bool = False
    parts: Sequence[Part] = ()
    idle: Sequence[Bindings] = ()  # for each gate that seemed to change nothing, worlds past it
    spent: float = 0.0  # about all the work


@np.errstate(all="ignore")
def seek(subject: Subject, work: float, leads: Sequence[Part] = ()) -> Sought:
    """`leads` are regions that another search has found."""
    pilot = Pilot(subject)
    # A rough chance is good enough however rare it is.
    is_rough = (
        subject.tails.slack > 1
        and not subject.among_units
        and all(v.binary for v in subject.values)
    )
    if pilot.size < _FEWEST_POSSIBLE or (is_rough and pilot.has_a_tame_likelihood):
        return Sought()
    suspects = still_suspect(pilot, suspects_in(pilot, tame_tables(pilot)))
    has_steps = bool(leads) or any(each.is_abrupt for each in suspects)
    is_excused = subject.tails.slack > 1 and not subject.tails.are_long
    if not (has_steps or suspects) or (is_excused and not (has_steps or pilot.long_tails())):
        return Sought()
    if subject.may_miss_a_step and has_steps:
        return seek(replace(subject, sees_steps=True), work, leads)
    if subject.among_units and subject.moves_worlds:  # a mere long tail is left to each alone
        suspects = [each for each in suspects if each.is_abrupt]
    pilot.subject = subject = subject.with_breaks()
    rng = generator(subject.seed, "rare")
    reader = Reader(subject, [*subject.values, subject.log_likelihood])
    searches = _Searches(pilot, reader, rng, work)
    for suspect in suspects:
        searches.follow(suspect)
    searches.follow_other_readings()
    finds, shortfall, spent = searches.finds, searches.shortfall, work - searches.left
    worth = Worth(pilot, list(finds.values()))
    # A search's chances are rough, so only the cross-entropy method drops the least of the finds.
    worths = [(find, worth(find)) for find in finds.values()]
    parts = [Part(find.scores, own, rng) for find, own in worths if own.sum() > MATTERS * _ROUGH]
    parts += leads
    if sum(part.worth for part in parts) < MATTERS:
        return Sought(None, shortfall, True, (), searches.idle, spent)
    abrupt = {each: find for each, find in finds.items() if _is_a_step(each, find, pilot)}
    most = max((own.sum() for _, own in worths), default=0)
    cover = Cover(pilot, reader, worth, list(abrupt.values()), most, rng, work)
    cover.fit(parts)
    if cover.tilt and abrupt:
        ways = CutSets(pilot, reader, worth, cover.tilt, max(cover.total, most), searches.left)
        for suspect, find in abrupt.items():
            ways.follow(suspect, find, rng)
        if ways.are_needed:
            cover.fit(parts, ways.parts(rng))
            shortfall = shortfall if ways.is_whole else Caution.RARE_WORLDS
    needed = (
        own.sum() for find, own in worths if find.sure and RAREST < find.chances.sum() < _SEEN
    )
    lost = cover.total < _ROUGH * max(needed, default=0)
    # A fitted chance is wanted only to a fifth of a point, so its draws were not moved.
    if not searches.has_losses:
        lost = lost and not bits_of(subject.values) & ~subject.space.bits
    shortfall = Caution.RARE_WORLDS if lost or cover.has_holes else shortfall
    spent += _FOR_A_REGION * len(parts := [*parts, *cover.apart])
    return Sought(cover.tilt, shortfall, True, parts, searches.idle, spent)


class _Searches:
    """One climb for each suspect, while any work is `left`."""

    def __init__(self, pilot: Pilot, reader: Reader, rng: np.random.Generator, work: float) -> None:
        self._pilot, self._reader, self._rng = pilot, reader, rng
        # The share of units that meet a claim may be multiplied by any loss.
        subject = pilot.subject
        self.has_losses = subject.among_units or not all(each.binary for each in subject.values)
        self.left, self.shortfall = work, ""
        self.finds: dict[Suspect, Find] = {}
        self.idle: list[Bindings] = []
        self._informed: list[Suspect] = []  # of great losses, whose chance the data bear on

    def follow(self, suspect: Suspect) -> None:
        if not (climb := self._affordable(suspect)):
            is_explained = self.finds and not suspect.gates
            self.shortfall = self.shortfall if is_explained else Caution.RARE_WORLDS
            return
        if not climb.space.leaves:
            return
        found, is_gate = self._found_by(climb), suspect.rising.constant
        # Whitening alone can make a likely way in look unlikely, and the search then loses it.
        if found and not found.sure and self.has_losses and suspect.is_abrupt:
            weighed = Climb(self._pilot, suspect, self._rng, weighs=True)
            if weighed.cost < self.left / 4:
                climb, found = weighed, self._found_by(weighed) or found
        # The lesser of several narrow peaks die out in a small population.
        if found and self.has_losses and _has_peaks(found) and _CROWD * climb.cost < self.left:
            found = self._found_by(Climb(self._pilot, suspect, self._rng, crowd=_CROWD)) or found
        # Data may bar the nearest way in, and leave another open in an unlikely model.
        barred = climb.is_informed and (not found or found.chances.sum() < _BARRED)
        if barred and self.has_losses and is_gate and climb.cost < self.left:
            other = self._found_by(Climb(self._pilot, suspect, self._rng, blind=True))
            least = max(found.chances.sum() * 3 if found else 0, RAREST)
            found = other if other and other.chances.sum() > least else found
        if found:
            self.finds[suspect] = found
            if climb.is_informed and not _is_mild(found, self._pilot)[:-1].all():
                self._informed.append(suspect)
        elif is_gate and climb.arrived:
            self.idle.append(climb.worlds(climb.arrived.scores, climb.arrived.places))
        if climb.may_miss_steps and self.has_losses and suspect.is_abrupt:
            self.follow(replace(suspect, steps_first=True))

    def follow_other_readings(self) -> None:
        """Data that make a loss rare may allow it in an unlikely model, which no climb passes."""
        subject = self._pilot.subject
        if subject.among_units or not (self._informed and self.has_losses):
            return
        claims = unlikely_readings(subject)[:_MOST_READINGS]
        firsts = [each for each in self._informed if each.rising.constant] or self._informed
        climbs: dict[tuple[Suspect, bool], None] = {}
        for claim, first in product(claims, firsts):
            gates = tuple(sorted({*first.gates, claim}, key=rank))
            # The data may bar the way into that model too, so one climb is blind to them.
            climbs |= {(replace(first, gates=gates), False): None, (Suspect(gates), True): None}
        for suspect, blind in climbs:
            climb = Climb(self._pilot, suspect, self._rng, blind=blind, weighs=True)
            is_new = blind or suspect not in self.finds
            if is_new and climb.cost < self.left / 4 and (found := self._found_by(climb)):
                known = self.finds.get(suspect, found)
                self.finds[suspect] = max(known, found, key=lambda find: find.chances.sum())

    def _affordable(self, suspect: Suspect) -> Climb | None:
        """Setting one up is work too, even if it then proves too dear."""
        if self.left <= 0:
            return None
        climb = Climb(self._pilot, suspect, self._rng)
        if climb.cost <= self.left:
            return climb
        self.left -= climb.spent
        return None

    def _found_by(self, climb: Climb) -> Find | None:
        found = climb.found(self._reader)
        self.left -= climb.spent
        return found


def _is_a_step(suspect: Suspect, find: Find, pilot: Pilot) -> bool:
    """A cohort's last survivors leap a millionfold, and yet give its total only a mild tail."""
    is_mild = _is_mild(find, pilot).all() and not find.excess[-1].any()
    return suspect.is_abrupt and bool(suspect.gates or not is_mild)


def _is_mild(find: Find, pilot: Pilot) -> Array:
    """In each value, and last in the log likelihood."""
    return np.asarray(find.excess.max(axis=1) <= MILD * pilot.spreads)


def _has_peaks(find: Find) -> bool:
    """Whether a few gaps take up nearly all the range of some score."""
    gaps = np.diff(np.sort(np.array(list(find.scores.values())), axis=1), axis=1)
    widest = np.sort(gaps, axis=1)[:, -_FEW_GAPS:].sum(axis=1)
    return gaps.shape[1] > 10 * _FEW_GAPS and bool((widest > 0.97 * gaps.sum(axis=1)).any())
