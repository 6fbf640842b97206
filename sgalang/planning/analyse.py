from sgalang.result import Result


def extend(result: Result) -> None:
    posterior = result.posterior
    model = posterior.model
    if not posterior.settings.wants("plans") or not (model.plans or model.budget is not None):
        return
    from sgalang.planning.appraisal import Appraisal

    appraisal = Appraisal(posterior, result.queries)
    result.plans = appraisal.plans()
    if model.budget is not None:
        from sgalang.planning.budget import spend

        result.budget = spend(posterior, model.budget, appraisal.goal, result.plans)
