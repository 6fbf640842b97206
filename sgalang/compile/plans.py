"""Plans: observations not yet made."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from dataclasses import replace

from sgalang.compile import attributes, expressions, factors, names
from sgalang.compile.context import Compilation, Place, asking
from sgalang.compile.plan_new import NewCases
from sgalang.compile.plan_rows import sizes_of
from sgalang.compile.plan_seen import MOST_WAYS, revisits, seen_ways
from sgalang.compile.scopes import kind_of
from sgalang.diagnostics import error, warning
from sgalang.model import Notes
from sgalang.model.plans import Looks, Measurement, Plan, Probe, Sight, Way, yes_or_no
from sgalang.symbolic import build, domains
from sgalang.symbolic.distribution import Distribution
from sgalang.syntax import ast

_ATTRIBUTES = {
    "figure": ("cases",),
    "report": attributes.REPORT,
    "seen cases": ("measure", "cases"),
    "sought cases": ("measure", "randomized"),
    "new cases": ("measure", "cases", "randomized"),
    "combined": (),
}


def lower_plan(compilation: Compilation, declaration: ast.Plan) -> Plan:
    base = compilation.scopes.base
    return compilation.once("plan", base, declaration.name, lambda: _plan(compilation, declaration))


def units_differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.casefold().split() != other.casefold().split())


def _plan(compilation: Compilation, declaration: ast.Plan) -> Plan:
    name, kind = declaration.name.id, _kind_of(declaration)
    place = Place(compilation, compilation.scopes.population(declaration.population))
    notes, members = expressions.notes_of(declaration, place), frozenset([name])
    if declaration.parts:
        parts = _parts(compilation, declaration)
        ways = _combined(compilation, declaration, parts)
        members = frozenset(member for part in parts for member in part.members)
        notes = replace(notes, unit=_unit_of_all(declaration, notes, parts))
    elif declaration.likelihood:
        ways = _figures(compilation, declaration, declaration.likelihood)
    elif on := declaration.on:
        chance, subject = factors.chance_of_report(declaration, on, place), on.span.text
        report = yes_or_no(name, chance, "the report comes", "no such report")
        ways = [Way(f"seek a report on {subject}", (report,))]
    elif declaration.data:
        ways = seen_ways(compilation, declaration, declaration.data)
    else:
        new = NewCases(compilation, declaration)
        ways = new.sought() if declaration.rows else new.at_random()
    if price := attributes.single(declaration, "cost"):
        for at, way in enumerate(ways):
            sized = _with_cases(place, way.cases)
            ways[at] = replace(
                way, cost=expressions.constant(price, sized, "a cost", domains.NOT_NEGATIVE)
            )
    if any(way.cost for way in ways):
        _warn_of_units(compilation, declaration, notes.unit)
    return Plan(name, kind, tuple(ways), members, notes, declaration)


def _kind_of(declaration: ast.Plan) -> str:
    forms = {
        "combined": declaration.parts,
        "figure": declaration.likelihood,
        "report": declaration.on,
        "seen cases": declaration.data,
        "sought cases": declaration.rows,
    }
    kind = next((kind for kind, there in forms.items() if there), "new cases")
    takes = _ATTRIBUTES[kind]
    if "measure" in takes and not declaration.attribute("measure"):
        hint = (
            "add `{ measure: M }` to study cases; or write `~ normal(effect, 0.1)` for a figure, "
            "or `on ASSUMPTION` for a report"
        )
        raise error("say what this plan would observe", declaration.name.span, hint)
    for entry in declaration.attributes:
        key = entry.key.id
        if key not in takes and any(key in others for others in _ATTRIBUTES.values()):
            hint = f"delete it; this takes {', '.join(sorted((*takes, *attributes.NOTES)))}"
            raise error(
                f"`{key}` has no meaning in this form of plan ({kind})", entry.key.span, hint
            )
    if declaration.rows and "measure" not in takes:
        hint = "put them in a plan of their own, with `measure`"
        raise error(f"this form of plan ({kind}) takes no rows", declaration.rows[0].span, hint)
    return kind


def _with_cases(place: Place, cases: int | None) -> Place:
    return place if cases is None else place.but(bound={"cases": build.const(cases)})


def _figures(compilation: Compilation, declaration: ast.Plan, stated: ast.Expr) -> list[Way]:
    place, text = asking(compilation, declaration), " ".join(stated.span.text.split())
    sizes = sizes_of(declaration, Place(compilation, place.scope))
    ways = []
    for size in sizes or (None,):
        likelihood = factors.lower_likelihood(stated, _with_cases(place, size))
        compilation.guard(build.add(build.ZERO, *likelihood.parameters))
        description = f"observe {text}" + (f" with {size:,} cases" if size else "")
        ways.append(Way(description, (_probe_of(declaration.name.id, likelihood),), size))
    return ways


def _probe_of(name: str, likelihood: Distribution) -> Probe:
    """Figures with few values are looks, so that their findings can be listed."""
    match likelihood.family.name, likelihood.parameters:
        case "bernoulli", (chance,):
            return yes_or_no(name, chance, "1", "0")
        case "binomial", (trials, chance) if trials.constant and trials.data:
            return yes_or_no(name, chance, "successes", "failures", int(trials.data))
        case "discrete", chances:
            pairs = zip(likelihood.family.parts, chances, strict=True)
            return Looks(name, 1, tuple(Sight(f"{v:g}", (chance,), (v,)) for v, chance in pairs))
    return Measurement.drawn(name, likelihood)


def _parts(compilation: Compilation, declaration: ast.Plan) -> list[Plan]:
    if declaration.population:
        raise error("each part has its own population", declaration.population.span, "delete `in`")
    parts: list[Plan] = []
    for name in declaration.parts:
        found, _ = names.declared(name, Place(compilation, compilation.scopes.base))
        if not isinstance(found, ast.Plan):
            hint = "declare a plan that would learn of it, and name that"
            raise error(f"`{name.id}` is {kind_of(found)}, not a plan", name.span, hint)
        part = lower_plan(compilation, found)
        if twice := part.members & {member for other in parts for member in other.members}:
            hint = "to do it twice, declare a second plan like it"
            raise error(f"`{min(twice)}` is already in this plan", name.span, hint)
        parts.append(part)
    return parts


def _combined(compilation: Compilation, declaration: ast.Plan, parts: list[Plan]) -> list[Way]:
    if math.prod(len(part.ways) for part in parts) > MOST_WAYS:
        message = f"together these can be done in over {MOST_WAYS} ways"
        raise error(message, declaration.name.span, "give them fewer sizes or choices of cases")
    ways = []
    for chosen in itertools.product(*(part.ways for part in parts)):
        picks: Counter[tuple[str, int, str]] = Counter()
        for way in chosen:
            picks.update(way.picks)
        again = revisits(compilation, declaration, picks)
        others = [probe for way in chosen for probe in way.probes if probe not in way.revisits]
        costs = [way.cost for way in chosen if way.cost is not None]
        description = " and ".join(
            part.name + f" ({way.description})" * (len(part.ways) > 1)
            for part, way in zip(parts, chosen, strict=True)
        )
        cases = sum(way.cases or 0 for way in chosen) or None
        cost = sum(costs) if costs else None
        ways.append(Way(description, (*others, *again), cases, cost, picks, again))
    return ways


def _unit_of_all(declaration: ast.Plan, notes: Notes, parts: list[Plan]) -> str | None:
    if declaration.attribute("cost"):
        return notes.unit
    units = [each.unit for each in (notes, *(part.notes for part in parts)) if each.unit]
    for unit in units:
        if units_differ(units[0], unit):
            message = f"costs in {units[0]} and in {unit} cannot be added"
            raise error(message, declaration.name.span, "give this plan a `cost` of its own")
    return units[0] if units else None


def _warn_of_units(compilation: Compilation, declaration: ast.Plan, unit: str | None) -> None:
    for decision in (d for d in compilation.scopes.base.body if isinstance(d, ast.Decision)):
        if units_differ(unit, theirs := attributes.text(decision, "unit")):
            message = (
                f"this plan's cost is in {unit}, but `{decision.name.id}` is in {theirs}, "
                "so it has no net value"
            )
            hint = f"state the cost in {theirs}, or the options in {unit}"
            compilation.problems.add(warning(message, declaration.name.span, hint))
