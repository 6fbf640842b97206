"""Values that can hide no loss, whichever worlds the data make rare.

A trial makes the failure of each arrow on its path rare, and to follow every one through a fitted
posterior is slow. But the posterior has no worlds that the prior lacks. So where the prior has no
suspect, and none of its worlds is far from the posterior's own, there is nothing to find.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sgalang.engine.prior import PriorDraws
from sgalang.engine.rare.levels import movable
from sgalang.engine.rare.pilot import MILD, SIZE, Pilot
from sgalang.engine.rare.space import Space
from sgalang.engine.rare.suspects import Suspect, suspects_in
from sgalang.engine.rare.tame import tame_tables
from sgalang.symbolic import build
from sgalang.symbolic.vertex import Vertex, bits_of, leaves

# Suspects times vertices. A small model with no fit has so fine an error that a mild loss shows.
_QUICK = 500


def still_suspect(pilot: Pilot, suspects: Sequence[Suspect]) -> Sequence[Suspect]:
    """Smooth tails always are, and so is whatever may hide a peak of the likelihood."""
    peaks = 0 if pilot.has_a_tame_likelihood else pilot.subject.log_likelihood.sources
    kept = [e for e in suspects if e.bits & peaks or not (e.is_abrupt or e.gates)]
    spared = (len(suspects) - len(kept)) * len(pilot.order)
    is_worth_it = spared > (0 if pilot.subject.space.fitted else _QUICK)
    return kept if is_worth_it and _is_tame_before_data(pilot) else suspects


def _is_tame_before_data(pilot: Pilot) -> bool:
    """Exact conditioning narrows a vague prior, but its algebra has suspects, so both are tried."""
    subject = pilot.subject
    if subject.among_units or subject.tails.are_long:
        return False
    stated = [subject.stated.get(each, each) for each in subject.values]
    is_weighted = subject.space.fitted or not subject.log_likelihood.constant
    return (stated != list(subject.values) and _is_tame(pilot, stated)) or (
        bool(is_weighted) and _is_tame(pilot, subject.values)
    )


def _is_tame(pilot: Pilot, values: Sequence[Vertex]) -> bool:
    read = leaves(bits_of(values))
    if not (space := Space(movable(read))).leaves:
        return False
    pool = PriorDraws(read, pilot.subject.seed)(0, 0, SIZE)
    unlearned = replace(
        pilot.subject, values=values, pool=pool, space=space, log_likelihood=build.ZERO
    )
    prior = Pilot(unlearned)
    excess = pilot.excess([prior.plain(root) for root in prior.roots]).max(axis=1)
    # A fit is moved for the sake of a claim only once a sample has shown it to be rare.
    excused = [each.binary and bool(pilot.subject.space.fitted) for each in values]
    is_mild = ((excess <= MILD * pilot.spreads)[:-1] | excused).all()
    return bool(is_mild) and not suspects_in(prior, tame_tables(prior))
