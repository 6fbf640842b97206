"""An expression as a sum of terms, with coefficients that some leaves do not move."""

from __future__ import annotations

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, mul
from sgalang.symbolic.vertex import Vertex, bits_of, in_order


def _parts(vertex: Vertex, over: int) -> list[tuple[Vertex, Vertex]] | None:
    """`vertex` as (coefficient, part) pairs; nothing if it is not linear in what `over` moves."""
    if not vertex.sources & over:
        return None
    if vertex.op is ops.ADD:
        return list(zip(map(build.const, vertex.data), (ONE, *vertex.args), strict=True))
    if vertex.op is ops.MUL:
        moving = [arg for arg in vertex.args if arg.sources & over]
        fixed = [arg for arg in vertex.args if not arg.sources & over]
        if fixed and all(arg.finite for arg in fixed):
            return [(mul(*fixed), mul(*moving))]
    if vertex.op is ops.SELECT and not bits_of(vertex.args[1:]) & over and vertex.safe:
        condition, then, otherwise = vertex.args
        return [(build.subtract(then, otherwise), condition), (otherwise, ONE)]
    if vertex.op.chooses and not vertex.args[0].sources & over:
        chooser, *entries = vertex.args
        if all(entry.safe for entry in entries):
            if vertex.op is ops.SELECT:
                return [(chooser, entries[0]), (build.negation(chooser), entries[1])]
            hits = (build.compare("==", chooser, build.const(i)) for i in range(len(entries)))
            return list(zip(hits, entries, strict=True))
    return None


def linear_form(root: Vertex, over: int) -> dict[Vertex, Vertex]:
    """Coefficients by term, with `ONE` for the rest. Terms that cancel are left out."""
    parts: dict[Vertex, list[tuple[Vertex, Vertex]] | None] = {}
    stack = [root]
    while stack:
        vertex = stack.pop()
        if vertex not in parts:
            found = parts[vertex] = _parts(vertex, over)
            stack.extend(part for _, part in found or ())
    if parts[root] is None and root.sources & over:
        return {root: ONE, ONE: ZERO}
    pending: dict[Vertex, list[Vertex]] = {root: [ONE]}
    form: dict[Vertex, Vertex] = {}
    rest = []
    # A product stripped of its fixed factors may be as deep as the product itself.
    for vertex in sorted(parts, key=lambda v: (v.depth, len(v.args), v.key), reverse=True):
        coefficient = build.add(*pending.pop(vertex, [ZERO]))
        if coefficient is ZERO and vertex.finite:
            continue
        found = parts[vertex]
        if found is not None:
            for weight, part in found:
                pending.setdefault(part, []).append(mul(coefficient, weight))
        elif vertex.sources & over:
            form[vertex] = coefficient
        else:
            rest.append(mul(coefficient, vertex))
    return form | {ONE: build.add(ZERO, *rest)}


def from_form(form: dict[Vertex, Vertex]) -> Vertex:
    return build.add(ZERO, *(mul(coefficient, term) for term, coefficient in form.items()))


def factors_of(vertex: Vertex) -> list[Vertex]:
    """What `vertex` is the product of, with inner products opened and repeats kept."""
    found: list[Vertex] = []
    stack = [vertex]
    while stack:
        part = stack.pop()
        if part.op is ops.MUL and len(found) + len(stack) < 10_000:
            stack.extend(part.args)
        elif part.op is ops.ADD and len(part.args) == 1 and not part.data[0]:
            found.append(build.const(part.data[1]))
            stack.append(part.args[0])
        else:
            found.append(part)
    return found


def opened(factor: Vertex) -> list[Vertex] | None:
    """Terms that sum to `factor`, each simpler than it."""
    args = factor.args
    if factor.op is ops.ADD:
        terms = zip(factor.data, (ONE, *args), strict=True)
        return [build.scale(weight, arg) for weight, arg in terms if weight]
    if factor.op is ops.POW and args[1].constant and args[1].data in range(9):
        return [mul(*[args[0]] * int(args[1].data))]
    if factor.op is ops.SELECT and factor.safe:
        return [mul(args[0], args[1]), mul(build.negation(args[0]), args[2])]
    if factor.op is ops.LOOKUP and factor.safe:
        hits = (build.compare("==", args[0], build.const(i)) for i in range(len(args) - 1))
        return list(map(mul, hits, args[1:]))
    return None


def size(*roots: Vertex) -> int:
    return len(in_order(roots))


def unscaled(value: Vertex) -> Vertex:
    """The same for `x`, `2 * x` and `cost - x`, if the cost is certain. A loss stays no claim."""
    return scaling_of(value)[0]


def scaling_of(value: Vertex) -> tuple[Vertex, float, float]:
    """It unscaled, and the offset and the factor that give it back."""
    offset, factor = 0.0, 1.0
    while value.op is ops.ADD and not value.binary and value.data[1]:
        weights = (weight / value.data[1] for weight in value.data[1:])
        plain = build.weighted(zip(weights, value.args, strict=True))
        if plain is value or plain.binary or not plain.finite:
            break
        value, offset, factor = plain, offset + factor * value.data[0], factor * value.data[1]
    return value, offset, factor
