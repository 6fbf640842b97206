"""`make hunt FIRST=0 COUNT=1000`: random programs, each set against brute force.

A third argument limits the processes.
"""

import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

from hunting.checks import Checks


def hunted(number):
    try:
        checks = Checks(number)
        return checks.wrong_figures(), checks.count, checks.cautions
    except Exception:
        return {"raised": traceback.format_exc(-3)}, 0, []


def main(first, count, processes=None):
    numbers, figures, cautioned, wrong = range(first, first + count), 0, 0, 0
    with ProcessPoolExecutor(processes) as pool:
        for number, (found, checked, cautions) in zip(
            numbers, pool.map(hunted, numbers), strict=True
        ):
            figures, cautioned, wrong = (
                figures + checked,
                cautioned + bool(cautions),
                wrong + bool(found),
            )
            for key, what in sorted(found.items()):
                print(f"{number}: {key}: {what}", flush=True)
            if cautions:
                print(f"{number}: caution: {cautions[0]}", flush=True)
            if (done := number + 1 - first) % 50 == 0:
                print(f"{done} read, {wrong} wrong", flush=True)
    print(f"{count} programs, {figures} figures: {wrong} wrong, {cautioned} with a caution")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
