"""What would overturn each claim and decision."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sgalang.analysis import marginals
from sgalang.analysis.conditions import condition
from sgalang.analysis.queries import Answer
from sgalang.engine import Posterior
from sgalang.model import Input, Model
from sgalang.priorities.dependence import Dependence
from sgalang.priorities.failures import smallest_failures
from sgalang.priorities.knock_outs import TOO_LONG, knock_out
from sgalang.priorities.outlook import Outlook
from sgalang.priorities.results import DecisionResult, Stress, Stressed, Switch
from sgalang.priorities.scenarios import Scenarios
from sgalang.priorities.switches import (
    TooClose,
    TooLong,
    parameter_switch,
    series_switch,
    support_switch,
)
from sgalang.priorities.verdicts import Allowance, Standing, Target
from sgalang.settings import Settings
from sgalang.symbolic.vertex import keeping_leaves

_TOO_CLOSE = "the lead is within its sampling error; a smaller --tolerance allows more work"


@keeping_leaves()
def stress(
    model: Model,
    settings: Settings,
    effort: float = 1,
    like: Posterior | None = None,
    answers: Mapping[str, Answer] = {},
    decisions: Mapping[str, DecisionResult] = {},
) -> Stress:
    """`model` is as it was loaded: `settings` are applied here, as they are in a run.

    The posterior, `answers` and `decisions` of such a run spare it some work.
    """
    conditioned = condition(model, settings, like)
    posterior, supports = conditioned.posterior, marginals.supports(conditioned)
    found, scenarios, dependence = Stress(), Scenarios(model, posterior), Dependence(posterior)
    sections = {"claim": found.claims, "decision": found.decisions, "query": found.queries}
    targets, tested = _targets(posterior.model, settings), {}
    for target in targets:
        if (now := _as_run(target, answers, decisions) or target.under(posterior)) is None:
            found.skipped[target.name] = "it has no mean to judge by"
            continue
        target = replace(target, verdict=now.verdict, is_sampled=now.error > 0)
        subject = target.subject(posterior)
        declared = (
            posterior.model.queries.get(target.name) or posterior.model.decisions[target.name]
        )
        own = Stressed(
            kind=target.kind,
            label=declared.notes.label,
            verdict=now.verdict,
            margin=now.margin,
            error=now.error,
        )
        sections[target.kind][target.name] = tested[target] = own
        allowance = Allowance(subject, target, effort / 2 / len(targets))
        outlook = Outlook(
            dependence if subject is posterior else Dependence(subject), target, allowance
        )
        switches = []
        for name in outlook.states:
            try:
                switches.append(support_switch(outlook, name, supports))
            except TooClose:
                found.skipped[f"{name} for {target.name}"] = _TOO_CLOSE
                continue
            if switches[-1] is None and allowance.left <= 0:
                found.skipped[f"{name} for {target.name}"] = TOO_LONG
        own.failures, own.failures_up_to = smallest_failures(outlook)
        allowance = Allowance(subject, target, effort / len(targets))
        moved, skipped = _parameter_switches(scenarios, outlook, allowance)
        switches += moved
        found.skipped |= {f"{name} for {target.name}": why for name, why in skipped.items()}
        own.switches = sorted(filter(None, switches), key=_nearness)
    if tested:
        allowance = Allowance(posterior, next(iter(tested)), effort)
        found.skipped |= knock_out(scenarios, tested, supports, allowance)
    return found


def _as_run(
    target: Target, answers: Mapping[str, Answer], decisions: Mapping[str, DecisionResult]
) -> Standing | None:
    """How it stands, if the run has left no doubt of that."""
    if target.kind == "claim" and (answer := answers.get(target.name)) and answer.mean is not None:
        return target.standing([(answer.mean, answer.error or 0.0)])
    decided = decisions.get(target.name) if target.kind == "decision" else None
    if not decided or not decided.best or decided.tied or decided.worst:
        return None
    gain = decided.options[decided.best].gain
    return Standing(decided.best, gain.mean, gain.mean, gain.error, False) if gain else None


def _parameter_switches(
    scenarios: Scenarios, outlook: Outlook, allowance: Allowance
) -> tuple[list[Switch | None], dict[str, str]]:
    """Also the parameters that were not examined, and why."""
    posterior, target = scenarios.posterior, outlook.target
    parameters = _parameters(outlook, posterior.settings.fix)
    if glances := outlook.glances:  # runs go first to those that matter most
        glanced = (each for each in parameters if each.name in glances)
        ranked = iter(sorted(glanced, key=lambda each: -glances.pull(each.name)))
        parameters = [next(ranked) if each.name in glances else each for each in parameters]

    def switch_of(each: Input) -> Switch | None:
        if glances and each.name in glances:
            return parameter_switch(scenarios, target, each, allowance, glances)
        if allowance.left <= 3 * allowance.scenario:
            raise TooLong
        switch = series_switch if each.members else parameter_switch
        return switch(scenarios, target, each, allowance)

    switches, skipped = [], {}
    for each in parameters:
        if each.uncertain and any(member.source is None for member in each.members):
            skipped[each.name] = "its shares cannot all move one way"
            continue
        try:
            switches.append(switch_of(each))
        except TooLong:
            skipped[each.name] = TOO_LONG
    return switches, skipped


def _targets(model: Model, settings: Settings) -> list[Target]:
    """A file with no claim or decision has the signs of its queries tested."""
    queries = {
        n: q for n, q in model.queries.items() if settings.wants("queries") and not q.is_point
    }
    found = [Target("claim", name, model) for name, q in queries.items() if q.claim or q.case]
    if settings.wants("decisions"):
        found += [Target("decision", name, model) for name in model.decisions]
    return found or [Target("query", name, model) for name in queries]


def _parameters(outlook: Outlook, fixed: Mapping[str, object]) -> list[Input]:
    """Constants fold away, so any of them may bear on the target."""
    model, site = outlook.posterior.model, outlook.target.site
    constants = [
        each
        for name, each in sorted(model.inputs.items())
        if (each.kind == "constant" and not each.is_member) or (each.members and not each.uncertain)
        if name not in fixed
        if not model.populations[each.population].site_of or site in (None, each.population)
    ]
    uncertain = [each for each in outlook.inputs if each.kind in ("random", "interval", "series")]
    swept = {each.of for each in model.sweeps.values()}

    def is_plain(each: Input) -> bool:
        return not (each.notes.label or each.notes.source or each.notes.because)

    # The work may run out, so first comes what the author thought worth telling a reader of.
    return sorted(uncertain + constants, key=lambda each: (each.name not in swept, is_plain(each)))


def _nearness(switch: Switch) -> tuple[bool, float]:
    if switch.at is None or switch.now is None:
        return True, 0.0
    return False, abs(switch.at - switch.now) / (switch.searched[1] - switch.searched[0])
