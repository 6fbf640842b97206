"""Whole processes on the kinds of model where users wait, beside `import scipy.stats`.

Each is timed at its usual size, and at ten times that. All the figures are invented.
"""

from __future__ import annotations

import random
import tempfile
from pathlib import Path

from commands import ROOT, beside_an_import, python
from timing import row


def intervals(count, _):
    names = [f"k{at}" for at in range(count)]
    return [
        *(f"param {name} in [0.1, 0.4]" for name in names),
        "param e ~ 0.5 to 2",
        "observe o = 1.2 ~ normal(e * (1 + k0), 0.05)",
        f"query t = e * ({' + '.join(names)})",
        f"query c = t > {0.22 * count:g}",
        f"decision d {{ option go = t - {0.22 * count:g}; option stop = 0 }}",
    ]


def random_effects(count, folder):
    rng = random.Random(count)
    rows = (f"S{at},{rng.gauss(0.3, 0.2):.4f},{rng.uniform(0.05, 0.2):.4f}" for at in range(count))
    (folder / "sites.csv").write_text("\n".join(["site,seen,se", *rows]))
    return [
        "param typical ~ normal(0, 1)",
        "param spread ~ 0.02 to 0.5",
        "param effect ~ normal(typical, spread) { each: population }",
        'population site from "sites.csv"',
        "observe trial in each site = row.seen ~ normal(effect, row.se)",
        "query value in each site = effect",
        "rank order = value",
    ]


def nonlinear_nodes(count, _):
    rng, lines = random.Random(count), ["node N0 ~ bernoulli(0.5)"]
    for at in range(1, count):
        slope = f"b{at}" if at % 4 == 1 else "0.95"
        lines += [f"param b{at} ~ normal(0.9, 0.05)"] * (at % 4 == 1)
        curve = f"0.05 * tanh(N{rng.randrange(at)})"
        lines.append(f"node N{at} = {slope} * N{at - 1} + {curve} + normal(0, 0.3)")
    decision = "decision d { option go = t - 0.1; option stop = 0 }"
    return [*lines, f"query t = ate(N0, N{count - 1})", decision]


def sites_of_ten_inputs(count, folder):
    rng, names = random.Random(count), [f"x{at}" for at in range(10)]
    header = ["site", *(f"{name}_{end}" for name in names for end in ("low", "high"))]
    rows = [
        [f"S{at}", *(f"{rng.uniform(*e):.4f}" for _ in names for e in ((0.2, 0.4), (0.5, 0.8)))]
        for at in range(count)
    ]
    (folder / "sites.csv").write_text("\n".join(map(",".join, [header, *rows])))
    return [
        "param gain ~ 1 to 4",
        "assume transfers support 0.8",
        'population site from "sites.csv" {',
        *(f"  param {name} ~ beta(row.{name}_low to row.{name}_high)" for name in names),
        "}",
        "query value in each site = transfers * gain * x0 * x1 * (x2 + x3 * x4) / (x5 + x6)"
        " - x7 * x8 * x9",
        "query pays in each site = value > 0",
        "rank order = value",
    ]


def arrows(count, _, outcome="{}", bar=None):
    lines = ["node X ~ bernoulli(0.5)"]
    for at in range(count):
        lines += [f"param b{at} ~ normal(0.1, 0.05)", f"node M{at} = b{at} * X + normal(0, 1)"]
        lines.append(f"edge X -> M{at} support 0.7")
    lines.append("node Y = " + outcome.format(" + ".join(f"M{at}" for at in range(count))))
    return [*lines, *_asked(bar or 0.07 * count - 0.1 * count**0.5)]


def arrows_into_a_curve(count, folder):
    return arrows(count, folder, f"logistic(({{}}) / {count / 10})", 0.13)


def tangle(count, _):
    """Each node reads two of the six before it."""
    rng, names, lines = random.Random(count), ["X"], ["node X ~ bernoulli(0.5)"]
    for name in (f"M{at}" for at in range(count // 2)):
        parents = rng.sample(names[-6:], min(len(names), 2))
        for parent in parents:
            lines.append(f"param {parent}_{name} ~ normal(0.55, 0.1)")
            lines.append(f"edge {parent} -> {name} support 0.9 else {parent} = 0")
        terms = " + ".join(f"{parent}_{name} * {parent}" for parent in parents)
        lines.append(f"node {name} = {terms} + normal(0, 0.1)")
        names.append(name)
    return [*lines, f"node Y = ({' + '.join(names[1:])}) / {count // 2}", *_asked(0.3)]


def observed_chain(count, _):
    """A trial's figure bears on every arrow, and each has a likelihood word."""
    lines = ["node X ~ bernoulli(0.5)", "node N0 = X"]
    for at in range(1, count + 1):
        parents = sorted({0, at - 1})
        terms = " + ".join(f"b{parent}_{at} * N{parent}" for parent in parents)
        lines.append(f"node N{at} ~ bernoulli(logistic(-2.2 + {terms}))")
        lines += [f"param b{parent}_{at} ~ 1.5 to 3.5" for parent in parents]
        lines.append(f"edge N{at - 1} -> N{at} support very_likely else N{at - 1} = 0")
    trial = "observe trial = 0.7 ~ normal(t, 0.05)"
    return [*lines, f"node Y = N{count}", trial, *_asked(0.68)]


def _asked(bar):
    return [
        "query t = ate(X, Y)",
        f"query c = t > {bar:.2f}",
        f"decision d {{ option go = t - {bar:.2f}; option stop = 0 }}",
    ]


KINDS = (  # the command, the model, its usual size, and the multiple to keep within
    ("run", "intervals with an observation", intervals, 40, 10),
    ("run", "sites with random effects and a rank", random_effects, 200, 10),
    ("run", "nonlinear nodes", nonlinear_nodes, 200, 10),
    ("report", "sites of ten inputs each", sites_of_ten_inputs, 20, 8),
    ("report", "uncertain arrows", arrows, 100, 8),
    ("report", "uncertain arrows in a tangle", tangle, 100, 8),
    ("report", "uncertain arrows into a logistic outcome", arrows_into_a_curve, 100, 8),
    ("report", "worded arrows in a chain, with a trial's figure", observed_chain, 10, 8),
)


def measure():
    peer = "`import scipy.stats`"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def words(command, file):
            output = ["-o", folder / "out.html"] * (command == "report")
            return "-m", "sgalang", command, file, "--jobs", 1, *output

        for command, title, model, size, most in KINDS:
            (folder / "m.sga").write_text("\n".join(model(size, folder)))
            ours, theirs = beside_an_import(*words(command, folder / "m.sga"))
            yield row(f"`{command}`, {size} {title}", peer, ours, theirs, 1 / most)
            (folder / "m.sga").write_text("\n".join(model(10 * size, folder)))
            larger = python(*words(command, folder / "m.sga"))[0]
            yield row(f"the same with {10 * size:,}", f"ours with {size}", larger, ours, 1 / 12)
        files = (each for each in (ROOT / "examples").rglob("*.sga") if each.stem != "strategies")
        for file in sorted(files, key=lambda each: python(*words("report", each)))[-2:]:
            ours, theirs = beside_an_import(*words("report", file))
            yield row(f"`report`, `{file.name}`", peer, ours, theirs, 1 / 6)
