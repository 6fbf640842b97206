"""The last touches to a formula, which make it a textbook's and ready to estimate."""

from __future__ import annotations

from sgalang.causal.formula import Factor, Product, Sum, Term, Value, names, of, slots, summed
from sgalang.causal.simplify import in_order, merged
from sgalang.model.trees import Apply


def with_joints(product: Product) -> Product:
    """P(A) P(B | A) becomes P(A, B) inside a sum."""

    def change(factor: Factor) -> Product:
        if not isinstance(factor, Sum):
            return of(factor)
        body = with_joints(factor.body)
        valued = {node for f in body.above if isinstance(f, Value) for node in f.free}
        covariates = slots(factor.over - valued)

        def alike(first: Term, second: Term, joint: Term) -> bool:
            outer = first.given - covariates, second.given - covariates
            chained = second.given == first.given | first.outcomes
            return chained or (joint.outcomes <= covariates and outer[0] == outer[1])

        return summed(factor.over, in_order(of(*merged(body.above, alike)) / of(*body.below)))

    return product.mapped(change)


def with_means(product: Product) -> Product:
    """The sum over Y of Y P(Y | X) becomes E(Y | X), which needs no list of Y's values."""

    def change(factor: Factor) -> Product:
        if not isinstance(factor, Sum):
            return of(factor)
        for value in factor.body.above:
            if isinstance(value, Value) and value.free and value.free <= factor.over:
                others = Product(
                    tuple(f for f in factor.body.above if f is not value), factor.body.below
                )
                if (body := _averaged(value, others)) is not None:
                    return with_means(summed(factor.over - value.free, body))
                if isinstance(value.tree, Apply) and value.tree.op == "*":
                    # An outcome times a condition on covariates, which can stay outside the mean.
                    parts = of(*map(Value, value.tree.operands))
                    return with_means(summed(factor.over, parts * others))
        return of(factor)

    return in_order(product.mapped(change))


def _averaged(value: Value, body: Product) -> Product | None:
    """The sum of value times body over the value's nodes, if one term alone reads them."""
    holders = [factor for factor in body.above + body.below if factor.free & value.free]
    if len(holders) != 1 or holders[0] not in body.above:
        return None
    (holder,) = holders
    others = body.mapped(lambda factor: Product() if factor is holder else of(factor))
    if isinstance(holder, Sum) and value.free <= holder.free:
        inner = _averaged(value, holder.body)
        return None if inner is None else in_order(others * summed(holder.over, inner))
    if isinstance(holder, Term) and value.free <= holder.free & names(holder.outcomes):
        rest = holder.outcomes - slots(value.free)
        mean = Term(holder.study, frozenset(), holder.given | rest, value.tree)
        shares = [Term(holder.study, rest, holder.given)] if rest else []
        return in_order(others * of(mean, *shares))
    return None
