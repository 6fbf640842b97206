"""Each decision: the best option, how sure that is, and what perfect knowledge would add."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from sgalang.priorities.results import DecisionResult, OptionResult
from sgalang.report.document import (
    Block,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    joined,
    sentence,
    with_note,
)
from sgalang.report.equations import typeset
from sgalang.report.sections import appraisal
from sgalang.report.subject import MOST_ROWS, Subject, left_out, slug
from sgalang.rounding import CLEAR_OF_ERROR, figure, percent, rounded, span


def in_a_sentence(subject: Subject, name: str) -> Text:
    found, label = subject.result.decisions[name], Run(subject.decision_label(name), "strong")
    opening = [label, " The" if label.text.endswith("?") else ": the"]
    if found.best is None:
        return [opening, " options cannot be ranked. ", sentence(found.null_because or "")]
    option = found.options[found.best]
    best = subject.headline(f"{name}.best", subject.option_label(name, found.best))
    chance = subject.headline(
        f"{name}.chance", percent(option.chance_best), option.chance_best, option.chance_best_error
    )
    if found.evpi is not None:
        text = figure(found.evpi, found.evpi_error)
        subject.headline(f"{name}.evpi", text, found.evpi, found.evpi_error)
    rivals = [f"“{subject.option_label(name, each)}”" for each in found.tied if each != found.best]
    return [
        [opening, " best option is “", best, "”"],
        f", though it cannot be told from {' or '.join(rivals)}" * bool(rivals),
        "." if found.certain else ["; its chance of proving best is ", chance, "."],
        " Within the stated intervals, another option can win." * (found.robust is False),
        [" ", sentence(found.caution)] if found.caution else "",
    ]


def in_sentences(subject: Subject) -> list[Text]:
    """One for each decision; for one that is taken at each site, one for them all."""
    found = [in_a_sentence(subject, name) for name in _taken_once(subject)]
    for title, names in _by_site(subject).items():
        counts = Counter(
            subject.option_label(n, subject.result.decisions[n].best or "none") for n in names
        )
        told = [f"“{option}” at {count}" for option, count in counts.most_common()]
        found.append(
            [
                Run(title, "strong"),
                f": of {len(names)} sites, the best option is ",
                joined(told),
                ".",
            ]
        )
    return found


def decisions(subject: Subject) -> Section:
    each = [
        Section(
            subject.titled(name, found.label),
            [
                Paragraph(in_a_sentence(subject, name)) if subject.brief else None,
                *_blocks(subject, name, found),
            ],
            f"decision-{slug(name)}",
        )
        for name, found in _taken_once(subject).items()
    ]
    by_site = (
        Section(title, list(_at_sites(subject, names)))
        for title, names in _by_site(subject).items()
    )
    return Section("Decisions", [*each, *by_site])


def _taken_once(subject: Subject) -> dict[str, DecisionResult]:
    stated = subject.model.decisions
    return {
        n: each for n, each in subject.result.decisions.items() if not stated[n].declaration.each
    }


def _by_site(subject: Subject) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for each in map(subject.model.decisions.__getitem__, subject.result.decisions):
        if each.declaration.each:
            found.setdefault(subject.called(each.declaration.name.id, each.notes.label), []).append(
                each.name
            )
    return found


def _at_sites(subject: Subject, names: list[str]) -> Iterator[Block]:
    results, rows = subject.result.decisions, list[list[Text]]()
    for name in sorted(names, key=lambda name: -(results[name].evpi or 0)):
        found, site = results[name], subject.model.decisions[name].population
        if not found.best:
            rows.append([site, sentence(found.null_because or ""), "", "", "", ""])
            continue
        best = found.options[found.best]
        chosen = subject.headline(f"{name}.best", subject.option_label(name, found.best))
        doubts = (
            ["", ""]
            if found.certain
            else [percent(best.chance_best), figure(found.evpi, found.evpi_error)]
        )
        rows.append([site, chosen, *_gain(best), *doubts])
    unit = results[names[0]].unit
    caption = f"Each site's choice{f', in {unit}' * bool(unit)}. The most open come first."
    head = [
        "Site",
        "Best option",
        ">Gain over the next",
        f">{subject.interval}",
        ">Chance best",
        ">EVPI",
    ]
    yield Table(caption, head, rows[: subject.most(4 * MOST_ROWS)])
    yield left_out(rows, subject.most(4 * MOST_ROWS), "sites")


def _gain(option: OptionResult) -> list[str]:
    if not (gain := option.gain):
        return ["", ""]
    ends = span(gain.low, gain.high, gain.end_errors) * (gain.low != gain.high)
    return [figure(gain.mean, gain.error), ends]


def _blocks(subject: Subject, name: str, found: DecisionResult) -> Iterator[Block]:
    unit = f" {found.unit}" if found.unit else ""
    declared = subject.model.decisions[name].declaration
    stated = {each.name.id: each.value for each in declared.options if each.value}
    rows: list[list[Text]] = []
    for key, option in found.options.items():
        label = Run(subject.option_label(name, key), "strong" if key == found.best else "plain")
        rows.append(
            [
                with_note(label, subject.aside("best" * (key == found.best))),
                subject.aside(typeset(stated[key])) if stated.get(key) else "",
                "none" if option.mean is None else figure(option.mean, option.error),
                figure(option.value, option.value_error) if found.worst else "",
                " to ".join(
                    dict.fromkeys(rounded(end, option.error) for end in option.bounds or ())
                ),
                *_gain(option),
                "" if option.chance_best is None or found.certain else percent(option.chance_best),
            ]
        )
    worst = f"worst {percent(found.worst)}"
    head = ["Option", "Value", ">Mean", f">Mean of {worst}", ">Across intervals"]
    head += [">Gain", f">{subject.interval}", ">Chance best"]
    judged = f"the mean of its {worst} of outcomes" if found.worst else "its mean"
    caption = f"Each option is judged by {judged}{', in' * bool(unit)}{unit}."
    yield Table(f"{caption} Its gain is over the best of the others.", head, rows)
    yield from appraisal.increments(subject, name)
    if found.guess and found.guess.best != found.best and found.best:
        guessed = subject.option_label(name, found.guess.best)
        yield Paragraph(f"At the best guess, which leaves out all doubt, “{guessed}” would win.")
    if found.tornado and found.guessed_gain is not None and found.best and not subject.brief:
        gain = found.options[found.best].gain
        pair = (
            subject.option_label(name, each) for each in (found.best, gain.over if gain else "")
        )
        title = "Gain of “{}” over “{}”".format(*pair)
        yield appraisal.tornado(subject, found.tornado, found.guessed_gain, title)
    if found.null_because and not subject.brief:
        yield Paragraph(sentence(found.null_because))
    if found.robust:
        yield Paragraph("The best option stays best across the stated intervals.")
    for each in found.reversals[:3]:
        at = [[_interval_label(subject, key), f" is {figure(x)}"] for key, x in each.at.items()]
        winner, lead = subject.option_label(name, each.option), figure(each.by, each.error)
        yield Paragraph([f"“{winner}” wins by {lead}{unit} where ", joined(at, " and "), "."])
    if found.evpi is not None and not found.certain:
        whole = figure(found.evpi, found.evpi_error) + unit
        yield Paragraph(
            f"Knowing everything before choosing would be worth {whole} (EVPI)."
            + subject.aside(" No study is worth more than that.")
        )
    worths = [
        _worth(subject, found, key)
        for key, worth in found.evppi.items()
        if worth > CLEAR_OF_ERROR * found.evppi_error[key]
    ]
    yield Table(
        "What knowing one input exactly would be worth (EVPPI). An input can drive the uncertainty "
        "and yet never change the choice, so the two ranks may differ.",
        ["Input", ">Worth", ">Cost to settle", ">Rank by worth", ">Rank by variance"],
        worths[: subject.most(MOST_ROWS)],
    )
    yield left_out(worths, subject.most(MOST_ROWS), "inputs")


def _interval_label(subject: Subject, name: str) -> Text:
    of = subject.model.intervals[name].of if name in subject.model.intervals else name
    return ["the support of " * (of != name), "“", subject.input_link(of), "”"]


def _worth(subject: Subject, found: DecisionResult, name: str) -> list[Text]:
    cost = subject.model.inputs[name].notes.cost
    ranks = next(
        ((p.decision_rank, p.variance_rank) for p in subject.result.priorities if p.name == name),
        (None, None),
    )
    return [
        subject.input_link(name),
        figure(found.evppi[name], found.evppi_error[name]),
        "" if cost is None else figure(cost, digits=9),
        *(str(rank or "–") for rank in ranks),
    ]
