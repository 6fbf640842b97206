"""Rare losses in many spellings, each with its chance from a closed form."""

import math

from scipy import integrate, stats

TAIL = stats.norm.sf


def assumptions(count, support):
    return "\n".join(f"assume a{at} support {support}" for at in range(count))


def normals(count):
    return "\n".join(f"param z{at} ~ normal(0, 1)" for at in range(count))


def joined(pattern, count, between):
    return between.join(pattern.format(at) for at in range(count))


def nested(count, inner, wrap):
    for at in range(count):
        inner = wrap.format(at=at, inner=inner)
    return inner


def mean_over_normal(function, low=-9, high=9, points=None):
    density = stats.norm.pdf
    found = integrate.quad(
        lambda z: density(z) * function(z), low, high, epsabs=0, points=points, limit=200
    )
    return found[0]


THREE, FOUR, ONE = assumptions(3, 0.01), assumptions(4, 0.01), normals(1)
EVEN, OVER = joined("param u{} ~ uniform(0, 1)", 3, "\n"), "(u0 + u1 + u2 - 2.997)"
STEEP = mean_over_normal(lambda z: stats.logistic.cdf(50 * (z - 4.75)), 3, points=[4.75])
GENTLE = mean_over_normal(lambda z: stats.logistic.cdf(8 * (z - 1.3)))
PEAKS = sum(stats.norm.pdf(math.pi * (1 + 4 * turn) / 6) for turn in range(-4, 5))

