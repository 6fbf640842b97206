"""A family with its parameters, as vertices."""

from __future__ import annotations

from sgalang.records import record
from sgalang.symbolic import build, families
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, add, const, divide, draw, mul, subtract
from sgalang.symbolic.compound_families import OPEN_END
from sgalang.symbolic.families import LOG_ROOT_TWO_PI, NORMAL, Family
from sgalang.symbolic.vertex import Vertex


def standard_normal(u: Vertex) -> Vertex:
    if u.op is ops.CALL and u.data == "normal_cdf":
        return u.args[0]
    return draw(NORMAL, u, ZERO, ONE)


def is_standard_normal(vertex: Vertex) -> bool:
    return vertex.op is ops.DRAW and vertex.data is NORMAL and not vertex.args[0].args


@record()
class Distribution:
    family: Family
    parameters: tuple[Vertex, ...]

    def at(self, u: Vertex) -> Vertex:
        """The quantile at `u`, with location and scale outside the draw, where sums see them."""
        family, parameters = self.family, self.parameters
        match family.name, parameters:
            case "normal", (mean, sd):
                return add(mean, mul(sd, standard_normal(u)))
            case "lognormal", _:
                return build.call("exp", Distribution(NORMAL, parameters).at(u))
            case "uniform", (low, high):
                return add(low, mul(subtract(high, low), u))
            case "gamma", (shape, scale):
                return mul(scale, draw(family, u, shape, ONE))
            case "exponential", (mean,):
                return mul(mean, draw(family, u, ONE))
            case "student_t", (df, location, scale):
                return add(location, mul(scale, draw(family, u, df, ZERO, ONE)))
            case "pert", (low, mode, high):
                width = subtract(high, low)
                peak = divide(subtract(mode, low), width)
                shapes = build.weighted([(4, peak)], 1), build.weighted([(-4, peak)], 5)
                return add(low, mul(width, draw(families.BETA, u, *shapes)))
            case "discrete", _:
                index = draw(families.categorical(len(parameters)), u, *parameters)
                return build.lookup(index, [const(value) for value in family.parts])
        return draw(family, u, *parameters)

    def log_density(self, x: Vertex) -> Vertex:
        if self.family is NORMAL:  # spelt out, so that a sum over rows can collect its terms
            mean, sd = self.parameters
            square = build.power(subtract(x, mean), const(2))
            terms = [(-0.5, mul(square, build.power(sd, const(-2)))), (-1, build.call("log", sd))]
            return build.weighted(terms, -LOG_ROOT_TWO_PI)
        return build.log_density(self.family, x, *self.parameters)

    def describe(self) -> str:
        """As it could be written in a file; nothing if a parameter is not a constant."""
        if not all(parameter.constant for parameter in self.parameters):
            return ""
        family, numbers = self.family, [parameter.data for parameter in self.parameters]
        if family.name == "truncated":
            limits = zip(("from", "to"), numbers, strict=False)
            kept = " ".join(f"{word} {end:.4g}" for word, end in limits if abs(end) < OPEN_END)
            inner = Distribution(family.parts[0], self.parameters[2:]).describe()
            return inner and f"{inner}, kept {kept}"
        if family.name not in families.FAMILIES:
            return ""
        return f"{family.name}({', '.join(f'{number:.4g}' for number in numbers)})"
