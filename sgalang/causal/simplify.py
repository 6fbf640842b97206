"""Shortens formulas by the rules of probability and the independencies of each study."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import permutations

from sgalang.causal.diagram import Nodes
from sgalang.causal.formula import Factor, Product, Slots, Sum, Term, Value, names, of, summed
from sgalang.causal.situation import Study


def simplified(product: Product) -> Product:
    def inner(factor: Factor) -> Product:
        if isinstance(factor, Term) and factor.mean is None:
            return conditional(factor.study, factor.outcomes, factor.given)
        if isinstance(factor, Sum):
            return _total(factor.over, simplified(factor.body))
        return Product() if factor == Value(1.0) else of(factor)

    return _cancelled(product.mapped(inner))


def conditional(study: Study, outcomes: Slots, given: Slots) -> Product:
    """P(outcomes | given), without the conditions that make no difference."""
    if not outcomes:
        return Product()
    matter = study.diagram.connected(names(outcomes), names(given))
    return of(Term(study, outcomes, frozenset(slot for slot in given if slot.node in matter)))


def merged(
    factors: Iterable[Factor], wanted: Callable[[Term, Term, Term], bool] = lambda *_: True
) -> list[Factor]:
    """The factors, with pairs of terms put together by the chain rule while any can be."""
    rest = list(factors)
    for first, second in permutations((f for f in rest if isinstance(f, Term)), 2):
        joint = _joined(first, second)
        if joint and wanted(first, second, joint):
            rest.remove(first)
            rest.remove(second)
            return merged([*rest, joint], wanted)
    return rest


def _holds_given(term: Term, given: Slots) -> bool:
    """Whether the term is unchanged by taking on all these conditions."""
    everything = term.outcomes | term.given | given
    return (
        len(names(everything)) == len(everything)
        and term.outcomes.isdisjoint(given)
        and term.study.diagram.separated(term.subjects, names(given), names(term.given))
    )


def _joined(first: Term, second: Term) -> Term | None:
    if first.study is not second.study or first.mean is not None or second.mean is not None:
        return None
    given = (first.given | second.given) - first.outcomes
    if _holds_given(second, given | first.outcomes) and _holds_given(first, given):
        return Term(first.study, first.outcomes | second.outcomes, given)
    return None


def _total(over: Nodes, body: Product) -> Product:
    for node in sorted(over):
        shorter = _summed_out(node, body)
        if shorter is not None:
            return _total(over - {node}, _cancelled(shorter))
    inside, outside = _parted(body, over)
    return outside * summed(over, inside)


def _parted(body: Product, nodes: Nodes) -> tuple[Product, Product]:
    """The factors that read any of the nodes, and the others."""
    return (
        body.mapped(lambda factor: of(factor) if factor.free & nodes else Product()),
        body.mapped(lambda factor: Product() if factor.free & nodes else of(factor)),
    )


def _summed_out(node: str, body: Product) -> Product | None:
    inside, outside = _parted(body, frozenset([node]))
    if inside.below:
        return None
    match merged(inside.above):
        case [Term() as joint] if node in names(joint.outcomes):
            others = frozenset(slot for slot in joint.outcomes if slot.node != node)
            return outside * conditional(joint.study, others, joint.given)
        case [Sum() as inner]:
            return outside * _total(inner.over | {node}, inner.body)
    return None


def _cancelled(product: Product) -> Product:
    above, below = list(product.above), []
    for factor in product.below:
        if factor in above:
            above.remove(factor)
        else:
            below.append(factor)
    for index, factor in enumerate(below):
        quotient = _divided(above, factor) if isinstance(factor, Term) else None
        if quotient is not None:
            return _cancelled(quotient / of(*below[:index], *below[index + 1 :]))
    return in_order(Product(tuple(above), tuple(below)))


def _divided(factors: list[Factor], divisor: Term) -> Product | None:
    """The factors over the divisor by Bayes' rule, if that takes the divisor away."""

    def needed(first: Term, second: Term, _: Term) -> bool:
        lacking = (second.given - divisor.given) | divisor.outcomes
        return bool(second.outcomes & divisor.outcomes and first.outcomes & lacking)

    together = merged(factors, needed)
    for index, factor in enumerate(together):
        others = of(*together[:index], *together[index + 1 :])
        if isinstance(factor, Sum) and factor.over.isdisjoint(divisor.free):
            inner = _divided(list(factor.body.above), divisor)
            if inner is not None:
                return others * _total(factor.over, _cancelled(inner / of(*factor.body.below)))
        elif isinstance(factor, Term) and factor.study is divisor.study:
            earlier = divisor.given & factor.outcomes
            given = (factor.given | divisor.given) - earlier
            if (
                factor.outcomes >= divisor.outcomes
                and _holds_given(factor, given)
                and _holds_given(divisor, given)
            ):
                known = divisor.outcomes | earlier
                rest = conditional(factor.study, factor.outcomes - known, given | known)
                return others * rest * conditional(factor.study, earlier, given)
    return None


def in_order(product: Product) -> Product:
    """Effects before their causes and sums last, as textbooks write them."""
    return Product(*(tuple(sorted(side, key=_rank)) for side in (product.above, product.below)))


def _rank(factor: Factor) -> tuple[int, int, list[str]]:
    if isinstance(factor, Term):
        last = max(factor.study.diagram.position[node] for node in factor.subjects)
        return 1, -last, sorted(factor.nodes)
    return 2 * isinstance(factor, Sum), 0, sorted(factor.free)
