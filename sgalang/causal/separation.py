"""What a diagram implies: independencies, sets to adjust for, and instruments."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from sgalang.causal.diagram import Diagram, Nodes

_MAX_SEARCHES = 2000


def separator(diagram: Diagram, one: str, other: str, allowed: Nodes) -> Nodes | None:
    """A set of allowed nodes that separates the two, with none to spare; None if there is none."""
    found = (diagram.ancestors([one, other]) & allowed) - {one, other}
    found &= diagram.connected({other}, found)
    if not diagram.separated({one}, {other}, found):
        return None
    for node in diagram.ordered(found):
        if diagram.separated({one}, {other}, found - {node}):
            found -= {node}
    return found


def independencies(diagram: Diagram, measured: Nodes) -> Iterator[tuple[str, str, Nodes]]:
    """One for each pair of nodes that some set of measured nodes separates."""
    for one, other in combinations(diagram.ordered(measured), 2):
        if (given := separator(diagram, one, other, measured)) is not None:
            yield one, other, given


def adjustment_sets(diagram: Diagram, cause: str, effect: str, measured: Nodes) -> Iterator[Nodes]:
    """The minimal sets that meet the adjustment criterion, each found by barring part of others."""
    back_doors, allowed = _back_doors(diagram, cause, effect, measured)
    found: set[Nodes] = set()
    barred, tried = [frozenset[str]()], {frozenset[str]()}
    for without in barred:
        adjustment = separator(back_doors, cause, effect, allowed - without)
        if adjustment is not None:
            if adjustment not in found:
                found.add(adjustment)
                yield adjustment
            further = [without | {node} for node in diagram.ordered(adjustment)]
            barred += [each for each in further if each not in tried][: _MAX_SEARCHES - len(barred)]
            tried.update(further)


def instruments(
    diagram: Diagram, cause: str, effect: str, measured: Nodes
) -> Iterator[tuple[str, Nodes]]:
    """Each node that moves with the cause and meets the effect only through it, and given what."""
    if effect not in diagram.descendants([cause]):
        return
    back_doors, _ = _back_doors(diagram, cause, effect, measured)
    allowed = measured - diagram.descendants([cause])
    for node in diagram.ordered(allowed):
        given = separator(back_doors, node, effect, allowed)
        if given is not None and not diagram.separated({node}, {cause}, given):
            yield node, given


def _back_doors(
    diagram: Diagram, cause: str, effect: str, measured: Nodes
) -> tuple[Diagram, Nodes]:
    """The diagram without the first arrow of each causal path, and what may be adjusted for."""
    on_paths = (diagram.descendants([cause]) & diagram.ancestors([effect])) - {cause}
    cut = diagram.without((cause, node) for node in on_paths)
    return cut, measured - diagram.descendants(on_paths)
