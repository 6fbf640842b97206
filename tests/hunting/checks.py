"""Set the compiler's figures for one program against the grid's.

One that carries a caution is not counted.
"""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from hunting.appraisal import check_group, check_guesses, check_sweep, check_switches
from hunting.grid import AXES, COARSE, FINE, FINER, FINEST, Grid
from hunting.judge import Judge
from hunting.programs import Program
from hunting.wary import check_wary

import sgalang
from sgalang.priorities.stress import stress


class Checks:
    def __init__(self, number):
        self.program = Program(number)
        self.grids = Grid(self.program, FINE), Grid(self.program, COARSE)
        self.count, self.cautions = 0, []

    def wrong_figures(self):
        """Those that are wrong at a second seed too, and beside finer grids, in either spelling."""
        found = {}
        for at, spelling in enumerate(self.program.spellings):
            first = self.judged(spelling, not at, 0, self.grids)
            self.count, self.cautions = self.count + first.count, self.cautions + first.cautions
            if first.wrong:
                again = self.judged(spelling, not at, 1, self._finer).wrong
                both = first.wrong.keys() & again
                found |= {f"{key} [{spelling}]": (first.wrong[key], again[key]) for key in both}
        return found

    @cached_property
    def _finer(self):
        return Grid(self.program, FINEST), Grid(self.program, FINER)

    def judged(self, spelling, in_full, seed, grids):
        judge, program = Judge(grids), self.program
        with TemporaryDirectory() as folder:
            for name, text in (program.files() | {"m.sga": program.text(spelling)}).items():
                Path(folder, name).write_text(text)
            model = sgalang.load(Path(folder, "m.sga"))
            result = model.run(seed=seed, jobs=1, only=None if in_full else ["queries"])
            if in_full and program.stressed:
                check_switches(judge, stress(model, sgalang.Settings(seed=seed, jobs=1)))
        for name, answer in result.queries.items():
            if not answer.converged:
                judge.cautions.append(f"{name}: {answer.caution}")
            elif name in judge.grid.queries or name == "summary":
                _check_answer(judge, name, answer)
        for name, axis in zip(AXES[:4], ("a", "b", "c", "arrow"), strict=True):
            support = result.assumptions[name].support
            judge.check(name, support, 0.002, 1, lambda g, axis=axis: g.mean(getattr(g, axis)))
        if in_full:
            _check_decision(judge, result)
            check_guesses(judge, result)
            if program.worst:
                check_wary(judge, result)
            if program.sweep:
                check_sweep(judge, result)
            if program.group:
                check_group(judge, result)
        return judge


def _check_answer(judge, name, answer):
    def of(figure):
        return lambda grid: figure(grid, grid.values(name))

    grid, census = judge.grid, judge.program.census
    spread = grid.values("worth" if name == "summary" else name)
    scale, sd = max(judge.scale(spread), 0.1 * (name == "works")), grid.variance(spread) ** 0.5
    if name == "summary" and judge.program.summary.spellings[0] == "sd(worth)":
        judge.check("summary.mean", answer.mean, 0, sd, of(Grid.mean), 0.06)
        return
    if name == "summary" and "percentile" in judge.program.summary.spellings[0]:
        scale = max(scale, judge.scale(grid.x))
    judge.check(f"{name}.mean", answer.mean, answer.error, scale, of(Grid.mean))
    if name == "works":
        return
    _check_bounds(judge, name, answer.bounds, answer.bounds_error, scale)
    if name == "summary":
        return
    if name == "local" and not judge.program.whole:  # the share with a lift is a beta draw
        share = census[3] / sum(census)
        doubt = share * (1 - share) / (sum(census) + 1)
        wider = of(lambda g, v: (g.variance(v) + doubt * g.mean(g.lift**2)) ** 0.5)
        judge.check("local.sd", answer.sd, 0, sd, wider, 0.06)
        return
    judge.check(f"{name}.sd", answer.sd, 0, sd, of(lambda g, v: g.variance(v) ** 0.5), 0.06)
    judge.check(f"{name}.zero", answer.zero, 0, 1, of(lambda g, v: g.mean(abs(v) < 1e-13)), 0.02)
    for level, value in answer.quantiles.items():
        # The level lies between the shares below and up to the quantile, give or take a cell.
        def nearest(g, v, level=float(level), value=value):
            return min(
                max(level, g.mean(v < value - 0.07 * scale)), g.mean(v <= value + 0.07 * scale)
            )

        if sd:
            judge.check(f"{name}.{level}", float(level), 0, 1, of(nearest), 0.03)
    shared = answer.drivers if answer.uncertainty and answer.uncertainty.scale == "value" else {}
    for own, driver in (shared or {}).items():
        axis = judge.axis_of(own)
        first = of(lambda g, v, axis=axis: g.explained(v, axis))
        judge.check(f"{name}.{own}.first", driver.first, driver.first_error, 1, first, 0.01)
        if driver.total is not None:
            rest = [each for each in AXES if each != axis]
            total = of(lambda g, v, rest=rest: 1 - g.explained(v, *rest))
            judge.check(f"{name}.{own}.total", driver.total, driver.error, 1, total, 0.01)


