"""What a group of inputs explains together, and what it would be worth to learn them all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sgalang.analysis.queries import Answer
from sgalang.appraisal.results import GroupResult, GroupShare, GroupWorth
from sgalang.engine import Posterior
from sgalang.model import Group
from sgalang.model.series import as_one
from sgalang.priorities.dependence import Dependence
from sgalang.priorities.drivers import explain
from sgalang.priorities.learning_each import Learned, with_leads, worths_of_each
from sgalang.priorities.results import DecisionResult


def grouped(
    posterior: Posterior,
    group: Group,
    answers: Mapping[str, Answer],
    decisions: Mapping[str, DecisionResult],
) -> GroupResult:
    model, found = posterior.model, GroupResult(list(group.members), {}, {}, group.notes.label)
    if not group.members:
        return found
    whole = as_one(group.name, [model.inputs[name] for name in group.members])
    dependence = Dependence(posterior, whole)
    for name, answer in answers.items():
        if answer.drivers and not model.queries[name].case:
            explain(dependence, posterior, model.queries[name], own := replace(answer))
            if driver := (own.drivers or {}).get(whole.name):
                # A regression on many inputs sees less detail than one on any of them alone.
                alone = (d.first for n, d in answer.drivers.items() if n in group.members)
                first = min(
                    max([driver.first, *alone]), 1 if driver.total is None else driver.total
                )
                found.queries[name] = GroupShare(first, driver.total, driver.error)
    for name, decided in decisions.items():
        if decided.evpi is not None:
            options = list(model.decisions[name].options.values())
            watched, signals = with_leads(options), dependence.signals(whole, options)
            sample = dependence.posterior.sample(watched, signals, label=name)
            learned = [Learned(whole, signals, list(sample.values[len(watched) :]))]
            worth, error = worths_of_each(
                dependence.posterior, options, model.decisions[name].worst, sample, learned
            )[whole.name]
            for member in (each for each in group.members if each in decided.evppi):
                if decided.evppi[member] > worth:
                    worth, error = decided.evppi[member], decided.evppi_error[member]
            found.decisions[name] = GroupWorth(min(worth, decided.evpi), error)
    return found
