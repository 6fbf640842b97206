"""The heaviest models, their answers, and the mixture of their distributions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sgalang import wording
from sgalang.analysis.ensemble import Member, heaviest, within_model
from sgalang.analysis.estimate import HEAVY_TAILS, Estimate, estimate, summarise
from sgalang.analysis.queries import Answer, subject_of
from sgalang.report import shapes
from sgalang.report.document import Figure, Paragraph, Section, Table, Text, first_of, joined
from sgalang.report.figures import written
from sgalang.report.subject import Subject, trusts_mean
from sgalang.rounding import count, percent

_MOST_MODELS, _MOST_DRAWN, _MOST_COLUMNS, _MOST_NAMED = 8, 5, 2, 4
_FEWEST_DRAWS = 100


def models(subject: Subject) -> Section:
    total = subject.result.ensemble.models
    # Models that differ only in whose table they use are told of with the experts.
    stated = (name for name, each in subject.model.inputs.items() if each.structural)
    if total == 1 or all(name in subject.model.panels for name in stated):
        return Section("Models", [])
    members = heaviest(subject.posterior, _MOST_MODELS, [])
    asked = [name for name in subject.featured if differs_by_model(subject, name)]
    outcomes = [name for name in asked if subject.model.queries[name].outcome]
    found = {
        name: _within(subject, members, name) for name in [*asked[:_MOST_COLUMNS], *outcomes[:1]]
    }
    rows = [
        [
            str(at + 1),
            _described(subject, member, members[0]),
            percent(member.weight),
            *(_answer(subject.result.queries[name], own[at]) for name, own in found.items()),
        ]
        for at, member in enumerate(members)
    ]
    opening = "A model is one way that all the assumptions and choices could turn out. "
    if total == len(members):
        opening += f"There are {total}."
    else:
        opening += (
            f"There are {count(total) if total else 'too many to count'}. The {len(members)} "
            f"heaviest hold {percent(sum(member.weight for member in members))} of the weight; "
            "the answers in this report are over all of them."
        )
    head = ["No.", "Model", ">Weight", *(f">{subject.axis_title(name)}" for name in found)]
    families = [_family(subject, name, members, own) for name, own in found.items()]
    table = Table("The heaviest models" + ", with the mean in each" * bool(found), head, rows)
    return Section("Models", [Paragraph(opening), table, *families])


def differs_by_model(subject: Subject, name: str) -> bool:
    query, posterior = subject.model.queries[name], subject.posterior
    [value] = posterior.resolved([query.outcome.value if query.outcome else query.value])
    bits = value.sources | sum(each.bits for each in posterior.bearing_on([value]))
    structural = (each.source for each in subject.model.inputs.values() if each.structural)
    return not query.ends and any(source and source.sources & bits for source in structural)


def _within(subject: Subject, members: list[Member], name: str) -> list[Estimate]:
    """The answer in each model."""
    query = subject.model.queries[name]
    posterior, value = subject_of(subject.posterior, query)
    if not posterior.uses_chains([value]):
        return [estimate(within_model(posterior, each.states), value, name) for each in members]
    # A chain for each model would take too long, so they share the draws of one.
    inputs = [subject.model.inputs[key] for key in members[0].states]
    rough = within_model(posterior, {})
    sample, found = rough.sample([value], [each.value for each in inputs], label=name), []
    for member in members:
        states = zip(inputs, member.states.values(), strict=True)
        codes = [[each.alternatives.index(s) if isinstance(s, str) else s] for each, s in states]
        weights = sample.weights * (sample.values[1:] == codes).all(axis=0)
        if np.count_nonzero(weights) < _FEWEST_DRAWS:
            found.append(Estimate())
        else:
            own = replace(sample, weights=weights / weights.sum(), controls=None)
            found.append(summarise(own, 0, 1, posterior.resolved([value])[0]))
    return found


def _answer(overall: Answer, own: Estimate) -> str:
    if own.mean is not None and own.caution != HEAVY_TAILS and trusts_mean(overall):
        return written(overall, own.mean, own.error)
    median = own.quantiles["0.5"]
    if median is None:
        return "undefined" if own.undefined else "too few draws"
    return f"median {written(overall, median)}"


def _described(subject: Subject, member: Member, first: Member) -> Text:
    """By what fails and is chosen in it; or, where that is long, by how it differs from `first`."""
    told: dict[str, bool | str] = {n: s for n, s in member.states.items() if s is not True}
    opening = "All assumptions hold" * (
        True in member.states.values() and False not in told.values()
    )
    if len(told) > _MOST_NAMED and member is not first:
        told = {name: state for name, state in member.states.items() if state != first.states[name]}
        return ["As model 1, but ", _states(subject, told)]
    return joined([opening, _states(subject, told)], "; ")


def _states(subject: Subject, states: dict[str, bool | str]) -> Text:
    words = {True: " holds", False: " fails"}
    parts: list[Text] = [
        f"{subject.input_label(name)}: {state}"
        if isinstance(state, str)
        else ["“", subject.input_link(name), "”", words[state]]
        for name, state in states.items()
    ]
    return first_of(parts, 2 * _MOST_NAMED)


def _family(
    subject: Subject, name: str, members: list[Member], own: list[Estimate]
) -> Figure | None:
    overall = subject.result.queries[name]
    mixture = overall.sample and shapes.shape_of(overall.sample)
    if wording.is_chance(overall) or not mixture:
        return None
    rows = [
        (f"Model {at + 1}", percent(member.weight), shape)
        for at, (member, each) in enumerate(zip(members[:_MOST_DRAWN], own, strict=False))
        if (shape := each.sample and shapes.shape_of(each.sample))
    ]
    caption = (
        "The distribution within each of the heaviest models, and the mixture of all models by "
        "their weights. Spread within a row is quantitative, and that between rows structural."
    )
    if not rows:
        return None
    drawing = shapes.family([*rows, ("Mixture", "100%", mixture)], subject.axis_title(name))
    return Figure([drawing], caption)
