"""Graph results as lines for the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sgalang.causal.adjustment import Flaw
from sgalang.causal.advice import Effect, Weighting
from sgalang.causal.results import Answer, Figures, Group, Identification, Need
from sgalang.causal.support import support_text

if TYPE_CHECKING:
    from sgalang.causal.inspection import Inspection

_FLAWS = {
    Flaw.UNMEASURED: "{} cannot be adjusted for in these rows",
    Flaw.ON_THE_PATH: "it holds {}, on the causal path or following from it",
    Flaw.OPEN_PATH: "a path from {} that is not causal stays open",
    Flaw.SELECTION: "the outcome still depends on selection by {}",
}
_MAX_GROUPS, _MAX_LINES = 5, 16


def summary_lines(name: str, identification: Identification) -> list[str]:
    groups = identification.by_model
    place = "" if identification.population == "base" else f" in {identification.population}"
    head = f"{name}: {identification.question}{place} is {verdict_text(identification)}"
    lines = [f"warning: {warning}" for warning in identification.warnings]
    if len(groups) == 1:
        return [head, *_indented(lines + _answer_lines(groups[0]))]
    for group in groups[:_MAX_GROUPS]:
        own = [f"warning: {w}" for w in group.warnings if w not in identification.warnings]
        lines.append(f"{support_text(group.weight)} {group.verdict}, where {when_text(group)}")
        lines += _indented(own + _answer_lines(group))
    lines += _more(len(groups) - _MAX_GROUPS, "groups of models")
    lines += [
        f"turns on {assumption}: {support_text(point['if_true'])} identified if it holds, "
        f"{support_text(point['if_false'])} if not"
        for assumption, point in list(identification.turns_on.items())[:_MAX_GROUPS]
    ]
    return [head, *_indented(lines)]


def verdict_text(identification: Identification) -> str:
    identified, undecided = identification.identified, identification.undecided
    if undecided == 1:
        return "undecided: no formula was found, but one may exist"
    if identified in (0, 1) and not undecided:
        return "identified" if identified else "not identified"
    rest = f", and undecided in {support_text(undecided)}" if undecided else ""
    return f"identified in {support_text(identified)} of the ensemble{rest}"


def when_text(group: Group) -> str:
    def case(when: dict[str, bool]) -> str:
        facts = [f"{name} {'holds' if holds else 'fails'}" for name, holds in when.items()]
        if len(facts) > 6:
            facts[5:] = [f"{len(facts) - 5} more conditions are met"]
        return " and ".join(facts)

    shown = 2 if len(group.when) == 2 else 1
    others = f"; or in {len(group.when) - 1} other ways" if group.when[shown:] else ""
    return "; or ".join(map(case, group.when[:shown])) + others


def figures_text(figures: Figures) -> str:
    parts = []
    if figures.estimate is not None:
        interval = f" (95% interval {_range(figures.interval)})" if figures.interval else ""
        parts.append(f"estimate {_number(figures.estimate)}{interval}")
    if figures.complete_case is not None:
        parts.append(f"complete cases alone give {_number(figures.complete_case)}")
    if figures.bounds:
        parts.append(f"{'sharp ' if figures.sharp else ''}bounds {_range(figures.bounds)}")
    if figures.bounds_interval:
        parts.append(f"bounds allowing for sampling error {_range(figures.bounds_interval)}")
    return "; ".join(parts)


def need_text(need: Need) -> str:
    trial = f", with {', '.join(need.randomized)} randomized" if need.randomized else ""
    source = f" (`{need.data}`)" if need.data else ""
    return f"{', '.join(need.measured)} in {need.population}{trial}{source}"


def inspection_lines(inspection: Inspection) -> list[str]:
    def section(title: str, lines: list[str], empty: str = "") -> list[str]:
        return ["", title, *_indented(lines or [empty])] if lines or empty else []

    def marked(node: str) -> str:
        marks = ["latent"] * (node in inspection.latent) + ["differs"] * (
            node in inspection.differs
        )
        return f"{node} ({', '.join(marks)})" if marks else node

    arrows = [
        f"{edge.tail} {'<->' if edge.bidirected else '->'} {edge.head}"
        + ("" if edge.support is None else f"  (support {support_text(edge.support)})")
        for edge in inspection.edges
    ]
    implied = [*map(str, inspection.independencies), *["and more"] * inspection.more_independencies]
    tests = [
        f"{'CONTRADICTED' if check.contradicted else 'not contradicted'} by `{check.data}`: "
        f"{check.claim} ({check.evidence})"
        for check in inspection.checks
    ]
    lines = [
        f"Nodes of {inspection.population}",
        "  " + (", ".join(map(marked, inspection.nodes)) or "none"),
        *section("Arrows", arrows, "none"),
        *section("Implied in every model", implied, "no independencies"),
        *section("Tests against the data", tests),
    ]
    for effect in inspection.effects:
        lines += section(
            f"Effect of {effect.cause} on {effect.effect}{effect_scope(effect)}",
            effect_lines(effect),
        )
    return lines


def effect_scope(effect: Effect) -> str:
    """Which rows the advice is for, where that needs saying."""
    limits = [f"selected on {', '.join(effect.selected)}"] * bool(effect.selected)
    limits += [f"with {', '.join(effect.missing)} present"] * bool(effect.missing)
    if limits:
        return (
            f", in the rows{f' of `{effect.data}`' if effect.data else ''} {' and '.join(limits)}"
        )
    return ", in rows that are whole and not selected" * effect.whole_rows_only


def effect_lines(effect: Effect) -> list[str]:
    lines = [
        (f"adjust for {', '.join(nodes)}" if nodes else "no adjustment is needed")
        + _weighting_text(weighting)
        for nodes, weighting in zip(effect.adjustment_sets, effect.weightings, strict=True)
    ] or ["no adjustment for measured nodes will do"]
    lines += ["and other sets"] * effect.more_adjustment_sets
    if marked := effect.marked:
        verdict = f"gives the effect{_weighting_text(marked.weighting)}"
        if marked.flaw:
            at_fault = ", ".join(marked.at_fault or ())
            verdict = f"does NOT give the effect: {_FLAWS[marked.flaw].format(at_fault)}"
        lines.append(f"adjusting for {', '.join(marked.nodes)}, as marked, {verdict}")
    lines += [
        f"instrument {each.node}" + (f", given {', '.join(each.given)}" if each.given else "")
        for each in effect.instruments
    ]
    return lines + ["and other conditions for instruments"] * effect.more_instruments


def _weighting_text(weighting: Weighting | None) -> str:
    if weighting is None:
        return ""
    text = f", weighting by the whole population's shares of {', '.join(weighting.nodes)}"
    return text if weighting.known else f"{text}, which the file's data do not give"


def _answer_lines(answer: Answer) -> list[str]:
    lines = [f"= {answer.formula}" if answer.formula else answer.reason or ""]
    lines += [
        ", ".join(f"{node}={value}" for node, value in cell.values.items())
        + f": {figures_text(cell)}"
        for cell in answer.table[:_MAX_LINES]
        if figures_text(cell)
    ] or [figures_text(answer)]
    lines += _more(len(answer.table) - _MAX_LINES, "lines")
    if answer.effective_sample is not None:
        lines.append(f"{answer.method}; smallest effective sample {answer.effective_sample:,.1f}")
    lines += [f"needs {need_text(need)}" for need in answer.needs]
    lines += [f"pools {', '.join(studies)} for {term}" for term, studies in answer.pooled.items()]
    if answer.blame:
        lines.append(f"to blame: {'; '.join(answer.blame)}")
    if answer.mends:
        lines.append(f"mended by {'; or by '.join(answer.mends)}")
    return [line for line in lines + answer.notes if line]


def _more(count: int, things: str) -> list[str]:
    return [f"and {count} more {things}, which --json lists"] if count > 0 else []


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _range(ends: list[float]) -> str:
    return " to ".join(map(_number, ends))
