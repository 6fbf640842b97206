"""Which option is best, how surely, and what it would be worth to know more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sgalang.analysis.across import with_summaries
from sgalang.analysis.estimate import misses, summarise
from sgalang.analysis.tails import divisors
from sgalang.engine import Posterior, Sample
from sgalang.model import Decision
from sgalang.priorities.dependence import Dependence
from sgalang.priorities.frontier import frontier
from sgalang.priorities.leads import leader, leads_of_best, without_rounding
from sgalang.priorities.learning_each import Learned, with_leads, worths_of_each
from sgalang.priorities.results import DecisionResult, Gain, OptionResult
from sgalang.priorities.reversals import find_reversals
from sgalang.priorities.valuing import value_of, value_of_knowing_all
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex


def decide(dependence: Dependence, posterior: Posterior, decision: Decision) -> DecisionResult:
    names, values = list(decision.options), list(decision.options.values())
    site = decision.population if decision.declaration.each else None
    shown, worst = dependence.shown(values, site), decision.worst
    bundles = dependence.bundles(values, shown)
    members = [each for bundle in bundles for each in bundle.members]
    signals = {each.name: dependence.signals(each, values) for each in members}
    extras = [vertex for each in signals.values() for vertex in each]
    resolved = dependence.posterior.resolved(values)
    below = [divisors(each) for each in resolved]
    exact = [dependence.posterior.exact_mean(value) for value in values]
    watched = with_leads(values)
    known = [at >= len(values) for at in range(len(watched))]
    parts = [vertex for pair in decision.parts.values() for vertex in pair]
    watched, known = [*watched, *parts], [*known, *[False] * len(parts)]
    sample = dependence.posterior.sample(
        watched, [*extras, *(d for each in below for d in each)], known, decision.name
    )
    options, rows = sample.values[: len(values)], iter(sample.values[len(watched) :])
    learned = [Learned(e, signals[e.name], [next(rows) for _ in signals[e.name]]) for e in members]
    found = DecisionResult(
        best=None, options={}, worst=worst, label=decision.notes.label, unit=decision.notes.unit
    )
    chances = chances_best(options, sample)
    for at, name in enumerate(names):
        errors = None if sample.unit_errors is None else sample.unit_errors[at:]
        alone = replace(
            sample,
            values=np.array([options[at], *(next(rows) for _ in below[at])]),
            unit_errors=errors,
            outputs=sample.outputs[at:],
        )
        own = summarise(alone, 0, posterior.settings.tolerance, resolved[at], 1)
        if own.mean is not None and (mean := exact[at]) is not None:
            if misses(own, mean):
                own.caution = "only its mean allows for some worlds too rare to be drawn"
            own.mean, own.error = mean, 0.0
        own = with_summaries(dependence.posterior, values[at], own)
        if own.mean is None:
            found.null_because = f"`{name}` has no mean: {own.null_because}"
        if own.caution:
            found.caution = f"`{name}`: {own.caution}"
        plain = worst is None or own.mean is None
        value = (own.mean, own.error) if plain else value_of(options[at], sample, worst)
        found.options[name] = OptionResult(
            mean=own.mean,
            error=own.error,
            value=value[0],
            value_error=value[1],
            chance_best=chances[at][0],
            chance_best_error=chances[at][1],
        )
    if found.null_because:
        return found
    found.best, found.tied = _best_and_tied(found.options, dependence.posterior, decision)
    found.certain = not members and not sample.units and not np.ptp(options, axis=1).any()
    _add_gains(found, sample, posterior.model.presentation.interval)
    if parts:
        _add_increments(found, dependence.posterior, parts, sample, len(watched) - len(parts))
    found.evpi, found.evpi_error = value_of_knowing_all(options, sample, worst)
    worths = dict.fromkeys((each.name for each in shown), (0.0, 0.0))
    if found.evpi:
        worths |= worths_of_each(dependence.posterior, values, worst, sample, learned)
    for name in sorted(worths, key=lambda name: (-worths[name][0], name)):
        found.evppi[name], found.evppi_error[name] = (
            min(worths[name][0], found.evpi),
            worths[name][1],
        )
    find_reversals(found, posterior, decision)
    return found


def _add_gains(found: DecisionResult, sample: Sample, level: float) -> None:
    names = list(found.options)
    order = sorted(names, key=lambda name: (name != found.best, -(found.options[name].value or 0)))
    for at, (name, option) in enumerate(found.options.items()):
        over = order[name == order[0]]
        gaps, other = sample.values[at] - sample.values[names.index(over)], found.options[over]
        error = sample.mean_of(gaps)[1] * bool(option.error or other.error)
        ends, errors = sample.quantiles_of(gaps, (1 + np.array([-level, level])) / 2)
        mean, (low, high) = (option.mean or 0) - (other.mean or 0), ends.tolist()
        option.gain = Gain(over, mean, error, low, high, tuple(errors.tolist()))


def _add_increments(
    found: DecisionResult, posterior: Posterior, parts: Sequence[Vertex], sample: Sample, first: int
) -> None:
    """From row `first` on, the sample has each option's cost and then its effect."""
    exact = [posterior.exact_mean(part) for part in parts]
    means = [sample.mean(first + at)[0] if mean is None else mean for at, mean in enumerate(exact)]
    pairs = dict(zip(found.options, zip(means[::2], means[1::2], strict=True), strict=True))
    rows = dict(
        zip(
            found.options,
            sample.values[first : first + len(parts)].reshape(len(pairs), 2, -1),
            strict=True,
        )
    )
    for name, standing in frontier(pairs).items():
        option = found.options[name]
        (option.cost, option.effect), option.dominated, option.icer = (
            pairs[name],
            standing.dominated,
            standing.icer,
        )
        if standing.over and standing.icer is not None:
            costs, effects = rows[name] - rows[standing.over]
            error = sample.mean_of(costs - standing.icer * effects)[1] * (None in exact)
            option.icer_error = error / (pairs[name][1] - pairs[standing.over][1])


def chances_best(options: Array, sample: Sample) -> Sequence[tuple[float | None, float | None]]:
    if np.isnan(options[:, sample.weights > 0]).any():
        return [(None, None)] * len(options)
    winners = np.isclose(options, options.max(axis=0), rtol=1e-12, atol=0)
    found = [sample.mean_of(row) for row in winners / np.maximum(winners.sum(axis=0), 1)]
    unmet = 0.0 if sample.listed else 3 / sample.effective_size
    return [(min(max(chance, 0), 1), error or unmet) for chance, error in found]


def _best_and_tied(
    options: Mapping[str, OptionResult], posterior: Posterior, decision: Decision
) -> tuple[str, list[str]]:
    """The best option, or the first of equals; and those that cannot be told from it."""
    figures = [(each.value or 0.0, each.value_error or 0.0) for each in options.values()]
    top, top_error = max(figures, key=lambda figure: figure[0])
    leads = without_rounding(
        [(top - value, top_error + error) for value, error in figures], [v for v, _ in figures]
    )
    best = leader(leads)
    # Those errors are the most that they could be. Where they leave a doubt, pair the options.
    if any(lead < 3 * error for at, (lead, error) in enumerate(leads) if at != best):
        values = list(decision.options.values())
        best, leads = leads_of_best(posterior, values, decision.worst, best)
    names = list(options)
    close = [name for name, (lead, error) in zip(names, leads, strict=True) if lead <= 3 * error]
    return names[best], [name for name in close if name != names[best]]
