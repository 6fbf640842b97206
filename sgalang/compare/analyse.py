"""Add ranks, gaps and views to a result. Each is imported only by a file that needs it."""

from __future__ import annotations

from dataclasses import replace

from sgalang.result import Result


def extend(result: Result) -> None:
    posterior = result.posterior
    model, settings = posterior.model, posterior.settings
    answers = result.queries if settings.wants("queries") else {}
    if answers and model.ranks:
        from sgalang.compare.ranks import ranking_of

        for name, rank in model.ranks.items():
            found = result.rankings[name] = ranking_of(posterior, rank, answers)
            result.ranks[name] = {each.query: each.place for each in found.final}
    if len({answer.population for answer in answers.values()}) > 1:
        from sgalang.compare.gaps import gaps_of

        result.gaps = gaps_of(posterior, answers)
    shown = answers or (model.decisions and settings.wants("decisions"))
    if (shown or result.identify) and model.views and model.variation.view is None:
        from sgalang.compare.comparison import Side
        from sgalang.compare.views import view_result

        stated = Side(posterior, answers, result.rankings, result.identify)
        result.views = {name: view_result(stated, view) for name, view in model.views.items()}
        # A view may read files of its own.
        result.provenance = replace(result.provenance, files=model.program.files.hashes)