# What is declared, an expression that is nearly always about 0, and its mean.
LOSSES = {
    "and": (THREE, "a0 and a1 and a2", 1e-6),
    "min": (THREE, "min(a0, a1, a2)", 1e-6),
    "a count": (THREE, "a0 + a1 + a2 >= 3", 1e-6),
    "a count that is equal": (THREE, "a0 + a1 + a2 == 3", 1e-6),
    "a count over": (THREE, "a0 + a1 + a2 > 2", 1e-6),
    "floor": (THREE, "floor((a0 + a1 + a2) / 3)", 1e-6),
    "max of a count": (THREE, "max(a0 + a1 + a2 - 2, 0)", 1e-6),
    "none holds": (assumptions(3, 0.99), "not (a0 or a1 or a2)", 1e-6),
    "one less max": (assumptions(3, 0.999), "1 - max(a0, a1, a2)", 1e-9),
    "three of four": (FOUR, "a0 + a1 + a2 + a3 >= 3", stats.binom.sf(2, 4, 0.01)),
    "ten of a hundred": (
        assumptions(100, 0.01),
        joined("a{}", 100, " + ") + " >= 10",
        stats.binom.sf(9, 100, 0.01),
    ),
    "two of fifty": (
        assumptions(50, 0.0001),
        joined("a{}", 50, " + ") + " >= 2",
        stats.binom.sf(1, 50, 1e-4),
    ),
    "all of 25": (assumptions(25, 0.5), joined("a{}", 25, " * "), 2**-25),
    "a count of 25": (assumptions(25, 0.5), joined("a{}", 25, " + ") + " >= 25", 2**-25),
    "one value of a weighted sum": (
        assumptions(22, 0.5),
        joined("2^{0} * a{0}", 22, " + ") + " == 1234567",
        2**-22,
    ),
    "a deep tree": (
        assumptions(9, 0.1),
        nested(9, "1", "(if a{at} then {inner} else 1e-13 * v^{at})"),
        1e-9,
    ),
    "gates inside gates": (
        assumptions(7, 0.1),
        nested(7, "1", "a{at} * (1e-12 * v + {inner})"),
        1e-7,
    ),
    "dependent supports": (
        "assume a support 0.01\nassume b support if a then 0.002 else 0\n"
        "assume c support if b then 0.02 else 0.005",
        "a + b + c > 2.5",
        4e-7,
    ),
    "uncertain supports": (
        "param p ~ beta(1, 99); assume a support p\n"
        "assume b support [0, 0.02]; assume c support 0.01",
        "min(a, b, c)",
        1e-6,
    ),
    "a rare rate": ("param p ~ beta(1, 199_999)\nassume a support p", "a", 5e-6),
    "a Poisson count": ("param r ~ gamma(2, 1e-6)\nparam k ~ poisson(r)", "min(k, 1)", 2e-6),
    "a binomial count": ("param k ~ binomial(40, 0.05)", "k >= 13", stats.binom.sf(12, 40, 0.05)),
    "a middle value": ("param k ~ discrete(1: 0.5, 2: 0.0000001, 3: 0.4999999)", "k == 2", 1e-7),
    "part of a mixture": (
        "param x ~ mixture(normal(0, 1): 0.999997, normal(-90, 1): 0.000003)",
        "tanh(x / 50) < -0.5",
        3e-6,
    ),
    "a mixture with no comparison": (
        "param x ~ mixture(normal(0, 1e-8): 0.999999, normal(1, 0.1): 0.000001)",
        "x",
        1e-6,
    ),
    "a tail": (ONE, "z0 > 4.75", TAIL(4.75)),
    "one in a billion": (ONE, "z0 < -6", TAIL(6)),
    "both tails": (ONE, "abs(z0) > 5", 2 * TAIL(5)),
    "unequal tails": (ONE, "z0 > 5 or z0 < -5.3", TAIL(5) + TAIL(5.3)),
    "an overshoot": (ONE, "max(z0 - 5, 0)", stats.norm.pdf(5) - 5 * TAIL(5)),
    "what a cap takes": (ONE, "z0 - min(z0, 5)", stats.norm.pdf(5) - 5 * TAIL(5)),
    "clip": (ONE, "clip(1e9 * (z0 - 5), 0, 1)", TAIL(5)),
    "a steep logistic": (ONE, "logistic(50 * (z0 - 4.75))", STEEP),
    "a logistic that rounds to 0": (ONE, "logistic(5000 * (z0 - 4.75))", TAIL(4.75)),
    "gentle logistics": (normals(7), joined("logistic(8 * (z{} - 1.3))", 7, " * "), GENTLE**7),
    "a bump": (ONE, "exp(-50 * (z0 - 5)^2)", math.exp(-12.5 / 1.01) / 101**0.5),
    "a power that rounds to 0": (EVEN, "(u0 * u1 * u2)^2000", 2001**-3),
    "a sign": (EVEN, f"1 + {OVER} / abs{OVER}", 2 * 0.003**3 / 6),
    "a smoothed sign": (EVEN, f"1 + {OVER} / sqrt({OVER} * {OVER} + 1e-18)", 2 * 0.003**3 / 6),
    "a sign by a logarithm": (EVEN, f"1 + {OVER} / exp(log({OVER}^2) / 2)", 2 * 0.003**3 / 6),
    "a sign by a root": (EVEN, f"1 + {OVER} / sqrt({OVER}^2)", 2 * 0.003**3 / 6),
    "a cover that cancels out": (
        EVEN,
        f"log(3 + {OVER}) - log(3 + min({OVER}, 0))",
        0.003**4 / 24 / 3.0003,
    ),
    "an exponential": (ONE, "exp(4 * z0 - 22)", math.exp(-14)),
    "a rival that seldom wins": (ONE, "max(1e-12 * v, 1e3 * (z0 - 5))", 53.46166e-6),
    "a narrow band": ("param u ~ uniform(0, 1)", "u > 0.3 and u < 0.3000001", 1e-7),
    "a thin slab": (normals(2), "abs(z0 - z1) < 1e-6", 1e-6 / math.pi**0.5),
    "narrow peaks, great and small": (
        normals(2),
        "sin(3 * z0) + sin(3 * z1) > 1.99999",
        math.pi * 2e-5 / 9 * PEAKS**2,
    ),
    "a sum of 20": (normals(20), joined("z{}", 20, " + ") + " > 24", TAIL(24 / 20**0.5)),
    "a sum of 100": (normals(100), joined("z{}", 100, " + ") + " > 55", TAIL(5.5)),
    "a sum either way": (normals(16), f"abs({joined('z{}', 16, ' + ')}) > 20", 2 * TAIL(5)),
    "the worst of 30": (normals(30), f"max({joined('z{}', 30, ', ')}) > 5.5", 30 * TAIL(5.5)),
    "the least of 9": (normals(9), f"min({joined('z{}', 9, ', ')}) > 1.25", TAIL(1.25) ** 9),
    "a sphere": (normals(5), joined("z{}^2", 5, " + ") + " > 40", stats.chi2.sf(40, 5)),
    "separate regions": (
        f"{normals(3)}\n{THREE}",
        "z0 > 5 or z1 + z2 < -7 or a0 + a1 + a2 > 2",
        TAIL(5) + TAIL(7 / 2**0.5) + 1e-6,
    ),
    "six pairs, in one comparison": (
        normals(12),
        f"max({', '.join(f'min(z{at} - {at / 10}, z{at + 1})' for at in range(0, 12, 2))}) > 3",
        TAIL(3) * sum(TAIL(3 + at / 10) for at in range(0, 12, 2)),
    ),
    "three bad years in a row": (
        "index t = 1 to 10\nparam bad[t] ~ bernoulli(0.005)\n"
        "param run[t] = if t == 1 then bad[t] else bad[t] * (run[t - 1] + 1)",
        "max(run[i] for i in t) >= 3",
        0.005**3 * (1 + 7 * 0.995),
    ),
    "assumptions and a sum": (
        f"{normals(30)}\n{THREE}",
        f"a0 and a1 and {joined('z{}', 30, ' + ')} > 20",
        1e-4 * TAIL(20 / 30**0.5),
    ),
    "an exact posterior": (
        "param z ~ normal(0, 2)\nobserve seen = 1 ~ normal(z, 2)",
        "z > 8",
        TAIL(7.5 / 2**0.5),
    ),
    "under a requirement": (
        f"{normals(2)}\nrequire z0^3 < 1",
        "z0 + z1 > 5.5",
        mean_over_normal(lambda z: TAIL(5.5 - z), high=1) / TAIL(-1),
    ),
}


