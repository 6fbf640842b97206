"""A decision among three options, each judged by its worst part, against the grid."""

from functools import cache

import numpy as np
from hunting.grid import AXES


def check_wary(judge, result):
    decision, truth = result.decisions["wary"], cache(Wary)
    if decision.caution:
        judge.cautions.append(decision.caution)
        return
    # A rare loss counts for more in a small part.
    gain = truth(judge.grid).options["go"]
    scale = max(judge.scale(gain), judge.grid.mean(gain) - truth(judge.grid).values["go"])

    def check(key, found, error, figure, floor):
        judge.check(f"wary.{key}", found, error, scale, lambda g: figure(truth(g)), floor)

    for name, option in decision.options.items():
        check(name, option.value, option.value_error, lambda w, n=name: w.values[n], 0.003)
    check("best", 0, 0, lambda w: w.now - w.values[decision.best], 0.02)
    check("evpi", decision.evpi, decision.evpi_error, lambda w: w.most - w.now, 0.003)
    for name, evppi in decision.evppi.items():
        error, axis = decision.evppi_error[name], judge.axis_of(name)
        check(f"evppi.{name}", evppi, error, lambda w, axis=axis: w.worth(axis), 0.01)
    for name, plan in result.plans.items():
        if not plan.caution:
            own = plan.decisions["wary"]
            check(name, own.evsi, own.error, lambda w, n=name: w.worth(*w.grid.findings(n)), 0.01)


class Wary:
    def __init__(self, grid):
        program, self.grid = grid.program, grid
        go = grid.values("worth") - program.wary_price
        part = go / 2 + program.stake * (grid.y - grid.a - 0.5)
        self.options = {"go": go, "part": part, "stop": np.zeros([1] * len(AXES))}
        self.values = {name: grid.worst_part(each)[1] for name, each in self.options.items()}
        self.now = max(self.values.values())
        highest, self.most = grid.worst_part(np.maximum(np.maximum(go, part), 0))
        self._cuts = np.linspace(self.now, highest, 41)

    def worth(self, seen, likelihoods=None):
        """Rockafellar and Uryasev's form: the best over all cuts, of the best choice for a cut."""

        def chosen(cut):
            given = (self.grid.given((cut - v).clip(0), seen) for v in self.options.values())
            short = np.array([(chances * means).ravel() for chances, means in given])
            short = short if likelihoods is None else short @ likelihoods.T
            return cut - short.min(axis=0).sum() / self.grid.program.worst

        return max(self.now, *map(chosen, self._cuts)) - self.now
