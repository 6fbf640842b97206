"""The heaviest models, their answers, and the mixture of their distributions."""

from __future__ import annotations

from itertools import starmap

from sgalang.analysis.ensemble import Member, ModelAnswer
from sgalang.analysis.estimate import Estimate
from sgalang.analysis.queries import Answer
from sgalang.report.document import Figure, Paragraph, Section, Table, Text, first_of, joined
from sgalang.report.drawing import shapes
from sgalang.report.labels import Labels
from sgalang.report.subject import Subject
from sgalang.report.wording import written
from sgalang.rounding import count, figure, percent

_MOST_DRAWN, _MOST_NAMED = 5, 4


def models(subject: Subject) -> Section:
    total = subject.result.ensemble.models
    members, found = subject.result.exhibits.heaviest, subject.result.exhibits.by_model
    if not members:
        return Section("Models", [])
    rows = [
        [
            str(at + 1),
            described(subject, member, members[0]),
            percent(member.weight),
            *(
                _answer(subject.result.queries[name], own[at], member)
                for name, own in found.items()
            ),
        ]
        for at, member in enumerate(members)
    ]
    opening = "A model is one way that all the assumptions and choices could turn out. "
    opening += _how_many(members, total) + " The answers in this report are over all of them."
    head = ["No.", "Model", ">Weight", *(f">{subject.axis_title(name)}" for name in found)]
    families = [_family(subject, name, members, own) for name, own in list(found.items())[:1]]
    means = all(
        own.has_mean and subject.result.queries[n].has_mean for n in found for own in found[n]
    )
    what = ", with the mean in each" if means else ", with the mean in each, or else the median"
    table = Table("The heaviest models" + what * bool(found), head, rows)
    return Section("Models", [Paragraph(opening), table, *families])


def ensemble(labels: Labels, members: list[Member], total: int | None) -> Section:
    """For `sga models`."""

    def mean(name: str, own: ModelAnswer) -> str:
        if own.mean is None:
            return "no mean"
        return (
            percent(own.mean) if labels.model.queries[name].claim else figure(own.mean, own.error)
        )

    rows = [
        [
            percent(each.weight),
            *starmap(mean, each.answers.items()),
            described(labels, each, each) or "the only model",
        ]
        for each in members
    ]
    head = [">weight", *(f">{name}" for name in members[0].answers), "model"]
    return Section("", [Table("", head, rows), Paragraph(_how_many(members, total))])


def _how_many(members: list[Member], total: int | None) -> str:
    if total == len(members):
        return f"There are {total}." * (total != 1)
    return (
        f"There are {count(total) if total else 'too many to count'}. The {len(members)} "
        f"heaviest hold {percent(sum(member.weight for member in members))} of the weight."
    )


def _answer(overall: Answer, own: Estimate, member: Member) -> str:
    # With one assumption, this is the figure that the drivers give for its holding or failing.
    [(name, state), *others] = member.states.items()
    if not others and (driver := (overall.drivers or {}).get(name)):
        mean = driver.if_holds if state else driver.if_fails
        mean = (driver.if_chosen or {}).get(state) if isinstance(state, str) else mean
        if mean is not None:
            return written(overall, mean, driver.if_error)
    if own.has_mean and overall.has_mean:
        return written(overall, own.mean, own.error)
    median = own.quantiles["0.5"]
    if median is None:
        return "undefined" if own.undefined else "too few draws"
    return f"median {written(overall, median)}"


def described(subject: Labels, member: Member, first: Member) -> Text:
    """By what fails and is chosen in it; or, where that is long, by how it differs from `first`."""
    told: dict[str, bool | str] = {n: s for n, s in member.states.items() if s is not True}
    opening = "All assumptions hold" * (
        True in member.states.values() and False not in told.values()
    )
    if len(told) > _MOST_NAMED and member is not first:
        told = {name: state for name, state in member.states.items() if state != first.states[name]}
        return ["As model 1, but ", _states(subject, told)]
    return joined([opening, _states(subject, told)], "; ") if member.states else ""


def _states(subject: Labels, states: dict[str, bool | str]) -> Text:
    words = {True: " holds", False: " fails"}
    parts: list[Text] = [
        f"{subject.input_label(name)}: {state}"
        if isinstance(state, str)
        else ["“", subject.input_link(name), "”", words[state]]
        for name, state in states.items()
    ]
    return first_of(parts, len(parts) if subject.brief else 2 * _MOST_NAMED)


def _family(
    subject: Subject, name: str, members: list[Member], own: list[Estimate]
) -> Figure | None:
    overall = subject.result.queries[name]
    mixture = overall.sample and shapes.shape_of(overall.sample, subject.level)
    if overall.is_chance or not mixture:
        return None
    rows = [
        (f"Model {at + 1}", percent(member.weight), shape)
        for at, (member, each) in enumerate(zip(members[:_MOST_DRAWN], own, strict=False))
        if (shape := each.sample and shapes.shape_of(each.sample, subject.level))
    ]
    caption = (
        "The distribution within each of the heaviest models, and the mixture of all models by "
        "their weights. Spread within a row is quantitative, and that between rows structural."
    )
    if sum(bool(shape.values.size) for _, _, shape in rows) < 2:  # the table has said it all
        return None
    drawing = shapes.family([*rows, ("Mixture", "100%", mixture)], subject.axis_title(name))
    return Figure([drawing], caption)
