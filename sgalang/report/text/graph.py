"""What `sga graph` writes, in each of its formats."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict

from sgalang.causal.export import to_dagitty, to_dot
from sgalang.causal.inspection import are_separated, effects_in, inspect_graph, population_named
from sgalang.causal.support import Chance
from sgalang.model import Model
from sgalang.report.diagram import to_svg
from sgalang.report.layout import lay_out
from sgalang.report.text.causal import inspection_lines


def written(
    model: Model, chance: Chance, place: str, effects: Sequence[tuple[str, str]], form: str
) -> str:
    population = population_named(model, place)
    if form == "svg":
        return to_svg(lay_out(population, chance))
    if form == "dot":
        return to_dot(population, chance)
    if form == "dagitty":
        return to_dagitty(population, next(iter(effects_in(model, population, effects)), None))
    inspection = inspect_graph(model, chance, place, effects)
    if form == "json":
        return _json(asdict(inspection))
    return "\n".join(inspection_lines(inspection)) + "\n"


def separation_text(
    model: Model, place: str, one: str, other: str, given: Sequence[str], as_json: bool
) -> str:
    separated = are_separated(population_named(model, place), one, other, given)
    if as_json:
        return _json({"one": one, "other": other, "given": given, "separated": separated})
    condition = f" given {', '.join(given)}" if given else ""
    if separated:
        return f"{one} and {other} are separated{condition}, in every model.\n"
    return f"{one} and {other} are not separated{condition}, with every arrow present.\n"


def _json(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"