# Two rare steps must be taken, beside noise that is easier to climb and cannot stand in for them.
TWO = f"{assumptions(2, 0.0001)}\n{ONE}"
BESIDE_NOISE = {
    "a sum": (TWO, "a0 + a1 + tanh(z0) / 9 > 1.5", 1e-8),
    "a steep curve": (TWO, "logistic(90 * (a0 + a1 + z0 / 30 - 1.5))", 1e-8),
    "a draw": (
        f"{TWO}\nparam x ~ triangular(a0 + a1 - 0.1, a0 + a1, a0 + a1 + 0.1)",
        "x + tanh(z0) / 1e9 > 1.5",
        1e-8,
    ),
    "a count": (f"{TWO}\nparam k ~ poisson(1000 * (1 + a0 + a1))", "k + tanh(k) > 2500", 1e-8),
}
LOSSES |= {f"rare steps in {name}": each for name, each in BESIDE_NOISE.items()}


def _fitted(likelihood, chance, points=None):
    """With the prior z ~ normal(0, 1)."""
    above = mean_over_normal(lambda z: likelihood(z) * chance(z), points=points)
    return above / mean_over_normal(likelihood, points=points)


def _counts(z):
    return stats.poisson.pmf(30, math.exp(3 + z))


def _lifted(z):
    return stats.norm.pdf(5, 5 * (z > 4.75))


