"""A parsed program to one frozen `Model`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Protocol, TypeVar

from sgalang.compile import (
    appraisal,
    attributes,
    calls,
    correlations,
    expressions,
    factors,
    likelihood,
    nodes,
    plans,
    populations,
    queries,
)
from sgalang.compile.answers import check_answers_used
from sgalang.compile.cells import cells_of
from sgalang.compile.context import Compilation, Place
from sgalang.compile.decisions import lower_decision
from sgalang.compile.identifiables import lower_identify
from sgalang.compile.indexes import expand_indexes
from sgalang.compile.problems import GiveUp, Problems
from sgalang.compile.review import few_of, review
from sgalang.compile.scopes import Scope, Scopes
from sgalang.compile.site_findings import site_findings
from sgalang.compile.stand_ins import check_stand_ins
from sgalang.compile.transfer import Observed, check_transfer
from sgalang.compile.units import check_no_path_hidden, expand_units
from sgalang.compile.views import overlaid
from sgalang.diagnostics import SgaError, did_you_mean, error
from sgalang.model import Factor, Input, Model, Observation, Sweep, Variation
from sgalang.model.plans import Plan
from sgalang.model.series import series_among
from sgalang.symbolic import domains
from sgalang.symbolic.domains import Domain
from sgalang.symbolic.rewrite import without_readings
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.program import Program

_MOST_SITES_CHECKED = 12  # the largest, whose fit is checked group by group
D = TypeVar("D", bound=ast.Declaration)
P = TypeVar("P", ast.Query, ast.Observe, ast.Decision)
T = TypeVar("T")
R = TypeVar("R")


def compile_program(
    program: Program, variation: Variation | None = None, checks_fit: bool = True
) -> Model:
    """Raises `SgaError` with every fault found, warnings among them."""
    variation = variation or Variation()
    problems, model = Problems(()), None
    with suppress(GiveUp):
        problems.add(*program.diagnostics)
        scopes = Scopes(declarations_of(program, variation.view), program.files, problems)
        compilation = Compilation(program, variation, problems, scopes)
        expand_indexes(compilation)
        expand_units(compilation)
        model = _Assembler(compilation).model(checks_fit)
    if problems.errors or model is None:
        raise SgaError(*problems.in_order())
    return model


def declarations_of(program: Program, view: str | None) -> list[ast.Declaration]:
    if view is None:
        return list(program.declarations)
    views = {d.name.id: d for d in program.declarations if isinstance(d, ast.View)}
    if view not in views:
        known = f"the file has {', '.join(views)}" if views else "the file has none"
        raise error(f"there is no view `{view}`", hint=did_you_mean(view, views) or known)
    for inner in views[view].body:
        if isinstance(inner, ast.View):
            raise error(
                "a view cannot stand inside a view", inner.name.span, "move it to the top level"
            )
    return overlaid(program.declarations, views[view].body)


class _Assembler:
    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._problems = compilation.problems
        self._scopes = list(compilation.scopes.by_name.values())
        self._base = compilation.scopes.base
        self._factors: list[Factor] = []
        self._observed: list[Observed] = []

    def model(self, checks_fit: bool) -> Model:
        compilation = self._compilation
        self._check_statements()
        every = self._attempt(
            self._scopes, lambda scope: populations.population_of(compilation, scope)
        )
        self._attempt([compilation], check_answers_used)
        answered = self._attempt(
            self._placed(ast.Query), lambda pair: queries.query_of(compilation, *pair)
        )
        decisions = self._attempt(
            self._placed(ast.Decision), lambda pair: lower_decision(compilation, *pair)
        )
        ranks = self._attempt(self._top(ast.Rank), lambda d: queries.lower_rank(compilation, d))
        self._support_factors()
        observations = self._attempt(self._placed(ast.Observe), lambda pair: self._observe(*pair))
        declared = self._attempt(self._top(ast.Data), partial(likelihood.datasets_of, compilation))
        datasets = [dataset for each in declared for dataset in each]
        checked = {
            d
            for each in declared
            for d in sorted(each, key=lambda d: -d.cases)[:_MOST_SITES_CHECKED]
        }
        cells = []
        for dataset in datasets:
            with self._problems.caught():
                if weight := likelihood.data_factor(compilation, dataset):
                    self._learn(
                        weight,
                        [(compilation.scopes.by_name[dataset.population], set(dataset.columns))],
                    )
                if checks_fit and dataset.counts.size and dataset in checked:
                    cells += cells_of(compilation, dataset)
        planned = self._attempt(self._top(ast.Plan), self._plan)
        identifies = self._attempt(self._top(ast.Identify), partial(lower_identify, compilation))
        threshold = self._number(ast.Threshold, "the threshold", domains.PROBABILITY)
        budget = self._number(ast.Budget, "the budget", domains.NOT_NEGATIVE)
        if self._problems.errors:  # a fault elsewhere would hide which queries read an arrow
            raise GiveUp
        inputs = self._inputs()
        self._check_whole()
        title = next((d.text for d in self._top(ast.Title)), None)
        model = Model(
            program=compilation.program,
            declarations=tuple(declarations_of(compilation.program, compilation.variation.view)),
            title=title,
            populations=_by_name(every),
            inputs=_by_name(inputs),
            intervals=MappingProxyType(compilation.intervals),
            factors=tuple(self._factors),
            queries=_by_name(answered),
            decisions=_by_name(decisions),
            plans=_by_name(planned),
            budget=budget,
            ranks=_by_name(ranks),
            observations=_by_name(observations),
            datasets=_by_name(datasets),
            cells=tuple(cells),
            panels=MappingProxyType(compilation.panels),
            identifies=_by_name(identifies),
            threshold=threshold,
            views=MappingProxyType({d.name.id: d for d in self._top(ast.View)}),
            guarded=tuple(without_readings(list(compilation.guarded))),
            node_names=self._node_names(),
            variation=compilation.variation,
            warnings=(),
            units=tuple(compilation.scopes.units.values()),
            site_findings=tuple(site_findings(compilation, declared, observations)),
        )
        model = self._with_appraisal(model)
        self._problems.add(*few_of(review(compilation, model)))
        return replace(model, warnings=tuple(self._problems.in_order()))

    def _with_appraisal(self, model: Model) -> Model:
        place, swept = Place(self._compilation, self._base), dict[str, Sweep]()
        for declaration in self._top(ast.Sweep):
            with self._problems.caught():
                sweep = appraisal.lower_sweep(declaration, place, model.inputs)
                if swept.setdefault(sweep.name, sweep) is not sweep:
                    raise error(
                        f"`{sweep.name}` is already swept", declaration.input.span, "keep one"
                    )
        groups = self._attempt(
            self._top(ast.Group), lambda d: appraisal.lower_group(d, place, model.inputs)
        )
        shown = self._attempt(
            self._top(ast.Report), lambda d: appraisal.lower_report(d, place, model.queries)
        )
        presentation = shown[0] if shown else model.presentation
        return replace(
            model,
            sweeps=_by_name(swept.values()),
            groups=_by_name(groups),
            presentation=presentation,
        )

    def _top(self, kind: type[D]) -> list[D]:
        return [declaration for declaration in self._base.body if isinstance(declaration, kind)]

    def _placed(self, kind: type[P]) -> list[tuple[P, Scope]]:
        """Each of these declarations, with each population that it is `in`."""
        asked = self._attempt(self._top(kind), lambda d: (d, self._compilation.scopes.asked_in(d)))
        return [(declaration, scope) for declaration, scopes in asked for scope in scopes]

    def _attempt(self, items: Iterable[T], work: Callable[[T], R]) -> list[R]:
        results = []
        for item in items:
            with self._problems.caught():
                results.append(work(item))
        return results

    def _check_statements(self) -> None:
        self._attempt(self._top(ast.Def), calls.check_definition)
        for scope in self._scopes:
            self._attempt([scope], lambda each: correlations.copula(self._compilation, each))
            for declaration in scope.body:
                with self._problems.caught():
                    populations.check_statement(self._compilation, scope, declaration)

    def _support_factors(self) -> None:
        compilation = self._compilation
        required: dict[Vertex, Factor] = {}
        for scope in self._scopes:
            stated = [d for d in scope.body if isinstance(d, ast.Evidence)]
            self._factors += self._attempt(
                stated, partial(factors.lower_evidence, compilation, scope)
            )
            rules = [d for s in scope.lineage() for d in s.body if isinstance(d, ast.Require)]
            for factor in self._attempt(
                rules, partial(factors.lower_requirement, compilation, scope)
            ):
                required.setdefault(factor.value, factor)
        self._factors += required.values()

    def _observe(self, declaration: ast.Observe, scope: Scope) -> Observation:
        observation, factor = factors.lower_observation(self._compilation, declaration, scope)
        self._learn(factor, self._compilation.nodes_read(declaration, scope))
        return observation

    def _learn(self, factor: Factor, reads: Iterable[tuple[Scope, set[str]]]) -> None:
        self._factors.append(factor)
        self._observed += [Observed(factor.name, factor.value.sources, *each) for each in reads]

    def _plan(self, declaration: ast.Plan) -> Plan:
        compilation, name = self._compilation, declaration.name.id
        plan = plans.lower_plan(compilation, declaration)
        scope = compilation.scopes.population(declaration.population)
        reads = compilation.nodes_read(declaration, scope) if declaration.likelihood else []
        if plan.kind in ("new cases", "sought cases"):
            reads = [(scope, {each.id for each in attributes.names(declaration, "measure")})]
        self._observed += [
            Observed(name, sources=-1, scope=read_in, named=named, planned=True)
            for read_in, named in reads
            if named
        ]
        return plan

    def _number(
        self, kind: type[ast.Threshold | ast.Budget], subject: str, domain: Domain
    ) -> float | None:
        place = Place(self._compilation, self._base)
        stated = [d.value for d in self._base.body if isinstance(d, kind)]
        found = self._attempt(
            stated, lambda value: expressions.constant(value, place, subject, domain)
        )
        return found[0] if found else None

    def _inputs(self) -> list[Input]:
        compilation = self._compilation
        found: list[Input] = []
        for scope in self._scopes:
            found += populations.inputs_of(compilation, scope).values()
            found += (
                a for link in populations.links_of(compilation, scope) for a in link.assumptions
            )
        return [*found, *series_among(found), *compilation.table_inputs.values()]

    def _node_names(self) -> dict[Vertex, str]:
        compilation = self._compilation
        built = [
            nodes.built(compilation, scope, name)
            for scope in self._scopes
            for name in populations.population_of(compilation, scope).nodes
        ]
        values = without_readings([each.value for each in built]) if compilation.guarded else []
        return {value: each.node.name for value, each in zip(values, built, strict=False)}

    def _check_whole(self) -> None:
        """What only the whole file can show."""
        compilation = self._compilation
        with self._problems.caught():
            check_stand_ins(compilation)
        check_transfer(compilation, self._observed)
        if compilation.scopes.units:
            self._attempt(compilation.traces.values(), partial(check_no_path_hidden, compilation))


class _Named(Protocol):
    @property
    def name(self) -> str: ...


N = TypeVar("N", bound=_Named)


def _by_name(items: Iterable[N]) -> Mapping[str, N]:
    return MappingProxyType({item.name: item for item in items})
