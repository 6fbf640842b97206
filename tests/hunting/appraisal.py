"""The best guess, tornadoes, sweeps, groups and switching values, against the grid."""

from functools import cache

import numpy as np
from hunting.grid import AXES, Points

NEAR = np.linspace(-1, 1, 65)


def check_guesses(judge, result):
    """A guess is itself estimated, and a step may lie beside it: so any value nearby will do."""
    for name in ("effect", "worth", "go"):
        if name == "go":
            option = result.decisions["d"].guess.options["go"]
            figures = [(None, None, option.value, option.error)]
        else:
            answer = result.queries[name]
            figures = [(None, None, answer.guess, answer.guess_error)]
            for moved, swing in (answer.tornado or {}).items():
                figures += [(moved, 0, swing.low, swing.error), (moved, 1, swing.high, swing.error)]
        for moved, end, found, error in figures:

            def nearest(grid, name=name, moved=moved, end=end, found=found):
                spans = _spans(grid, name, judge.axis_of(moved), end)
                return min(
                    (np.clip(found or 0, *s) for s in spans), key=lambda v: abs(v - (found or 0))
                )

            key = f"{name}.tornado.{moved}.{end}" if moved else f"{name}.guess"
            judge.check(key, found, error, judge.scale(judge.grid.values(name)), nearest, 0.02)


def _spans(grid, name, moved, end):
    """The least and the greatest value, in each model that is about the heaviest."""
    weights, near = grid.weight.sum(axis=(4, 5)), {}
    for axis, law in grid.program.inputs.items():
        values = getattr(grid, axis)
        middle = law.of.mean() if law.is_interval else law.guess(grid.mean, values)
        near[axis] = np.r_[
            round(middle, 3), middle + NEAR[1:] * 0.06 * grid.variance(values) ** 0.5
        ]
        if axis == moved and law.is_interval:
            near[axis] = [round(law.of.support()[end], 10)]
        elif axis == moved and law.is_indexed:
            near[axis] = values.ravel()
        elif axis == moved:
            levels = (0.05, 0.95)[end] + NEAR[[0, -1]] * 0.015
            ends = (grid.quantile(axis, each).item() for each in levels)
            near[axis] = np.linspace(*ends, 1025)  # fine enough to reach the foot of a tooth
    near["y"] = near["y"][:: 1 if moved == "y" else 16]
    for model in np.argwhere(weights > 0.9 * weights.max()):
        if moved in AXES[:4]:
            model[AXES.index(moved)] = end
        points = Points(grid, model, near["x"], near["y"])
        values = points.gain if name == "go" else points.queries[name]
        values = (values + 0 * points.x * points.y).reshape(points.y.size, -1)
        if moved in grid.program.indexed:  # the value's own percentile, with only that varying
            chances = grid.given(grid.x, moved)[0].ravel()
            values = np.quantile(
                values,
                (0.05, 0.95)[end] + 0.025 * NEAR[[0, -1]],
                axis=int(moved == "x"),
                weights=chances,
                method="inverted_cdf",
            )
        yield values.min(), values.max()


def check_sweep(judge, result):
    name, values = judge.program.sweep
    for value, point in zip(values, result.sweeps[name].points, strict=True):
        at = cache(lambda grid, value=value: grid.fixing(name, value))
        if not (fine := at(judge.grid)).is_possible:
            continue
        figures = {n: point.queries[n] for n in ("effect", "worth") if result.queries[n].converged}
        if not result.decisions["d"].caution:
            figures["go"], decided = point.decisions["d"].options["go"], point.decisions["d"]
            judge.check(
                f"{name}={value}.evpi",
                decided.evpi,
                decided.evpi_error,
                max(judge.scale(fine.gain, fine), judge.scale(judge.grid.gain)),
                lambda g, at=at: at(g).evppi(*AXES),
            )
        for own, figure in figures.items():
            judge.check(
                f"{name}={value}.{own}",
                figure.mean,
                figure.error,
                max(judge.scale(fine.values(own), fine), judge.scale(judge.grid.values(own))),
                lambda g, at=at, own=own: at(g).mean(at(g).values(own)),
            )


def check_group(judge, result):
    members, found = judge.program.group, result.groups["g"]
    rest = [each for each in AXES if each not in members]
    for name in ("effect", "worth"):
        share, answer = found.queries.get(name), result.queries[name]
        if share and answer.converged and answer.uncertainty.scale == "value":

            def first(grid, name=name):
                return grid.explained(grid.values(name), *members)

            def total(grid, name=name):
                return 1 - grid.explained(grid.values(name), *rest)

            judge.check(f"{name}.group.first", share.first, share.error, 1, first, 0.01)
            if share.total is not None:
                judge.check(f"{name}.group.total", share.total, share.error, 1, total, 0.01)
    if not result.decisions["d"].caution:
        worth, scale = found.decisions["d"], judge.scale(judge.grid.gain)
        judge.check(
            "evppi.group", worth.evppi, worth.error, scale, lambda g: g.evppi(*members), 0.01
        )


def check_switches(judge, found):
    # A summary is worked out again at each support, so the gain is then no straight line in it.
    is_linear = not any(word in judge.program.text() for word in ("y * mean(x)", "x, 80%"))
    for switch in found.decisions["d"].switches if found.decisions else ():
        name = switch.name
        if switch.kind == "assumption" and is_linear:
            if switch.at is not None or 0.03 < judge.grid.switch(name) < 0.97:
                judge.check(
                    f"switch.{name}",
                    switch.at,
                    switch.error,
                    1,
                    lambda g, n=name: g.switch(n),
                    0.01,
                )
        elif name in ("x", "y", "wtp"):
            _check_crossing(judge, switch)


def _check_crossing(judge, switch):
    """The gain passes 0 beside a switching value; with none, it has one sign at both ends."""
    step = 6 * min(switch.error or 0, 0.03) + 0.01
    ends = switch.searched if switch.at is None else [switch.at + s * step for s in (-1, 0, 1)]
    if switch.name in judge.program.intervals:
        ends = np.clip(ends, 0.4, 1.6)

    def gap(grid):
        each = [grid.fixing(switch.name, end) for end in ends]
        gains = [one.mean(one.gain) for one in each if one.is_possible] or [0]
        if switch.at is None:
            return max(min(max(gains), -min(gains)), 0)
        return float(np.clip(0, min(gains), max(gains))) * (len(gains) == len(ends))

    judge.check(f"switch.{switch.name}", 0, 0, judge.scale(judge.grid.gain), gap, 0.02)
