"""Identification and adjustment, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sgalang.causal.adjustment import Flaw
from sgalang.causal.advice import Effect, Weighting
from sgalang.causal.results import Estimates, Identification, ModelGroup, Need
from sgalang.causal.support import support_text

if TYPE_CHECKING:
    pass

_FLAWS = {
    Flaw.UNMEASURED: "{} cannot be adjusted for in these rows",
    Flaw.ON_THE_PATH: "it holds {}, on the causal path or following from it",
    Flaw.OPEN_PATH: "a path from {} that is not causal stays open",
    Flaw.SELECTION: "the outcome still depends on selection by {}",
}


def verdict_text(identification: Identification) -> str:
    identified, undecided = identification.identified, identification.undecided
    if undecided == 1:
        return "undecided: no formula was found, but one may exist"
    if identified in (0, 1) and not undecided:
        return "identified" if identified else "not identified"
    rest = f", and undecided in {support_text(undecided)}" if undecided else ""
    return f"identified in {support_text(identified)} of the ensemble{rest}"


def when_text(group: ModelGroup) -> str:
    def case(when: dict[str, bool]) -> str:
        facts = [f"{name} {'holds' if holds else 'fails'}" for name, holds in when.items()]
        if len(facts) > 6:
            facts[5:] = [f"{len(facts) - 5} more conditions are met"]
        return " and ".join(facts)

    shown = 2 if len(group.when) == 2 else 1
    others = f"; or in {len(group.when) - 1} other ways" if group.when[shown:] else ""
    return "; or ".join(map(case, group.when[:shown])) + others


def figures_text(figures: Estimates) -> str:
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


def effect_scope(effect: Effect) -> str:
    """Which rows the advice is for, where that needs saying."""
    limits = [f"selected on {', '.join(effect.selected)}"] * bool(effect.selected)
    limits += [f"with {', '.join(effect.missing)} present"] * bool(effect.missing)
    if limits:
        return f", in the rows{f' of {effect.data}' if effect.data else ''} {' and '.join(limits)}"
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


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _range(ends: list[float]) -> str:
    return " to ".join(map(_number, ends))
