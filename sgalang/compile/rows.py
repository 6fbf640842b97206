"""The chance of one row of data in each world, as a product of independent parts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress

from sgalang.compile import edges, nodes
from sgalang.compile.context import Compilation
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import Span, error
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.distribution import Distribution
from sgalang.symbolic.eliminate import Budget, TooHard
from sgalang.symbolic.gaussian import condition_normals
from sgalang.symbolic.integrate import Integrator
from sgalang.symbolic.linear import factors_of
from sgalang.symbolic.network import Network, discrete_bits, greatest
from sgalang.symbolic.rewrite import substitute, substitute_all, without_readings
from sgalang.symbolic.solve import solve
from sgalang.symbolic.vertex import Vertex, bits_of, independent_groups, leaves, noise_bits

Part = tuple[tuple[str, ...], Vertex]  # some measured nodes, and the chance of their values


class RowLikelihood:
    """Rows from one population.

    Nodes that were randomized, or have no equation, are taken as given.
    """

    def __init__(
        self,
        compilation: Compilation,
        scope: Scope,
        measured: Collection[str],
        randomized: Collection[str],
        span: Span,
    ) -> None:
        self._compilation, self._scope, self._span = compilation, scope, span
        self._built = nodes.ancestors(compilation, scope, list(measured), {})
        self._templates = {
            b.node.name: without_readings([b.mechanism.template])[0] for b in self._built
        }
        self._randomized = set(randomized)
        self.given = self._randomized | {
            n for n, t in self._templates.items() if t.op is ops.UNSTATED
        }
        self._tabled = {b.node.name for b in self._built if b.node.declaration.form == "from"}
        self.given |= self._tabled.intersection(measured)
        noises = leaves(bits_of(self._templates.values()) & noise_bits())
        self._noise = bits_of(u for u in noises if u.op is ops.NOISE)
        self._unstated = bits_of(u for u in noises if u.op is ops.GAP)
        self._many_valued = {b.node.name: b for b in self._built if b.node.values is None}
        self._integrator = Integrator(self._noise)
        self._values: dict[tuple[str, tuple[Vertex, ...]], Vertex] = {}
        self._chances: dict[tuple[tuple[Vertex, Vertex], ...], Vertex] = {}

    def chances(self, row: Mapping[str, float]) -> list[Part]:
        """For a row of nodes with few values."""
        return self.parts({name: build.const(value) for name, value in row.items()})[0]

    def parts(self, row: Mapping[str, Vertex]) -> tuple[list[Part], list[Part]]:
        """The chances of the nodes with few values, and the log densities of the others."""
        equations = self._equations(row)
        groups = independent_groups(
            (equations[name].sources & self._noise, name) for name in equations
        )
        chances: list[Part] = []
        densities: list[Part] = []
        for _, group in groups:
            key = tuple((equations[name], row[name]) for name in group)
            if self._many_valued.keys().isdisjoint(group):
                if key not in self._chances:
                    self._chances[key] = self._chance([build.compare("==", *pair) for pair in key])
                chances.append((tuple(group), self._chances[key]))
            else:
                densities.append(
                    (tuple(group), self._joint_density(dict(zip(group, key, strict=True))))
                )
        return chances, densities

    def moments(self, name: str, row: Mapping[str, Vertex]) -> tuple[Vertex, Vertex] | None:
        """A node's mean and variance given its measured causes, if those have a closed form.

        There are none where it shares an unmeasured cause with another node of the row.
        """
        equations = self._equations(row)
        own = equations.pop(name, None)
        if own is None or own.sources & self._noise & bits_of(equations.values()):
            return None
        mean = self._integrator.exact(own)
        square = mean if own.binary else self._integrator.exact(own, own)
        if mean is None or square is None:
            return None
        return mean, build.subtract(square, build.mul(mean, mean))

    def _joint_density(self, seen: Mapping[str, tuple[Vertex, Vertex]]) -> Vertex:
        """The log density of nodes that share unmeasured causes, with those averaged out."""
        logs = [
            self._log_density(self._many_valued[n], *seen[n])
            for n in seen
            if n in self._many_valued
        ]
        events = [build.compare("==", *seen[n]) for n in seen if n not in self._many_valued]
        log = build.add(*logs)
        with suppress(TooHard):
            normals, log = condition_normals(log, (), among_units=True)
            events = substitute_all(events, normals)
        if log.sources & self._noise:
            top = greatest(log, self._noise)
            log, events = top, [*events, build.call("exp", build.subtract(log, top))]
        return build.add(log, build.log_weight(self._chance([build.ONE, *events])))

    def _chance(self, events: list[Vertex]) -> Vertex:
        # Elimination gives sums of products with no subtraction, which the sampler can split
        # counts over.
        if discrete_bits(events, self._noise) == bits_of(events) & self._noise:
            with suppress(TooHard):
                return Network(events, self._noise, Budget(200_000)).expectation(events)
        return self._integrator.closest(build.mul(*events))

    def _equations(self, row: Mapping[str, Vertex]) -> dict[str, Vertex]:
        """Each measured node as its noise makes it, with its measured parents as they were seen."""
        wanted = {name for name in row if name not in self.given}
        needed = set(wanted)
        for each in reversed(self._built):
            if each.node.name in needed:
                needed.update(parent for parent in each.mechanism.parents if parent not in row)
        if self._tabled & row.keys() and (lacking := sorted(self._tabled & needed)):
            message = f"these rows have some of the nodes from `units`, but lack `{lacking[0]}`"
            raise error(message, self._span, "measure it, or leave such rows out with `where:`")
        values = dict(row)
        equations: dict[str, Vertex] = {}
        for each in self._built:
            name, parents = each.node.name, each.mechanism.parents
            if name in needed:
                key = name, tuple([values[parent] for parent in parents])
                if key not in self._values:
                    read = dict(zip(map(nodes.placeholder, parents), key[1], strict=True))
                    self._values[key] = substitute(self._templates[name], read)
                (equations if name in wanted else values)[name] = self._values[key]
        if self._unstated:
            self._check_stated(row, equations)
        return {
            name: value for name, value in equations.items() if not value.sources & self._unstated
        }

    def _check_stated(self, row: Mapping[str, Vertex], equations: Mapping[str, Vertex]) -> None:
        """Nodes with no equation are taken as given only if they say nothing of the unseen."""
        if not bits_of(equations.values()) & ~noise_bits():
            return
        hint = (
            "give it an equation, such as `~ normal(mean, sd)`, "
            "so that its empty cells can be weighed"
        )
        for found in leaves(bits_of(equations.values()) & self._unstated):
            raise error(
                f"learning from these rows needs `{found.data[0]}`, which {found.data[1]}",
                self._span,
                hint,
            )
        for each in self._built:
            name = each.node.name
            if name in row and name in self.given - self._randomized:
                into = edges.arrows_into(self._compilation, self._scope, name)
                if any("<->" in arrow for arrow in into) or not row.keys() >= set(
                    each.mechanism.parents
                ):
                    message = (
                        f"`{name}` has unmeasured causes but no equation, "
                        "so these rows cannot be weighed"
                    )
                    raise error(
                        message, self._span, "give it an equation, or say that it was `randomized`"
                    )

    def _log_density(self, each: nodes.Built, equation: Vertex, value: Vertex) -> Vertex:
        name, own = each.node.name, each.mechanism.own_noise
        if equation.op is ops.DRAW and not bits_of(equation.args[1:]) & own:
            return Distribution(equation.data, equation.args[1:]).log_density(value)
        solution = solve(equation, value, own)
        if solution is None or solution.log_density.sources & own:
            hint = (
                "give it one noise term, as in `… + normal(0, "
                "sigma)`; or leave it out with `measured`"
            )
            raise error(
                f"the equation of `{name}` cannot be solved for its noise", self._span, hint
            )
        # Where a measured factor is 0, as for the pay of those out of work, so is the value.
        cells = bits_of(u for u in leaves(equation.sources) if u.op is ops.COLUMN)
        gates = [f for f in factors_of(equation) if not f.sources & ~cells and f.low <= 0 <= f.high]
        closed = build.compare("==", build.mul(build.ONE, *gates))
        nothing = build.log_weight(build.compare("==", value))
        return build.select(closed, nothing, solution.log_density)
