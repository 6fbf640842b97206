"""Answer all that a file asks. Each analysis is imported only if the file calls for it."""

from __future__ import annotations

import numpy
import scipy

from sgalang.analysis import marginals
from sgalang.analysis.checks import check_fit
from sgalang.analysis.conditions import Conditioned
from sgalang.analysis.ensemble import count_models
from sgalang.analysis.queries import answers_to
from sgalang.collector import seldom_collecting
from sgalang.engine import Posterior
from sgalang.model import Model
from sgalang.result import Ensemble, Provenance, Result
from sgalang.settings import Settings
from sgalang.version import VERSION, source_digest


# Values past the range of floats become infinite or undefined, and are reported as such.
@numpy.errstate(all="ignore")
@seldom_collecting()
def run(conditioned: Conditioned, brief: bool = False) -> Result:
    """A `brief` result is for the terminal, which shows few of the parameters."""
    posterior = conditioned.posterior
    model, settings = posterior.model, posterior.settings
    asked = model.queries if settings.wants("queries") or settings.wants("drivers") else {}
    with settings.stage("answers"):
        queries = answers_to(posterior, asked)
    with settings.stage("parameters and supports"):
        choices, supports = marginals.choices(posterior), marginals.supports(conditioned)
        params = marginals.parameters(posterior, brief)
    with settings.stage("checks of fit"):
        checks = check_fit(posterior)
    result = Result(
        title=model.title,
        provenance=provenance(model, settings),
        ensemble=Ensemble(count_models(posterior), conditioned.set_aside, conditioned.threshold),
        queries=queries,
        assumptions=supports,
        choices={n: {label: w for label, (w, _) in each.items()} for n, each in choices.items()},
        params=params,
        checks=checks,
    )
    sampled = [each for each in queries.values() if each.sample and not each.sample.listed]
    result.checks.effective_sample_size = min(
        (each.effective_worlds for each in sampled), default=None
    )
    weights = [(name, (each.support, each.error)) for name, each in result.assumptions.items()]
    weights += [(name, weight) for name, each in choices.items() for weight in each.values()]
    rough = marginals.rough(weights, settings.tolerance)
    result.checks.conflicts += rough
    result.checks.converged = not rough and all(each.converged for each in queries.values())
    if model.panels:
        from sgalang.analysis.experts import review_experts, ruled_out

        with settings.stage("experts"):
            result.experts = review_experts(posterior, result.choices)
        result.checks.conflicts += ruled_out(model, result.choices, settings.fix)
    if model.identifies and settings.wants("identify"):
        from sgalang.causal.identify import identify_all

        with settings.stage("identification"):
            result.identify = identify_all(model, posterior.chance, settings.seed)
    if result.assumptions and conditioned.before_threshold.factors:
        from sgalang.priorities.evidence import trails

        with settings.stage("evidence"):
            result.evidence = trails(conditioned.before_threshold, result.assumptions)
    if any(each.quantiles["0.5"] is None and not each.converged for each in result.params.values()):
        result.checks.converged = False
    for task, add in (
        ("drivers and decisions", _add_drivers_and_decisions),
        ("best guesses and sweeps", _add_appraisal),
        ("further study", _add_plans),
        ("ranks and views", _add_comparisons),
    ):
        with settings.stage(task):
            add(result, posterior)
    result.provenance = provenance(model, settings)  # a view may have read files of its own
    for each in queries.values():
        each.detach()
    return result


def _add_drivers_and_decisions(result: Result, posterior: Posterior) -> None:
    model, settings = posterior.model, posterior.settings
    answers = {
        name: each for name, each in result.queries.items() if not model.queries[name].is_point
    }
    for name, found in answers.items():
        if result.assumptions and found.kind == "claim" and found.mean is not None:
            from sgalang.priorities.links import weakest_link

            found.weakest_link = weakest_link(posterior, model.queries[name].value)
    uncertain = any(each.uncertain for each in model.inputs.values())
    explained = answers if uncertain and settings.wants("drivers") else {}
    decided = model.decisions if settings.wants("decisions") else {}
    if explained or decided:
        from sgalang.priorities.decisions import decide
        from sgalang.priorities.dependence import Dependence
        from sgalang.priorities.drivers import explain
        from sgalang.priorities.ranking import RunFindings, priorities_of

        dependence = Dependence(posterior)
        for name, found in explained.items():
            explain(dependence, posterior, model.queries[name], found)
        result.decisions = {n: decide(dependence, posterior, each) for n, each in decided.items()}
        result.priorities = priorities_of(
            RunFindings(model, result.queries, result.assumptions, result.decisions)
        )


def _add_appraisal(result: Result, posterior: Posterior) -> None:
    model, answers, decisions = posterior.model, result.queries, result.decisions
    if not (answers or decisions):
        return
    from sgalang.appraisal.best_guess import add_guesses

    add_guesses(posterior, result.params, answers, decisions)
    for name, sweep in model.sweeps.items():
        from sgalang.appraisal.sweeps import swept

        result.sweeps[name] = swept(posterior, sweep, answers, decisions)
    for name, group in model.groups.items():
        from sgalang.appraisal.groups import grouped

        result.groups[name] = grouped(posterior, group, answers, decisions)


def _add_plans(result: Result, posterior: Posterior) -> None:
    model = posterior.model
    if posterior.settings.wants("plans") and (model.plans or model.budget is not None):
        from sgalang.planning.appraisal import Appraisal
        from sgalang.planning.budget import spend

        appraisal = Appraisal(posterior, result.queries)
        result.plans = appraisal.plans()
        if model.budget is not None:
            result.budget = spend(posterior, model.budget, appraisal.goal, result.plans)


def _add_comparisons(result: Result, posterior: Posterior) -> None:
    model, settings = posterior.model, posterior.settings
    answers = result.queries if settings.wants("queries") else {}
    for name, rank in model.ranks.items() if answers else ():
        from sgalang.compare.ranks import ranking_of

        if any(answers[each].has_failed for each in rank.queries):
            continue
        found = result.rankings[name] = ranking_of(posterior, rank, answers)
        result.ranks[name] = {each.query: each.place for each in found.final}
    if len({each.population for each in answers.values()}) > 1:
        from sgalang.compare.gaps import gaps_of

        result.gaps = gaps_of(posterior, answers)
    shown = answers or (model.decisions and settings.wants("decisions"))
    if (shown or result.identify) and model.views and model.variation.view is None:
        from sgalang.compare.comparison import Side
        from sgalang.compare.views import view_result

        stated = Side(posterior, answers, result.rankings, result.identify)
        result.views = {name: view_result(stated, view) for name, view in model.views.items()}


def provenance(model: Model, settings: Settings) -> Provenance:
    options = {
        "threshold": settings.threshold,
        "view": settings.view,
        "fix": dict(sorted(settings.fix.items())) or None,
        "without": sorted(settings.without) or None,
        "only": settings.only and sorted(settings.only),
    }
    libraries = {"numpy": numpy.__version__, "scipy": scipy.__version__}
    libraries["sgalang source"] = source_digest()
    given = {name: value for name, value in options.items() if value is not None}
    return Provenance(
        VERSION, settings.seed, settings.tolerance, model.program.files.hashes, libraries, given
    )
