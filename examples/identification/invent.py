"""Invents census.csv: python invent.py"""

from pathlib import Path

import numpy as np

HEADER = "age,educ,black,hisp,marr,nodegree,re74,re75"


def main(folder: Path, men: int = 4000) -> None:
    rng = np.random.default_rng(0)
    age, educ = rng.integers(17, 56, men), rng.normal(12.2, 2.8, men).round().clip(3, 18)
    black, hisp = rng.multinomial(1, [0.08, 0.07, 0.85], men).T[:2]
    married = rng.random(men) < np.minimum(0.25 + (age - 17) / 30, 0.9)
    usual = 400 * np.minimum(age, 40) + 500 * (educ - 12) + rng.normal(0, 7000, men)
    earned = (usual + rng.normal(0, 3000, (2, men))).clip(0).round()
    rows = np.column_stack([age, educ, black, hisp, married, educ < 12, *earned])
    np.savetxt(folder / "census.csv", rows, "%d", ",", header=HEADER, comments="")


if __name__ == "__main__":
    main(Path(__file__).parent)
