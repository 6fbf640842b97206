"""The smallest sets of assumptions whose failure overturns a verdict."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations

from sgalang.priorities.outlook import Outlook
from sgalang.priorities.results import Failure
from sgalang.priorities.verdicts import Standing

_LARGEST = 4  # of the sets that are all tried
_MOST_SETS = 2_000  # of one size
_ENOUGH = 10


def smallest_failures(outlook: Outlook) -> tuple[list[Failure], int]:
    """The sets, and the size up to which none was missed. The other assumptions stay uncertain."""
    tried: dict[frozenset[str], Standing | None] = {}

    def standing(failing: Iterable[str], insist: bool = False) -> Standing | None:
        key = frozenset(failing)
        if key not in tried or (insist and tried[key] is None):
            tried[key] = outlook.standing(dict.fromkeys(sorted(key), False), insist)
        return tried[key]

    def overturns(failing: Iterable[str], insist: bool = False) -> bool:
        return bool((found := standing(failing, insist)) and found.overturned)

    names, complete = outlook.assumptions, 0
    fatal: list[tuple[str, ...]] = []
    for count in range(1, min(_LARGEST, len(names)) + 1):
        names = [name for name in names if (name,) not in fatal]
        if count > 1 and (math.comb(len(names), count) > _MOST_SETS or len(fatal) >= _ENOUGH):
            break
        for failing in combinations(names, count):
            if count > 1 and outlook.allowance.left <= 0:
                break
            if not any(set(each) <= set(failing) for each in fatal) and overturns(failing):
                fatal.append(failing)
        else:
            complete = complete if outlook.gave_up else count
    if not fatal and complete < len(names):
        leads = {name: found.lead for name in names if (found := standing([name]))}
        worst_first = sorted(leads, key=lambda name: leads[name])
        fatal = _gathered(worst_first, partial(overturns, insist=True))
    failures = []
    for failing in fatal:
        found = standing(failing)
        assert found
        chance = outlook.chance(dict.fromkeys(failing, False))
        failures.append(Failure(list(failing), chance, found.verdict, found.margin, found.error))
    failures.sort(key=lambda each: (len(each.assumptions), -each.chance))
    return failures, complete


def _gathered(
    worst_first: Sequence[str], overturns: Callable[[Sequence[str]], bool]
) -> list[tuple[str, ...]]:
    """One set too large to find by trying all: the most damaging failures, as few as will do."""
    sizes = [
        min(2**power, len(worst_first)) for power in range(1, len(worst_first).bit_length() + 1)
    ]
    enough = next((size for size in sizes if overturns(worst_first[:size])), None)
    if enough is None:
        return []
    fewest = bisect_left(range(enough), True, 1, key=lambda size: overturns(worst_first[:size]))
    return [tuple(sorted(worst_first[:fewest]))]
