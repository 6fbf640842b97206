"""Add the priorities to a result. Each part is imported only if the file calls for it."""

from __future__ import annotations

from sgalang.result import Result


def extend(result: Result) -> None:
    posterior = result.posterior
    model, settings = posterior.model, posterior.settings
    if result.assumptions and result.conditioned.before_threshold.factors:
        from sgalang.priorities.evidence import trails

        result.evidence = trails(result.conditioned.before_threshold, result.assumptions)
    for name, answer in result.queries.items():
        if result.assumptions and answer.kind == "claim" and answer.mean is not None:
            from sgalang.priorities.links import weakest_link

            answer.weakest_link = weakest_link(posterior, model.queries[name].value)
    uncertain = any(each.uncertain for each in model.inputs.values())
    explained = result.queries if uncertain and settings.wants("drivers") else {}
    decided = model.decisions if settings.wants("decisions") else {}
    if explained or decided:
        from sgalang.priorities.decisions import decide
        from sgalang.priorities.dependence import Dependence
        from sgalang.priorities.drivers import explain

        dependence = Dependence(posterior)
        for name, answer in explained.items():
            explain(dependence, posterior, model.queries[name], answer)
        result.decisions = {n: decide(dependence, posterior, each) for n, each in decided.items()}


def prioritise(result: Result) -> None:
    if result.decisions or any(answer.drivers for answer in result.queries.values()):
        from sgalang.priorities.ranking import priorities_of

        result.priorities = priorities_of(result)
