"""Set the compiler's figures for one program against the grid's.

A figure is wrong if it misses by over six of its errors, with a floor and a cap that come from the
true scale, and by more than two grids differ. One that carries a caution is not counted.
"""

from functools import cached_property

from hunting.grid import AXES, COARSE, FINE, FINER, FINEST, Grid
from hunting.programs import Program

import sgalang
from sgalang.priorities.stress import stress


class Checks:
    def __init__(self, number):
        self.program = Program(number)
        self.grids = Grid(self.program, FINE), Grid(self.program, COARSE)
        self.wrong, self.count, self.cautions = {}, 0, []

    def wrong_figures(self):
        """Those that are wrong at a second seed too, and beside finer grids, in either spelling."""
        found = {}
        for spelling in (0, 1):
            if first := self._run(spelling, 0):
                self.grids = self._finer
                again = self._run(spelling, 1)
                found |= {
                    f"{key} [{spelling}]": (first[key], again[key]) for key in first.keys() & again
                }
        return found

    @cached_property
    def _finer(self):
        return Grid(self.program, FINEST), Grid(self.program, FINER)

    def _run(self, spelling, seed):
        self.wrong, model = {}, sgalang.loads(self.program.text(spelling))
        only = ["queries"] if spelling else None
        result = model.run(seed=seed, jobs=1, only=only)
        for name, answer in result.queries.items():
            if answer.converged:
                self._answer(name, answer)
            else:
                self.cautions.append(f"{name}: {answer.caution}")
        for name, axis in zip(AXES[:4], ("a", "b", "c", "arrow"), strict=True):
            support = result.assumptions[name].support
            self._check(name, support, 0.002, 1, lambda g, axis=axis: g.mean(getattr(g, axis)))
        if not spelling:
            self._decision(result)
            if self.program.stressed:
                self._switches(stress(model, sgalang.Settings(seed=seed, jobs=1)))
        return self.wrong

    def _check(self, key, found, error, scale, truth, floor=0.003, cap=0.03):
        fine, coarse = map(truth, self.grids)
        margin = 6 * min(error or 0, cap * scale) + floor * scale + 3 * abs(fine - coarse) + 1e-9
        self.count += 1
        if found is None or not abs(found - fine) <= margin:
            self.wrong[key] = f"{found} ± {error} for {fine:.6g} (or {coarse:.6g})"

    def _scale(self, values):
        """The mean distance from the mean: beside a rare loss, the sd would excuse anything."""
        grid = self.grids[0]
        return grid.mean(abs(values - grid.mean(values)))

    def _answer(self, name, answer):
        def of(figure):
            return lambda grid: figure(grid, grid.queries[name])

        values = self.grids[0].queries[name]
        scale, sd = self._scale(values), self.grids[0].variance(values) ** 0.5
        scale = max(scale, 0.1 * (name == "works"))
        self._check(f"{name}.mean", answer.mean, answer.error, scale, of(Grid.mean))
        if name == "works":
            return
        self._check(f"{name}.sd", answer.sd, 0, sd, of(lambda g, v: g.variance(v) ** 0.5), 0.06)
        zero = of(lambda g, v: g.mean(abs(v) < 1e-13))
        self._check(f"{name}.zero", answer.zero, 0, 1, zero, 0.02)
        for level, value in answer.quantiles.items():
            # The level lies between the shares below and up to the quantile, give or take a cell.
            def nearest(g, v, level=float(level), value=value):
                return min(
                    max(level, g.mean(v < value - 0.07 * scale)), g.mean(v <= value + 0.07 * scale)
                )

            if sd:
                self._check(f"{name}.{level}", float(level), 0, 1, of(nearest), 0.03)
        for end, (found, error) in enumerate(
            zip(answer.bounds or (), answer.bounds_error or (), strict=True)
        ):
            bound = of(lambda g, v, end=end: g.bounds(v)[end])
            self._check(
                f"{name}.bounds.{end}",
                found,
                error,
                max(scale, abs(bound(self.grids[0]))),
                bound,
                0.02,
            )
        shared = (
            answer.drivers if answer.uncertainty and answer.uncertainty.scale == "value" else {}
        )
        for own, driver in (shared or {}).items():
            first = of(lambda g, v, own=own: g.explained(v, own))
            self._check(f"{name}.{own}.first", driver.first, driver.first_error, 1, first, 0.01)
            if driver.total is not None:
                rest = [each for each in AXES if each != own]
                total = of(lambda g, v, rest=rest: 1 - g.explained(v, *rest))
                self._check(f"{name}.{own}.total", driver.total, driver.error, 1, total, 0.01)

    def _decision(self, result):
        decision, grid = result.decisions["d"], self.grids[0]
        scale, variance = self._scale(grid.gain), grid.variance(grid.gain)
        if decision.caution:
            self.cautions.append(decision.caution)
            return
        go = decision.options["go"]
        self._check("go", go.mean, go.error, scale, lambda g: g.mean(g.gain))

        def nearest(g):  # many worlds share a grid's point, which may lie just beside 0
            low, high = (g.mean(g.gain > side * 0.07 * scale) for side in (1, -1))
            return min(max(go.chance_best, low), high)

        self._check("best", go.chance_best, go.chance_best_error, 1, nearest, 0.02)
        self._check("evpi", decision.evpi, decision.evpi_error, scale, lambda g: g.evppi(*AXES))
        for name, evppi in decision.evppi.items():
            error = decision.evppi_error[name]
            self._check(f"evppi.{name}", evppi, error, scale, lambda g, n=name: g.evppi(n), 0.01)
        for name, plan in result.plans.items():
            if said := plan.caution or plan.queries["worth"].null_because:
                self.cautions.append(f"{name}: {said}")
                continue
            worth, learning = plan.decisions["d"], plan.queries["worth"]
            self._check(
                f"{name}.evsi", worth.evsi, worth.error, scale, lambda g, n=name: g.plan(n)[1], 0.01
            )
            error = (learning.error or 0) / variance
            self._check(
                f"{name}.reduction",
                learning.reduction,
                error,
                1,
                lambda g, n=name: g.plan(n)[0],
                0.01,
            )

    def _switches(self, found):
        for switch in found.decisions["d"].switches if found.decisions else ():
            if switch.kind == "assumption" and (
                switch.at is not None or 0.03 < self.grids[0].switch(switch.name) < 0.97
            ):
                self._check(
                    f"switch.{switch.name}",
                    switch.at,
                    switch.error,
                    1,
                    lambda g, name=switch.name: g.switch(name),
                    0.01,
                )