def _check_bounds(judge, name, ends, errors, scale):
    for end, (found, error) in enumerate(zip(ends or (), errors or (), strict=True)):

        def bound(grid, end=end):
            return grid.bounds(name)[end]

        size = max(scale, abs(bound(judge.grid)))
        judge.check(f"{name}.bounds.{end}", found, error, size, bound, 0.02)


def _check_decision(judge, result):
    decision, grid = result.decisions["d"], judge.grid
    scale = judge.scale(grid.gain)
    if decision.caution:
        judge.cautions.append(decision.caution)
        return
    go = decision.options["go"]
    judge.check("go", go.mean, go.error, scale, lambda g: g.mean(g.gain))
    if judge.program.priced:
        judge.check("go.effect", go.effect, go.error, scale, lambda g: g.mean(g.values("worth")))

    def nearest(g):  # many worlds share a grid's point, which may lie just beside 0
        low, high = (g.mean(g.gain > side * 0.07 * scale) for side in (1, -1))
        return min(max(go.chance_best, low), high)

    def reversal(g):
        low, high = g.bounds("go")
        return max(-low if decision.best == "go" else high, 0)

    judge.check("best", go.chance_best, go.chance_best_error, 1, nearest, 0.02)
    if judge.program.intervals:
        by, error = next(((each.by, each.error) for each in decision.reversals), (0, go.error))
        judge.check("reversal", by, error, max(scale, reversal(grid)), reversal, 0.02)
    judge.check("evpi", decision.evpi, decision.evpi_error, scale, lambda g: g.evppi(*AXES))
    for name, evppi in decision.evppi.items():
        error, axis = decision.evppi_error[name], judge.axis_of(name)
        judge.check(f"evppi.{name}", evppi, error, scale, lambda g, n=axis: g.evppi(n), 0.01)
    for name, plan in result.plans.items():
        _check_plan(judge, name, plan, result.queries)


def _check_plan(judge, name, plan, answers):
    """A rough figure still has its error, and is held to it."""
    judge.cautions += [f"{name}: {plan.caution}"] * bool(plan.caution)
    if plan.caution and not plan.caution.endswith("is rough"):
        return
    worth, scale = plan.decisions["d"], judge.scale(judge.grid.gain)
    judge.check(
        f"{name}.evsi", worth.evsi, worth.error, scale, lambda g: g.plan(name, "go")[1], 0.01
    )
    for of in ("effect", "works", "worth"):
        found = plan.queries[of]
        if found.null_because:
            judge.cautions.append(f"{name}: {found.null_because}")
        # The grid's cells are too wide for the variance of a claim that is nearly settled.
        elif answers[of].converged and (of != "works" or 0.01 < answers[of].mean < 0.99):
            judge.check(
                f"{name}.{of}.reduction",
                found.reduction,
                found.reduction_error,
                1,
                lambda g, of=of: g.plan(name, of)[0],
                0.01,
            )
