"""When a figure is wrong.

It must miss by over six of its errors, with a floor and a cap that come from the true scale, and by
more than two grids differ.
"""


class Judge:
    def __init__(self, grids):
        self.grids, self.grid, self.program = grids, grids[0], grids[0].program
        self.wrong, self.count, self.cautions = {}, 0, []

    def check(self, key, found, error, scale, truth, floor=0.003, cap=0.03):
        """`truth` gives the figure from a grid."""
        fine, coarse = map(truth, self.grids)
        margin = 6 * min(error or 0, cap * scale) + floor * scale + 3 * abs(fine - coarse) + 1e-9
        self.count += 1
        if found is None or not abs(found - fine) <= margin:
            self.wrong[key] = f"{found} ± {error} for {fine:.6g} (or {coarse:.6g})"

    def scale(self, values, grid=None):
        """The mean distance from the mean: beside a rare loss, the sd would excuse anything."""
        grid = grid or self.grid
        return grid.mean(abs(values - grid.mean(values)))

    def axis_of(self, name):
        return name[0] if name in ("xs", "ys") else name
