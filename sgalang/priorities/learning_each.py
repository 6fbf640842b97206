"""The EVPPI of each of some inputs, or of a group."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.engine import Posterior, Sample, work_allowed
from sgalang.model import Input
from sgalang.priorities.closer_look import CloserLook
from sgalang.priorities.signals import has_few_values
from sgalang.priorities.valuing import value_of_learning
from sgalang.priorities.wiggles import wiggles_of
from sgalang.records import record
from sgalang.rounding import Reading
from sgalang.symbolic import build
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of


@record(eq=False)
class Learned:
    input: Input
    signals: Sequence[Vertex]  # the numbers that learning it reveals
    rows: Sequence[Array]  # and their values in the sample

    @property
    def own_bits(self) -> int:
        return bits_of(each.source for each in self.input.members or [self.input] if each.source)


def with_leads(options: Sequence[Vertex]) -> list[Vertex]:
    """A rare loss may be small beside what the options share, and still decide between them."""
    return [*options, *(build.subtract(each, options[0]) for each in options[1:])]


def worths_of_each(
    posterior: Posterior,
    options: Sequence[Vertex],
    worst: float | None,
    sample: Sample,
    learned: Sequence[Learned],
) -> dict[str, Reading]:
    """The sample's first rows are the options `with_leads`."""
    count, by_name = len(options), {each.input.name: each for each in learned}
    worths = {
        name: value_of_learning(sample.values[:count], each.rows, sample, worst)
        for name, each in by_name.items()
    }
    draws = {
        name: each.own_bits
        for name, each in by_name.items()
        if not all(has_few_values(row, sample) for row in each.rows)
    }
    sd = max((sample.sd(count + at) for at in range(count - 1)), default=0)
    if not (draws and sd and (wiggles := wiggles_of(posterior.job(options), draws, sd, sample))):
        return worths
    watched = with_leads(options)
    signals = [vertex for name in wiggles for vertex in by_name[name].signals]
    job = posterior.job([*watched, *signals], len(watched))
    work = work_allowed(posterior.settings.tolerance) / 4 / len(wiggles)
    look, places = CloserLook(job, count, sample, work), iter(range(len(watched), len(job.outputs)))
    for name, wiggle in wiggles.items():
        rows = [next(places) for _ in by_name[name].signals]
        worth, error = look.worth(rows, by_name[name].own_bits, wiggle, worst)
        # Any way of choosing gives a lower bound, so one that is better by an error stands.
        if worth > sum(worths[name]):
            worths[name] = worth, error
    return worths
