"""Files that mostly parse and seldom make sense: drawn from a grammar, or good ones damaged."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
ORIGINALS = sorted([*(ROOT / "tests/cases").rglob("*.sga"), *(ROOT / "examples").rglob("*.sga")])
AWKWARD = ["0", "1", "-1", "2", "0.5", "1e-300", "1e300", "1e-9", "1e9", "0.999999999", "1.5"]

# A word in angle brackets is a rule, and its first two forms do not lead back to it.
RULES = {
    "n": ["0.5", "1", "0", "2", "0.3", "0.9", "10", "<awkward>"],
    "awkward": AWKWARD,
    "chance": ["0.3", "0.8", "0", "1", "p", "i", "logistic(<w>)", "<w>", "if a then 0.9 else <n>"],
    "node": ["X", "Y", "M", "X", "Y", "Z", "T", "N"],
    "binary": ["X", "Y", "M", "T"],
    "world": ["b", "p", "i", "a", "k", "c", "v", "q", "base.b", "(X -> Y)", "(form == one)"],
    "any": ["<node>", "<world>", "there", "form", "one", "d", "f", "seen", "visit", "low"],
    "matter": ["a", "(X -> Y)", "v", "form"],
    "parameter": ["p", "v", "i", "k", "b"],
    "range": ["0.2 to 0.6", "1 to 10", "-1 to 1", "<n> to <n>"],
    "op": ["+", "*", "-", "/", "^"],
    "than": [">", "==", "<=", "!="],
    "function": ["exp", "abs", "log", "sqrt", "floor", "logit", "logistic", "sin", "tanh", "f"],
    "w": ["<world>", "<n>", "<world>", "(<w> <op> <w>)", "(<w> <op> <w>)", "<function>(<w>)",
          "(<w> <than> <w>)", "(if <w> > <n> then <w> else <w>)", "max(<w>, <w>)",
          "clip(<w>, <w>, <w>)", "sum(<w> ^ t for t in 0 to 3)", "(not a)"],
    "u": ["<node>", "<w>", "<node>", "(<u> <op> <u>)", "<function>(<u>)", "(<u> <than> <u>)",
          "<node>[<node>=<u>]", "Y[X=<n>, M=M[X=0]]", "(if <event> then <u> else <u>)"],
    "event": ["<binary> == 1", "<node> > <n>", "<u> <than> <u>", "<event> and <event>"],
    "given": ["", "| do(<node>=<n>)", "", "| <event>", "| <node> = <w>", "| do(X=<w>), <event>"],
    "average": ["ate(X, Y)", "E(<node>)", "E(<u> <given>)", "P(<event> <given>)",
                "var(<u> <given>)", "quantile(<u>, <chance> <given>)", "<effect>(<node>, <node>)",
                "nde(<node>, <node>, <node>)", "nie(X, M, Y)", "P(Y[X=1] > Y[X=0] <given>)"],
    "effect": ["ate", "att", "pn", "ps", "pns", "affects"],
    "family": ["normal(<w>, <n>)", "bernoulli(<chance>)", "<two>(<w>, <w>)", "<two>(<n>, <n>)",
               "<two>(<range>)", "<two>(<range> at <n>)", "poisson(<w>)", "exponential(<w>)",
               "binomial(<n>, <chance>)", "<three>(<n>, <n>, <w>)", "<two>(<fit>=<n>, <fit>=<n>)",
               "percentiles(p5=-1, p50=<n>, p95=20)", "discrete(<n>: 0.5, <n>: 0.5)",
               "mixture(<family>: 0.5, <family>: 0.5)"],
    "two": ["normal", "lognormal", "uniform", "beta", "gamma"],
    "three": ["student_t", "triangular", "pert"],
    "fit": ["mean", "sd", "median", "p5", "p95"],
    "support": ["<chance>", "likely", "[0, <n>]", "if a then <chance> else unlikely"],
    "limits": ["", "", "{ min: <n> }", "{ min: <n>; max: <w> }", "{ each: population }",
               "{ cost: <n> }"],
    "in": ["in base", "in there"],
    "rows": ["<binary>=1: <n>", "X=0, Y=0: 2; X=1, Y=1: <n>", "<node>=<n>, <node>=<n>: 3"],
    "design": ["", "", "randomized: <node>", "selected: <node>", "weight: <n>", "measured: X, Y"],
    "report": ["ratio: <n>", "if_true: <chance>; if_false: <chance>",
               "ratio: 3; reliability: <chance>; cost: <n>"],
    "v": ["param v ~ normal(1, 1)", "param v = <w>", "param v ~ <family> <limits>",
          "param v ~ <family> <limits>", "param v in [0, <n>]", "param v ~ <range>",
          "assume v support <support>"],
    "N": ["node N = X + normal(0, 1)", "node N = <u>", "node N = <u> <op> <family>",
          "node N ~ <family> <limits>", "latent N ~ <family>", "node N ~ normal(<u>, <u>)",
          "node N ~ types(<binary>, <node>) { increasing: <binary>; prior: <n> }", "node N",
          "node N ~ table(X) { X=0: <chance>; X=1: <chance>; certainty: <n> }",
          "node N ~ table(X) { levels: low, high; X=0: 0.5, 0.5; X=1: [<chance>, <chance>] }",
          "node N ~ bernoulli(<chance>) { missing: <node> }"],
    "override": ["param b ~ <family>", "<v>", "<N>", "differs <node>", "node X ~ <family>",
                 "edge X -> Y support <support> else X = <w>", "assume a support <support>"],
    "statement": [
        "query @ <in> = <w>", "query @ <in> = <average>", "query @ <in> = <w> > <w>",
        "query @ <in> = <average> <op> <average>", "observe @ <in> = <n> ~ normal(<average>, <n>)",
        "query @ <in> = distribution(<u> <given>)", "query @ <in> = case(<event> <given>)",
        "query @ <in> = case(<event> | seen)", "query @ <in> = <any> <op> <any>",
        "observe @ <in> = <n> ~ <family>", "observe @ <in> = <n> ~ normal(<w>, <n>)",
        "data @ <in> { <rows>; <design> }", "evidence @ on <matter> { <report> }",
        "plan @ <in> ~ <family> { cost: <n> }", "plan @ on <matter> { <report> }",
        "plan @ from seen { measure: <node> }", "plan @ from seen { measure: M; cases: <n> }",
        "plan @ <in> { measure: <node>; <rows> }", "plan @ = visit and visit",
        "plan @ <in> { measure: <node>, <node>; cases: <n>; cost: <n> * cases }",
        "decision @ <in> { option one = <w>; option two = <w> }",
        "decision @ <in> { option one = <w>; option two = q; worst: <chance> }",
        "identify @ <in> = <average>", "identify @ <in> = P(<node> | do(<node>), <node>)",
        "rank @ = q, <parameter> { shrink: true }", "require <w> <than> <w>", "threshold <n>",
        "budget <n>", "correlate b, <parameter> = <n>", "view @ { <override> }",
        "edge <node> -> <node> support <support>", "edge <node> <-> <node> support <support>",
        "edge M -> Y support <support> else M ~ <family> { shared: true }",
        "population @ from there { <override> }",
    ],
    "file": ["""param b ~ normal(1, 0.5); param p ~ beta(2, 3); param i in [0.2, 0.6]; param c = 2
