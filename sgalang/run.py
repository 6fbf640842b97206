"""Answer all that a file asks."""

from __future__ import annotations

import numpy
import scipy

from sgalang.analysis import marginals
from sgalang.analysis.checks import check_fit
from sgalang.analysis.conditions import condition
from sgalang.analysis.ensemble import count_models
from sgalang.analysis.queries import answer
from sgalang.collector import seldom_collecting
from sgalang.compare import analyse as compare
from sgalang.model import Model
from sgalang.planning import analyse as planning
from sgalang.priorities import analyse as priorities
from sgalang.result import Ensemble, Provenance, Result
from sgalang.settings import Settings
from sgalang.version import VERSION, source_digest


# Values past the range of floats become infinite or undefined, and are reported as such.
@numpy.errstate(all="ignore")
@seldom_collecting()
def run(model: Model, settings: Settings) -> Result:
    conditioned = condition(model, settings)
    posterior, model = conditioned.posterior, conditioned.posterior.model
    asked = model.queries if settings.wants("queries") or settings.wants("drivers") else {}
    queries = {name: answer(posterior, query) for name, query in asked.items()}
    choices = marginals.choices(posterior)
    result = Result(
        title=model.title,
        provenance=provenance(model, settings),
        ensemble=Ensemble(count_models(posterior), conditioned.set_aside, conditioned.threshold),
        queries=queries,
        assumptions=marginals.supports(conditioned),
        choices={n: {label: w for label, (w, _) in each.items()} for n, each in choices.items()},
        params=marginals.parameters(posterior),
        checks=check_fit(posterior),
        conditioned=conditioned,
    )
    sampled = [each for each in queries.values() if each.sample and not each.sample.listed]
    result.checks.effective_sample_size = min(
        (each.effective_worlds for each in sampled), default=None
    )
    errors = {name: each.error for name, each in result.assumptions.items()}
    errors |= {name: max(error for _, error in each.values()) for name, each in choices.items()}
    rough = marginals.rough(errors, settings.tolerance)
    result.checks.conflicts += rough
    result.checks.converged = not rough and all(each.converged for each in queries.values())
    if model.panels:
        from sgalang.analysis.experts import review_experts, ruled_out

        result.experts = review_experts(posterior, result.choices)
        result.checks.conflicts += ruled_out(model, result.choices, settings.fix)
    if model.identifies and settings.wants("identify"):
        from sgalang.causal.identify import identify_all

        result.identify = identify_all(model, posterior.chance, settings.seed)
    priorities.extend(result)
    planning.extend(result)
    priorities.prioritise(result)
    compare.extend(result)
    return result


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
