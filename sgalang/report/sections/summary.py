"""Page one: the answer in plain words."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.analysis.queries import Answer
from sgalang.report import wording
from sgalang.report.document import (
    Block,
    Bullets,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    Tile,
    Tiles,
    first_of,
    joined,
    sentence,
    ticked,
)
from sgalang.report.equations import typeset
from sgalang.report.figures import Figures, distribution_figure, figures_of
from sgalang.report.sections import decisions, drivers, identification, plans, series, sites
from sgalang.report.subject import MOST_ROWS, Subject, left_out
from sgalang.rounding import count, percent


def subtitle(subject: Subject) -> str:
    models = subject.result.ensemble.models
    if subject.brief:
        return (
            f"{count(models)} model{'s' * (models != 1)}" if models else "too many models to count"
        )
    if models == 1:
        return "Uncertainty report"
    return f"Uncertainty report, weighing {count(models) if models else 'many'} causal models"


def summary(subject: Subject) -> Section:
    queries = subject.model.queries
    whole = (n for n in subject.result.queries if n in subject.featured or not queries[n].is_point)
    figures = {name: figures_of(subject, name) for name in whole}
    lead = subject.lead
    claim = next((name for name, a in subject.answers.items() if a.kind == "claim"), None)
    told = [name for name in dict.fromkeys((lead, claim)) if name]
    if chosen := subject.model.presentation.headline:
        declared = ((name, subject.model.queries[name].declaration) for name in subject.answers)
        told = [name for name, own in declared if name in chosen or own.stated_name in chosen]
    identified = [identification.in_a_sentence(subject, name) for name in subject.identified]
    opening = [
        *(_in_a_sentence(subject, name, figures[name]) for name in told),
        *(
            _across_sites(subject, name, figures)
            for name in list(subject.sites)[: max(2 - len(told), 0)]
        ),
        *[sites.in_a_sentence(subject, name) for name in subject.result.rankings][:1],
        *decisions.in_sentences(subject)[:3],
        *identified[: not told],
        *drivers.first_to_check(subject),
        *plans.in_a_sentence(subject),
    ]
    others = [name for name in subject.answers if name not in told]
    blocks: list[Block] = [
        *cautions(subject),
        *(Paragraph(text, "lead") for text in opening),
        Tiles([tile for name in told for tile in _tiles(subject, name, figures[name])]),
        distribution_figure(subject, lead) if lead else sites.overview(subject),
        None if subject.featured else series.overview(subject),
        Bullets(identified[not told : MOST_ROWS]),
        drivers.hinges(subject),
        drivers.to_check(subject),
        Table(
            "The other answers",
            ["Question", ">Answer", f">{subject.interval}", ">Best guess", ">Across intervals"],
            [
                [
                    subject.query_label(name),
                    figures[name].answer,
                    figures[name].interval,
                    wording.guess_text(subject.answers[name]) * bool(subject.answers[name].sd),
                    figures[name].bounds if figures[name].best else "",
                ]
                for name in others[:MOST_ROWS]
            ],
        ),
        left_out(others, MOST_ROWS, "answers"),
    ]
    if not any(blocks):
        blocks = [Paragraph("No question was asked, so this report only describes the model.")]
    return Section("The answer", blocks, "answer")


def cautions(subject: Subject) -> list[Paragraph]:
    return [Paragraph(text, "caution") for text in _cautions(subject)]


def _cautions(subject: Subject) -> Iterator[Text]:
    result, options = subject.result, subject.result.provenance.options
    for gap in result.checks.uncovered:
        yield [Run("Beyond the trial. ", "strong"), sentence(subject.labelled(gap))]
    rough: dict[str, list[str]] = {}
    for name, answer in result.queries.items():
        if not answer.converged:
            rough.setdefault(answer.caution or "", []).append(subject.query_label(name))
    for caution, labels in rough.items():
        yield [Run("Not converged. ", "strong"), first_of(labels, 3), f": {caution}."]
    for conflict in result.checks.conflicts:
        yield [Run("Check the fit. ", "strong"), sentence(subject.labelled(conflict))]
    for name, found in result.identify.items():
        for warning in found.warnings[: not subject.brief]:  # there they stand with the answer
            label = identification.title_of(subject, name)
            yield [Run(f"Treat with care: {label}. ", "strong"), sentence(warning)]
    changes = [f"the view `{options['view']}`"] if "view" in options else []
    changes += [f"`{n}` fixed at {value}" for n, value in options.get("fix", {}).items()]
    changes += [f"`{name}` left out" for name in options.get("without", ())]
    if changes:
        text = f"It has {'; '.join(changes)}."
        yield [Run("This run departs from the file. ", "strong"), ticked(text)]
    if result.ensemble.set_aside:
        yield (
            f"Assumptions with support above {percent(result.ensemble.threshold)} are taken as "
            f"certain, which sets aside {percent(result.ensemble.set_aside)} of the weight."
        )


def _in_a_sentence(subject: Subject, name: str, figures: Figures) -> Text:
    answer = subject.result.queries[name]
    unit, declared = (
        f" {answer.unit}" if answer.unit else "",
        subject.model.queries[name].declaration,
    )
    meaning: Text = "" if answer.label else [" = ", typeset(declared.value)]
    label: Text = [Run(subject.query_label(name), "strong"), meaning]
    bounds = [" ", sentence(wording.bounds_phrase(answer))] if _has_bounds(answer) else ""
    if not figures.best:
        return [label, ": there is no single figure. ", sentence(answer.null_because or ""), bounds]
    if answer.is_chance:
        what = "the confidence is " if answer.kind == "claim" else "the chance is "
        return [label, ": ", what, figures.answer, "."]
    if answer.sd == 0:
        return [label, ": ", figures.answer, "."]
    what = "the outcome's" if answer.kind == "distribution" else "the"
    return [
        [label, f": {what} {figures.measure} is ", figures.best, unit],
        [
            f", with {_with_article(subject.interval)} of ",
            figures.interval,
        ],
        ".",
        [f" The chance that it is {figures.other_side} is ", figures.other, "."]
        if figures.other
        else "",
        [f" The chance of {figures.zero_name} is ", figures.zero, "."] if figures.zero else "",
        f" The chance that it is infinite is {percent(answer.infinite)}." * bool(answer.infinite),
        f" The chance that it is undefined is {percent(answer.undefined)}."
        * bool(answer.undefined),
        [" ", sentence(answer.null_because)] if answer.null_because else "",
    ]


def _has_bounds(answer: Answer) -> bool:
    return bool(answer.bounds and (answer.mean is None or answer.bounds[0] != answer.bounds[1]))


def _across_sites(subject: Subject, name: str, figures: dict[str, Figures]) -> Text:
    answers = subject.sites[name]
    order = sorted((n for n in answers if figures[n].best), key=lambda n: answers[n].middle)
    label = Run(next(iter(answers.values())).label or name, "strong")
    if not order:
        return [label, f": there is no single figure at any of {len(answers)} sites."]
    low, high = ([figures[n].answer, f" in {answers[n].population}"] for n in (order[0], order[-1]))
    what = "confidence" if answers[order[0]].is_chance else "best estimate"
    return [label, f": across {len(answers)} sites, the {what} runs from ", low, " to ", high, "."]


def _tiles(subject: Subject, name: str, figures: Figures) -> Iterator[Tile]:
    answer = subject.result.queries[name]
    bounds: Text = [figures.bounds, " across the stated intervals"] if _has_bounds(answer) else ""
    if not figures.best:
        if figures.bounds:
            yield Tile("Bounds", figures.bounds, "over all that the file allows")
    elif answer.is_chance:
        what = "Confidence" if answer.kind == "claim" else "Chance"
        yield Tile(what, figures.best, joined([figures.word, bounds], "; "))
    elif figures.interval:
        guess = wording.guess_text(answer) and f"best guess {wording.guess_text(answer)}"
        median = figures.median and ["median ", figures.median]
        note = joined([answer.unit or "", median, guess], "; ")
        yield Tile(figures.measure.capitalize(), figures.best, joined([note, bounds], "; "))
        yield Tile(f"{subject.interval}", figures.interval, subject.interval_ends)
        if figures.other:
            yield Tile(f"Chance that it is {figures.other_side}", figures.other)
        if figures.zero and (not figures.other or (answer.zero or 0) >= 0.01):
            yield Tile(f"Chance of {figures.zero_name}", figures.zero)


def _with_article(interval: str) -> str:
    return f"{'an' if interval.startswith(('8', '11', '18')) else 'a'} {interval}"
