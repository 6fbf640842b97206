"""Random models with continuous noise, and their answers by plain simulation.

The compiler rewrites such models by many exact rules. Here every unit is simply drawn.
"""

import random
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

REPLICATES, WORLDS, UNITS = 8, 32, 2048


@dataclass(frozen=True)
class Term:
    """Text, and its value from a function that looks up names."""

    text: str
    value: object


def number(value):
    return Term(f"({value})", lambda _: value)


def name(word):
    return Term(str(word), lambda read: read(word))


def formed(template, function, *terms):
    text = template.format(*(term.text for term in terms))
    return Term(text, lambda read: function(*(term.value(read) for term in terms)))


def _poisson(u, mean):
    count, chance = 0.0, np.exp(-mean)
    passed = chance
    for step in range(1, 30):
        count, chance = count + (u > passed), chance * mean / step
        passed = passed + chance
    return count


def _tabulated(family):
    scores = np.linspace(-6, 6, 2001)
    values = family.ppf(special.ndtr(scores))
    return lambda u: np.interp(special.ndtri(u), scores, values)


_GAMMA, _T, _BETA = map(_tabulated, (stats.gamma(3), stats.t(9), stats.beta(2, 5)))
_TRIANGULAR = _tabulated(stats.triang(0.25, -1, 4))
# Each takes a location and a positive scale.
FAMILIES = [
    *[("normal({0}, {1})", lambda u, m, s: m + s * special.ndtri(u))] * 4,
    ("uniform({0}, {0} + 3 * {1})", lambda u, m, s: m + 3 * s * u),
    ("student_t(9, {0}, {1})", lambda u, m, s: m + s * _T(u)),
    ("lognormal(tanh({0}), 0.4)", lambda u, m, s: np.exp(np.tanh(m) + 0.4 * special.ndtri(u))),
    ("gamma(3, {1})", lambda u, m, s: s * _GAMMA(u)),
    ("exponential({1})", lambda u, m, s: -s * np.log1p(-u)),
    ("beta(2, 5)", lambda u, m, s: _BETA(u)),
    ("triangular(-1, 0, 3)", lambda u, m, s: _TRIANGULAR(u)),
]
COUNTS = [
    ("bernoulli(logistic({0}))", lambda u, m, s: 1.0 * (u > 1 - special.expit(m))),
    ("poisson(1 + 2 * logistic({0}))", lambda u, m, s: _poisson(u, 1 + 2 * special.expit(m))),
]
CURVES = [
    *[("{}", lambda x: x)] * 5,
    ("exp(0.1 * {})", lambda x: np.exp(0.1 * x)),
    ("tanh({})", np.tanh),
    ("max({}, 0.3)", lambda x: np.maximum(x, 0.3)),
    ("abs({})", np.abs),
    ("0.1 * {}^2", lambda x: 0.1 * x**2),
    ("({} > 0.5)", lambda x: 1.0 * (x > 0.5)),
    ("({} <= 1.1)", lambda x: 1.0 * (x <= 1.1)),
]
PARAMETERS = {
    "m": ("normal(0.5, 0.3)", stats.norm(0.5, 0.3)),
    "b": ("uniform(-1.5, -0.5)", stats.uniform(-1.5, 1)),
    "s": ("lognormal(0.5, 0.15)", stats.lognorm(0.15, scale=np.exp(0.5))),
}


