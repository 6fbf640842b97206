"""Search each suspect, drop those that do not matter, and fit a tilt to the rest."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine.accuracy import Caution
from sgalang.engine.rare.cross_entropy import Part, fitted_tilt
from sgalang.engine.rare.pilot import Pilot
from sgalang.engine.rare.subject import Reader, Subject
from sgalang.engine.rare.subset_simulation import RAREST, Climb
from sgalang.engine.rare.suspects import suspects_in
from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.rare.worth import MATTERS, Find, Worth
from sgalang.engine.sobol import generator
from sgalang.records import record
from sgalang.symbolic.tape import Bindings
from sgalang.symbolic.vertex import bits_of

_FEWEST_POSSIBLE = 16
_SEEN = 1e-3  # a chance that plain sampling can weigh
_BARRED = 1e-10
_ROUGH = 0.02  # a search is seldom out by more than this factor


@record(eq=False)
class Sought:
    tilt: Tilt | None = None
    shortfall: str = ""
    had_suspects: bool = False
    parts: Sequence[Part] = ()
    idle: Sequence[Bindings] = ()  # for each gate that seemed to change nothing, worlds past it


@np.errstate(all="ignore")
def seek(subject: Subject, work: float, leads: Sequence[Part] = ()) -> Sought:
    """`leads` are regions that another search has found."""
    pilot = Pilot(subject)
    if pilot.size < _FEWEST_POSSIBLE:
        return Sought()
    suspects = suspects_in(pilot)
    if not (suspects or leads):
        return Sought()
    if subject.among_units and subject.moves_worlds:  # a mere long tail is left to each alone
        suspects = [each for each in suspects if each.is_abrupt]
    rng = generator(subject.seed, "rare")
    reader = Reader(subject, [*subject.values, subject.log_likelihood])
    finds: list[Find] = []
    shortfall, left, idle = "", work, []
    has_losses = not all(value.binary for value in subject.values)
    for suspect in suspects:
        climb = Climb(pilot, suspect, rng)
        if climb.cost > left:
            explained = finds and not suspect.gates
            shortfall = shortfall if explained else Caution.RARE_WORLDS
        elif climb.space.leaves:
            found = _searched(pilot, climb, reader)
            left -= climb.spent
            # Data may bar the nearest way in, and leave another open in an unlikely model.
            barred = climb.is_informed and (not found or found.chances.sum() < _BARRED)
            if barred and has_losses and suspect.rising.constant and climb.cost < left:
                blind = Climb(pilot, suspect, rng, blind=True)
                other, left = _searched(pilot, blind, reader), left - blind.spent
                least = max(found.chances.sum() * 3 if found else 0, RAREST)
                found = other if other and other.chances.sum() > least else found
            finds += [found] if found else []
            if not found and suspect.rising.constant and climb.arrived:
                idle.append(climb.worlds(climb.arrived.scores, climb.arrived.places))
    worth = Worth(pilot, finds)
    # A search's chances are rough, so only the cross-entropy method drops the least of the finds.
    worths = [(find, worth(find)) for find in finds]
    parts = [Part(find.scores, own, rng) for find, own in worths if own.sum() > MATTERS * _ROUGH]
    parts += leads
    if sum(part.worth for part in parts) < MATTERS:
        return Sought(None, shortfall, True, (), idle)
    tilt, total = fitted_tilt(pilot, reader, worth, parts, rng, work)
    needed = (
        own.sum() for find, own in worths if find.sure and RAREST < find.chances.sum() < _SEEN
    )
    lost = total < _ROUGH * max(needed, default=0)
    # A fitted chance is wanted only to a fifth of a point, so its draws were not moved.
    if not subject.among_units and not has_losses:
        lost = lost and not bits_of(subject.values) & ~subject.space.bits
    return Sought(tilt, Caution.RARE_WORLDS if lost else shortfall, True, parts, idle)


def _searched(pilot: Pilot, climb: Climb, reader: Reader) -> Find | None:
    levels = list(climb.levels())
    count = sum(len(each.places) for each, _ in levels)
    if not count:
        return None
    step = slice(None, None, int(count * reader.cost / 5e7) + 1)
    scores = np.hstack([each.scores for each, _ in levels])[:, step]
    places = np.concatenate([each.places for each, _ in levels])[step]
    chances = np.concatenate([np.full(len(each.places), chance) for each, chance in levels])
    excess = pilot.excess(reader(climb.worlds(scores, places), len(places)))
    if not (kept := excess.any(axis=0)).any():
        return None
    named = dict(zip(climb.space.leaves, scores[:, kept], strict=True))
    return Find(named, chances[step][kept] * step.step, excess[:, kept], climb.weighs)
