"""Works out a result's `Exhibits`."""

from __future__ import annotations

import math
from itertools import islice

import numpy as np

from sgalang.analysis.bounds import intervals_behind, profile
from sgalang.analysis.conditions import Conditioned
from sgalang.analysis.ensemble import heaviest
from sgalang.analysis.queries import subject_of
from sgalang.causal.inspection import inspect_graph
from sgalang.engine import Posterior
from sgalang.exhibits.by_model import answers_by_model
from sgalang.exhibits.draws import can_reweight, stored_draws
from sgalang.exhibits.focus import MOST_DIAGRAMS, Focus
from sgalang.exhibits.planes import plane_of
from sgalang.model import Model, Query
from sgalang.priorities.stress import stress
from sgalang.result import Exhibits, Result, WhatIf
from sgalang.symbolic.summaries import reads_summary, summaries_in
from sgalang.symbolic.vertex import bits_of

_MOST_INTERVALS, _MOST_MODELS, _MOST_BY_MODEL = 4, 8, 2
_MOST_QUERIES, _MOST_DECISIONS, _MOST_SUPPORTS, _MOST_POPULATIONS = 6, 2, 80, 20
_STRESS_EFFORT = 0.08  # of that of `sga stress`


@np.errstate(all="ignore")
def exhibits_of(loaded: Model, conditioned: Conditioned, result: Result, what_if: bool) -> Exhibits:
    """`loaded` is the model before the run's options were applied."""
    posterior, found = conditioned.posterior, Exhibits()
    model, focus = posterior.model, Focus(posterior.model, result)
    bounded = (n for n, each in focus.answers.items() if each.has_mean and each.bounds_at)
    for name in islice(bounded, 1):
        if not model.queries[name].ends:
            subject, value = subject_of(posterior, model.queries[name])
            intervals = intervals_behind(subject, value)
            found.intervals_behind[name] = len(intervals)
            found.courses[name] = {
                each.name: [
                    point for point in profile(subject, value, each) if math.isfinite(point[1])
                ]
                for each in intervals[:_MOST_INTERVALS]
            }
    if result.ensemble.models != 1:
        _add_models(found, posterior, focus)
    tabled = {} if conditioned.taken_as_certain else result.assumptions
    for names in (a.assumptions for each in focus.diagrams[:MOST_DIAGRAMS] for a in each.arrows):
        if len(names) == 1 and names[0] in tabled:
            found.arrows[names] = tabled[names[0]].support
        elif names:
            found.arrows[names] = posterior.chance(dict.fromkeys(names, True))
    for place in dict.fromkeys(each.population for each in result.identify.values()):
        found.implied[place] = inspect_graph(model, posterior.chance, place)
    for name, decided in result.decisions.items():
        stated = model.decisions[name]
        if stated.parts and decided.best and not (decided.certain or stated.declaration.each):
            found.planes[name] = plane_of(posterior, stated, decided)
    claims = any(answer.kind == "claim" for answer in result.queries.values())
    if posterior.settings.wants("drivers") and (claims or result.decisions):
        found.stress = stress(
            loaded, posterior.settings, _STRESS_EFFORT, posterior, result.queries, result.decisions
        )
    found.what_if = _what_if(conditioned.before_threshold, focus) if what_if else None
    return found


def _add_models(found: Exhibits, posterior: Posterior, focus: Focus) -> None:
    model = posterior.model
    structural = model.structural_inputs
    own = bits_of(each.source for each in structural if each.source)

    def differs(query: Query) -> bool:
        value = query.outcome.value if query.outcome else query.value
        return not query.ends and bool(posterior.reach([value]) & own)

    asked = found.differing_by_model = [n for n in focus.featured if differs(model.queries[n])]
    # Models that differ only in whose table they use are told of with the experts.
    if any(each.name not in model.panels for each in structural):
        found.heaviest = heaviest(posterior, _MOST_MODELS, [])
        outcomes = [name for name in asked if model.queries[name].outcome]
        for name in [*asked[:_MOST_BY_MODEL], *outcomes[:1]]:
            found.by_model[name] = answers_by_model(posterior, found.heaviest, name)
            for each in found.by_model[name]:
                each.detach()


def _what_if(posterior: Posterior, focus: Focus) -> WhatIf | None:
    model, result = focus.model, focus.result
    plain = (name for name, each in focus.featured.items() if each.kind in ("value", "claim"))
    # A page cannot work a summary over worlds out again.
    asked = (model.queries[name] for name in plain)
    queries = [q.name for q in asked if not (q.ends or reads_summary(q.value))][:_MOST_QUERIES]
    decided = (model.decisions[name] for name in result.decisions)
    decisions = [d.name for d in decided if not summaries_in(d.options.values())][:_MOST_DECISIONS]
    if not focus.assumptions or not (queries or decisions):
        return None
    pressing = {each.name: -at for at, each in enumerate(reversed(result.priorities), 1)}
    fixed = [f.declaration for f in posterior.factors if f.kind == "fix"]
    known = [
        g[0].name
        for g in focus.assumptions
        if len(g) == 1 and any(g[0].declaration is d for d in fixed)
    ]
    groups = [
        group
        for group in sorted(focus.assumptions, key=lambda group: pressing.get(group[0].name, 0))
        if group[0].name not in known
        and len(group) <= _MOST_POPULATIONS
        and can_reweight(posterior, group)
    ][:_MOST_SUPPORTS]
    values = [model.queries[name].value for name in queries]
    values += [value for name in decisions for value in model.decisions[name].options.values()]
    draws = stored_draws(posterior, values, groups) if groups else {}
    return WhatIf(
        queries, decisions, [[each.name for each in group] for group in groups], draws, known
    )
