"""What the arrows and the data alone can tell."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from sgalang.causal.results import Estimates, Identification, ModelGroup
from sgalang.report import causal_wording as wording
from sgalang.report.document import (
    BREAK,
    Block,
    Entry,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    joined,
    sentence,
    ticked,
)
from sgalang.report.equations import typeset
from sgalang.report.sections.graph import implied
from sgalang.report.subject import MOST_ROWS, Subject, left_out, slug
from sgalang.rounding import figure, percent
from sgalang.syntax import ast

_MOST_GROUPS = 6
_ASKED = {
    "ate": "The effect of {} on {}",
    "att": "The effect of {} on {}, among the treated",
    "pn": "The chance that {} was needed for {}",
    "ps": "The chance that {} would be enough for {}",
    "pns": "The chance that {} is both needed and enough for {}",
}


def in_a_sentence(subject: Subject, name: str) -> Text:
    found, unit = subject.result.identify[name], _unit_of(subject, name)
    subject.headline(f"{name}.identified", percent(found.identified), found.identified)
    verdict = f"from the arrows and the data, it is {wording.verdict_text(found)}."
    parts: list[Text] = [Run(title_of(subject, name), "strong"), ": ", verdict]
    if found.estimate is not None:
        best = subject.headline(
            f"{name}.estimate", figure(found.estimate, digits=4), found.estimate
        )
        ends = (figure(end, digits=4) for end in found.interval or ())
        parts += [
            " In the heaviest of those models, the" if len(found.by_model) > 1 else " The",
            [" estimate is ", best, unit],
            f", with a 95% interval of {' to '.join(ends)}." if found.interval else ".",
        ]
    bounds = Estimates(
        bounds=found.bounds, bounds_interval=found.bounds_interval, sharp=found.sharp
    )
    if found.bounds:
        parts.append(f" Over all models there are {wording.figures_text(bounds)}.")
    return parts


def title_of(subject: Subject, name: str) -> str:
    asked = subject.model.identifies[name]
    if asked.declaration.label:
        return asked.declaration.label
    title = subject.in_labels(asked.text, asked.population)
    called = partial(subject.in_labels, population=asked.population)
    match asked.declaration.value:
        case ast.Call(ast.Name(kind), (ast.Name(cause), ast.Name(effect)), ()) if kind in _ASKED:
            title = _ASKED[kind].format(called(cause), called(effect))
        case ast.Call(
            ast.Name("P" | "E"),
            (ast.Name(effect),),
            (ast.Call(ast.Name("do"), (ast.Name(cause),)),),
        ):
            title = _ASKED["ate"].format(called(cause), called(effect))
    several = len(subject.model.populations) > 1 and asked.population != "base"
    return title + f", in {subject.population_label(asked.population)}" * several


def _unit_of(subject: Subject, name: str) -> str:
    asked = subject.model.identifies[name]
    match asked.declaration.value:
        case ast.Call(ast.Name("ate" | "att" | "nde" | "nie"), (*_, ast.Name(effect))):
            node = subject.model.populations[asked.population].nodes.get(effect)
            return f" {node.notes.unit}" if node and node.notes.unit else ""
    return ""


def _verdict(subject: Subject, found: Identification) -> Text:
    where = f" in {subject.population_label(found.population)}" * (found.population != "base")
    return [_formula(subject, found.question), f"{where} is {wording.verdict_text(found)}."]


def identification(subject: Subject) -> Section:
    asked = subject.result.identify
    opening = (
        "A quantity is identified if the arrows and the data alone determine it, "
        "whatever the equations are."
    )
    blocks: list[Block] = [Paragraph(opening) if asked and not subject.brief else None]
    blocks += [_question(subject, name, found) for name, found in asked.items()]
    for at, found in enumerate(subject.result.exhibits.implied.values()):
        where = f" in {subject.population_label(found.population)}" * (found.population != "base")
        # The tests are of all the data, so one population shows them.
        shown = implied(replace(found, checks=[]) if at else found, MOST_ROWS, not found.checks)
        blocks.append(Section(f"What the diagram implies{where}", shown))
    return Section("Identification", blocks)


def _question(subject: Subject, name: str, found: Identification) -> Section:
    blocks: list[Block] = [Paragraph(_verdict(subject, found))]
    others = {warning for group in found.by_model[:_MOST_GROUPS] for warning in group.warnings}
    blocks += [
        Paragraph(sentence(each), "caution") for each in found.warnings if each not in others
    ]
    for at, group in enumerate(found.by_model[:_MOST_GROUPS]):
        title = subject.aside(group.verdict.capitalize())
        if len(found.by_model) > 1:
            where = subject.worded(wording.when_text(group))
            title = f"{group.verdict.capitalize()} in {percent(group.weight)}: where {where}"
        blocks.append(Entry(f"identify-{slug(name)}-{at + 1}", title, _facts(subject, group)))
        cells = [
            [", ".join(f"{node}={value}" for node, value in cell.values.items()), text]
            for cell in group.table
            if (text := wording.figures_text(cell))
        ]
        blocks.append(Table("At each value", ["Values", "Figures"], cells[:MOST_ROWS]))
        blocks.append(left_out(cells, MOST_ROWS, "values"))
    turns: list[list[Text]] = [
        [subject.input_link(each), *(percent(point[k]) for k in ("support", "if_true", "if_false"))]
        for each, point in found.turns_on.items()
    ]
    blocks += [
        left_out(found.by_model, _MOST_GROUPS, "groups of models"),
        Table(
            "What it turns on: the weight of the models in which it is identified",
            ["Assumption", ">Support", ">If it holds", ">If it fails"],
            turns,
        ),
    ]
    return Section(
        subject.titled(name, subject.model.identifies[name].declaration.label)
        if subject.brief
        else title_of(subject, name),
        blocks,
        f"identify-{slug(name)}",
    )


def _facts(subject: Subject, group: ModelGroup) -> list[tuple[str, Text]]:
    def lines(messages: list[str]) -> Text:
        return joined((sentence(subject.worded(each)) for each in messages if each), BREAK)

    sample = group.effective_sample
    method = f"{group.method}; smallest effective sample {sample:,.1f}" if sample else ""
    pooled = [f"{', '.join(studies)} for {term}" for term, studies in group.pooled.items()]
    return [
        ("Warning", lines(group.warnings)),
        ("Formula", _formula(subject, group.formula or "")),
        ("Why not", lines([group.reason or ""])),
        ("Figures", lines([wording.figures_text(group)])),
        ("Method", lines([method])),
        ("Needs", joined((ticked(wording.need_text(need)) for need in group.needs), BREAK)),
        ("Pooled", joined(pooled, BREAK)),
        ("To blame", joined((ticked(subject.worded(each)) for each in group.blame), BREAK)),
        (
            "Mended by",
            joined((ticked(subject.worded(each)) for each in group.mends), [BREAK, "or "]),
        ),
        ("Notes", lines(group.notes)),
    ]


def _formula(subject: Subject, text: str) -> Text:
    return text if subject.brief else typeset(text)