param k ~ discrete(0: 0.5, 1: 0.5); assume a support 0.7; choice form { one: 0.5; two: 0.5 }
def f(x) = x * x
node X ~ bernoulli(p); node M = X or bernoulli(0.3); node T ~ types(X)
node Y ~ bernoulli(0.2 + 0.3 * X + 0.2 * M); node Z = b * X + normal(0, 1)
edge X -> Y support 0.8 else X = 0 { shared: true }
data seen in base { X=1, Y=1: 1 }
plan visit on a { ratio: 3 }
query q in there = ate(X, Y)
<rest>"""],
    "rest": ["<tame_v>\n<tame_N>\n<tame_there>\n<statement>\n<statement>",
             "<v>\nnode N = v * X\n<tame_there>\nquery on_v in base = E(N)\n<statement>",
             "<tame_v>\n<N>\n<tame_there>\nquery on_N in base = ate(X, N)\n<statement>",
             "<tame_v>\n<tame_N>\npopulation there { <override> }\n<statement>"],
    "tame_v": ["param v ~ normal(1, 1)", "param v ~ 1 to 20", "assume v support likely"],
    "tame_N": ["node N = v * X + normal(0, 1)", "node N ~ types(X, M)", "node N ~ poisson(1 + X)"],
    "tame_there": ["population there { }", "population there { param p ~ beta(3, 2) }"],
}  # fmt: skip


def expand(rule, rng, depth=0):
    form = rng.choice(RULES[rule][: 2 if depth > 4 else None])
    return re.sub(r"<(\w+)>", lambda found: expand(found[1], rng, depth + 1), form)


def senseless(rng):
    return re.sub("@", lambda found: f"s{found.start()}", expand("file", rng))


NAME = r'(?<![\w"])[^\W\d]\w*(?![\w"])'
NUMBER = r"(?<![\w.])\d[\d_]*(?:\.\d+)?%?"
ATTRIBUTE = r"\b[a-z_]+: [^;{}\n]+|\w+=\w+(?:, \w+=\w+)*: [^;{}\n]+"
OPERATOR = r"(?<= )(?:<->|->|==|[-+*/^<>~=])(?= )"
STATEMENT = r"(?m)^\w[^{\n]*(?:\{(?:[^{}]|\{[^{}]*\})*\})?"
KEYWORDS = {
    *re.findall(r'"([a-z]+)"', (ROOT / "grammar/sga.lark").read_text(encoding="utf-8")),
}
STRANGERS = [
    "each: population", "keep: true", "shared: true", "independent: true", "min: 0", "max: 0",
    "ranks: fixed", "interactions: false", "prior: 1e-9", "certainty: 1e9", "cost: 0", "weight: 0",
    "worst: 1%", "levels: low, mid, high", "shrink: true", "by: p5", "increasing: true",
    "pool: average", "cases: 1", "randomized: X", "selected: Y", "missing: X", "measure: Y",
    'unit: "$ & {%}"',
]  # fmt: skip


def without_remarks(path):
    """Comments and labels would soak up most of the damage."""
    text = re.sub(r"#.*", "", path.read_text(encoding="utf-8-sig"))
    return re.sub(r'"[^"\n]* [^"\n]*"', '"1"', text)


def damaged(text, rng):
    for _ in range(rng.choice([1, 1, 2, 3])):
        text = rng.choice(DAMAGE)(text, rng)
    return text


def _change(pattern, new):
    def damage(text, rng):
        found = [each for each in re.finditer(pattern, text) if each[0] not in KEYWORDS]
        if not found:
            return text
        old, other = rng.choice(found), rng.choice(found)[0]
        return text[: old.start()] + new(old[0], other, rng) + text[old.end() :]

    return damage


def _borrow(text, rng):
    """Add a statement of another file, in this one's names."""
    statement = rng.choice(re.findall(STATEMENT, without_remarks(rng.choice(ORIGINALS))))
    own = re.findall(r"(?:param|node|query|assume) (\w+)", text) or ["X"]
    kind, _, rest = statement.partition(" ")
    foreign = r"\b[^\W\d]\w*\b(?![(:])"
    renamed = {name: rng.choice(own) for name in re.findall(foreign, rest) if name not in KEYWORDS}
    if kind not in ("edge", "require", "correlate"):
        renamed[rest.split()[0]] = "borrowed"
    return f"{text}\n{kind} " + re.sub(foreign, lambda old: renamed.get(old[0], old[0]), rest)


DAMAGE = [
    _change(NAME + r"(?![(:])", lambda old, other, rng: other),
    _change(NAME + r"(?=\()", lambda old, other, rng: other),
    _change(NUMBER, lambda old, other, rng: other),
    _change(NUMBER, lambda old, other, rng: rng.choice(AWKWARD)),
    _change(NUMBER, lambda old, other, rng: rng.choice(AWKWARD)),
    _change(OPERATOR, lambda old, other, rng: other),
    _change(ATTRIBUTE, lambda old, other, rng: rng.choice(["", other, f"{old}; {other}"])),
    _change(ATTRIBUTE, lambda old, other, rng: f"{old}; {rng.choice(STRANGERS)}"),
    _change(STATEMENT, lambda old, other, rng: rng.choice(["", "", other, f"{old}\n{old}"])),
    _change(r"(?m)^\w[^{\n]*$", lambda old, other, rng: f"{old} {{ {rng.choice(STRANGERS)} }}"),
    _borrow,
]