class NoisyModel:
    def __init__(self, seed):
        self._rng = rng = random.Random(seed)
        self._draws = 1
        self.nodes = {"X": Term("bernoulli(0.4)", lambda read: 1.0 * (read(0) > 0.6))}
        self._lines = [f"param {word} ~ {text}" for word, (text, _) in PARAMETERS.items()]
        self._lines.append("node X ~ bernoulli(0.4)")
        for node in "ABC"[: rng.randint(1, 3)]:
            self._add(node)
        self._pilot = self._world(np.random.default_rng(seed), 64, 64)
        self.queries = {f"q{at}": self._query() for at in range(6)}

    def text(self, query):
        return "\n".join([*self._lines, f"query q = {self.queries[query].text}"])

    def answers(self):
        """For each query, its values by replicate and world."""
        rng = np.random.default_rng(0)
        worlds = (self._world(rng, WORLDS, UNITS) for _ in range(REPLICATES))
        with np.errstate(all="ignore"):
            found = [[query.value(read) for query in self.queries.values()] for read in worlds]
        return dict(zip(self.queries, np.swapaxes(found, 0, 1), strict=True))

    def _world(self, rng, worlds, units):
        levels = stats.qmc.Sobol(len(PARAMETERS), seed=rng).random(worlds).T
        given = dict(enumerate(rng.random((self._draws, worlds, units))))
        for (word, (_, family)), u in zip(PARAMETERS.items(), levels, strict=True):
            given[word] = family.ppf(u)[:, None] + np.zeros(units)

        def under(settings):
            known = given | {key: value + 0 * given[0] for key, value in settings.items()}

            def read(key):
                if isinstance(key, dict):
                    return under(settings | key)
                if key not in known:
                    known[key] = self.nodes[key].value(read) + 0 * given[0]
                return known[key]

            return read

        return under({})

    def _slope(self):
        return self._rng.choice([name("m"), name("b"), name("s"), number(0.7), number(-2.5)])

    def _noise(self, families, location):
        template, quantile = self._rng.choice(families)
        scale = self._rng.choice([name("s"), number(0.4), number(3)])
        own, self._draws = self._draws, self._draws + 1
        return formed(template, lambda m, s, u: quantile(u, m, s), location, scale, name(own))

    def _add(self, node):
        rng, parents = self._rng, list(self.nodes)
        mean = rng.choice([name("m"), number(1)])
        for parent in rng.sample(parents, rng.randint(1, min(len(parents), 2))):
            term = formed(*rng.choice(CURVES), name(parent))
            mean = formed("({} + {} * {})", lambda a, b, c: a + b * c, mean, self._slope(), term)
        kind = rng.randrange(6)
        if kind < 2:
            value = self._noise(COUNTS if kind else FAMILIES, mean)
            self._lines.append(f"node {node} ~ {value.text} {{ ranks: fixed }}")
        else:
            noise, slope = self._noise(FAMILIES, number(0)), self._slope()
            value = formed("({} + {} * {})", lambda a, b, c: a + b * c, mean, slope, noise)
            if kind == 2:
                value = formed(*rng.choice(CURVES), value)
            if kind == 3:
                other = self._noise(FAMILIES, name("m"))
                value = formed("if {} == 1 then {} else {}", np.where, name("X"), value, other)
            self._lines.append(f"node {node} = {value.text}")
        self.nodes[node] = value

    def _value(self):
        rng, nodes = self._rng, list(self.nodes)[1:]
        node = rng.choice([*nodes, nodes[-1]])
        arms = [Term(f"{node}[X={x}]", lambda read, x=x: read({"X": x})(node)) for x in (1, 0)]
        nested = Term(
            f"{node}[X=1, A=A[X=0]]", lambda read: read({"X": 1, "A": read({"X": 0})("A")})(node)
        )
        other = name(rng.choice(list(self.nodes)))
        return rng.choice(
            [
                *[name(node)] * 5,
                arms[0],
                nested,
                formed("({} - {})", np.subtract, *arms),
                formed("({} - 2 * {})", lambda a, b: a - 2 * b, name(node), other),
                formed("({} * {})", np.multiply, name(node), other),
            ]
        )

    def _event(self, value=None):
        rng, value = self._rng, value or self._value()
        low, high = np.quantile(value.value(self._pilot), [0.3, 0.75]).round(2)
        low, high = number(round(low - 0.003, 3)), number(round(high + 0.003, 3))
        moving = formed("{} + 0.3 * ({} - 0.5)", lambda c, m: c + 0.3 * (m - 0.5), low, name("m"))
        above, below = (
            formed("{} > {}", np.greater, value, low),
            formed("{} < {}", np.less, value, high),
        )
        return rng.choice(
            [
                above,
                formed("{} >= {}", np.greater_equal, value, moving),
                below,
                formed("not ({} > {})", np.less_equal, value, high),
                formed("({} and {})", np.logical_and, above, below),
                formed("(not ({}) or {} == 1)", lambda x, y: ~x | (y == 1), below, name("X")),
            ]
        )

    def _query(self):
        rng = self._rng
        kind = rng.choice(["E", "E", "P", "P", "P", "var", "quantile"])
        value = self._event() if kind == "P" else self._value()
        treated = formed("{} == 1", lambda x: x == 1, name("X"))
        given = rng.choice([[], [], [self._event()], [self._event()], [treated, self._event()]])
        done = rng.random() < 0.2 and "[" not in "".join(each.text for each in (value, *given))

        def answer(read):
            read = read({"X": 1}) if done else read
            values = value.value(read) * 1.0
            for event in given:
                values = np.where(event.value(read), values, np.nan)
            if np.isfinite(values).sum(axis=1).min() < 100:
                return np.full(len(values), np.nan)
            if kind == "quantile":
                return np.nanquantile(values, 0.83, axis=1)
            return (
                np.nanvar(values, axis=1, ddof=1) if kind == "var" else np.nanmean(values, axis=1)
            )

        conditions = ", ".join([*(event.text for event in given), *["do(X=1)"] * done])
        level = ", 0.83" * (kind == "quantile")
        return Term(f"{kind}({value.text}{level}{' | ' * bool(conditions)}{conditions})", answer)