COUNTS = f"{normals(2)}\nobserve seen = 30 ~ poisson(exp(3 + z0))"
LOSSES |= {
    "the tail of a fit": (COUNTS, "z0 > 1.2", _fitted(_counts, lambda z: z > 1.2, [0, 0.5, 1.2])),
    "what a cap takes from a fit": (
        COUNTS,
        "z0 - min(z0, 1.2)",
        _fitted(_counts, lambda z: max(z - 1.2, 0), [0, 0.5, 1.2]),
    ),
    "its other tail": (COUNTS, "z0 < -0.7", _fitted(_counts, lambda z: z < -0.7, [-0.7, 0, 0.5])),
    "a fit and a free draw": (
        COUNTS,
        "5 * z0 + z1 > 8.5",
        _fitted(_counts, lambda z: TAIL(8.5 - 5 * z), [0, 0.5, 1]),
    ),
    "a tail that data lift": (
        f"{ONE}\nobserve seen = 5 ~ normal(5 * (z0 + 1e-9 * z0^3 > 4.75), 1)",
        "z0 > 4.75",
        _fitted(_lifted, lambda z: z > 4.75, [4.75]),
    ),
    "among units": (
        "node x ~ normal(0, 1)\nnode y ~ normal(0, 1)",
        "P(x^2 + y^2 > 36)",
        math.exp(-18),
    ),
    "among units, by world": (
        "param s ~ uniform(25, 30)\nnode x ~ normal(0, 1)\nnode y ~ normal(0, 1)",
        "P(x^2 + y^2 > s)",
        0.4 * (math.exp(-12.5) - math.exp(-15)),
    ),
    "a count among units": (
        joined("node x{} ~ exponential(1)", 4, "\n"),
        f"E(max({joined('(x{}^2 > 25)', 4, ' + ')} - 2, 0))",
        4 * math.exp(-15) - 2 * math.exp(-20),
    ),
    "a gamma's chance among units": (
        f"{ONE}\nnode x ~ gamma(10000, exp(z0) / 10000)",
        "P(x > exp(4.5))",
        TAIL(4.5 / math.hypot(1, 0.01)),
    ),
    "a rare unit that needs a rare world": (
        f"{ONE}\nnode x ~ normal(0, 1)",
        "P(x^3 > 64 and z0 + 1e-6 * sin(x) > 4)",
        TAIL(4) ** 2,
    ),
    "a rare unit that needs two assumptions": (
        f"{THREE}\nnode x ~ normal(0, 1)",
        "P(a0 + a1 + tanh(x) > 2.99)",
        1e-4 * TAIL(math.atanh(0.99)),
    ),
    "a gate of worlds inside an average": (
        f"{normals(3)}\nnode x ~ normal(0, 1)",
        "E(tanh(x^2 * (min(z0, z1, z2) > 2.4)))",
        TAIL(2.4) ** 3 * mean_over_normal(lambda z: math.tanh(z * z)),
    ),
    "a count of assumptions inside a link": (
        f"{THREE}\nnode x ~ normal(0, 1)",
        "E(logistic(x - 180 + 60 * (a0 + a1 + a2)))",
        5e-7,
    ),
    "units that are rare only past a gate": (
        f"{ONE}\nnode x ~ normal(0, 1)",
        "(z0 > 4) * P(x^3 + 1e-6 * sin(x) > z0^3)",
        TAIL(4) ** 2 / 2,
    ),
    "units that two assumptions make rare": (
        f"{THREE}\nnode x ~ normal(0, 1)",
        "a0 * a1 * P(x^3 + 1e-6 * sin(x) > 64 * a0 * a1)",
        1e-4 * TAIL(4),
    ),
    "units that are common only in worlds with no weight": (
        f"{ONE}\nindex t = 0 to 2\n"
        "node x[t] = if t == 0 then normal(0, 1) else 0.6 * x[t - 1] + normal(0, 0.8)",
        "P(x[2]^3 > 27 and z0 + 1e-7 * x[1] > 3.5)",
        TAIL(3) * TAIL(3.5),
    ),
    "rare worlds with rare units": (
        f"{ONE}\nnode x ~ normal(0, 1)\nnode y ~ normal(0, 1)",
        "(z0 > 3.5) * P(x^2 + y^2 > 20)",
        TAIL(3.5) * math.exp(-10),
    ),
}


def model_of(name):
    """The loss adds 1,000 to a cost of about 100, which has no closed form."""
    declared, event, mean = LOSSES[name]
    level = f"100 * {'v' if 'node' not in declared else math.exp(0.005)}"
    cost = f"min({level} + {1e3 / mean} * ({event}), 1e30)"
    return f"param v ~ lognormal(0, 0.1)\n{declared}\nquery q = {cost}"


TRUTH = 100 * math.exp(0.005) + 1e3
