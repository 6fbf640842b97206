"""Regressions and multi-site trials, as whole processes, to 4,000 effective draws.

A peer's draws are scaled to that size where their time is known apart. NumPyro's is not, so it is
never charged for falling short. Stan's compiling is not counted. It needs `CMDSTAN` to be set.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from commands import ENVIRONMENT, python
from scipy.special import expit
from timing import row

PEERS = {"numpyro": ("NumPyro", 10), "nutpie": ("nutpie", 10), "stan": ("compiled Stan", 2)}
MODELS = {  # sites, rows in each, common slopes, varying terms, normal, trials in a row, centred
    "logistic, 20 slopes, 5,000 rows": (1, 5000, 20, 0, 0, 1, 0),
    "logistic, 20 sites of 300, varying slopes": (20, 300, 1, 2, 0, 1, 0),
    "normal, 79 sites of 70, varying slopes": (79, 70, 1, 2, 1, 1, 1),
    "counts at 300 sites": (300, 1, 0, 1, 0, 100, 1),
}


def written(folder, sites, each, slopes, varying, normal, trials, centred):
    """Simulates the rows, and writes them and the model for sgalang and for the peers."""
    rng, site = np.random.default_rng(0), np.repeat(np.arange(sites), each)
    X = rng.normal(size=(len(site), slopes))
    Z = np.column_stack([np.ones(len(site)), rng.integers(2, size=len(site))])[:, :varying]
    line = X @ rng.normal(0, 0.3, slopes) + (rng.normal(0, 0.4, (sites, varying))[site] * Z).sum(1)
    y, r = line + rng.normal(size=len(site)), rng.binomial(trials, expit(line))
    arrays = {"X": X, "Z": Z, "site": site, "n": np.full(len(site), trials), "r": r, "y": y}
    sizes = {"N": len(site), "K": slopes, "V": varying, "S": sites, "normal": normal}
    data = {key: each.tolist() for key, each in arrays.items()} | sizes | {"centred": centred}
    (folder / "data.json").write_text(json.dumps(data))

    causes = [*(f"x{k}" for k in range(slopes)), *["T"] * (varying - 1)]
    table = np.column_stack([site, y if normal else r, X, Z[:, 1:]])
    np.savetxt(
        folder / "d.csv", table, "%.7g", ",", header=",".join(["site", "Y", *causes]), comments=""
    )
    priors = {f"b{k}": "normal(0, 2)" for k in range(slopes)}
    priors |= {"sd": "normal(0, 2) { min: 0 }"} if normal else {}
    for v in range(varying):
        priors |= {f"mu{v}": "normal(0, 2)", f"tau{v}": "normal(0, 1) { min: 0 }"}
    text = [f"param {name} ~ {prior}\nquery q_{name} = {name}" for name, prior in priors.items()]
    text += [f"param e{v} ~ normal(mu{v}, tau{v}) {{ each: population }}" for v in range(varying)]
    total = " + ".join([*(f"b{k} * x{k}" for k in range(slopes)), *["e0", "e1 * T"][:varying]])
    text += ['population s from "d.csv" { site: site }'] * bool(varying)
    if each == 1:
        text.append(f"observe o in each s = row.Y ~ binomial({trials}, logistic({total}))")
    else:
        law = f"normal({total}, sd)" if normal else f"bernoulli(logistic({total}))"
        rows = 'in each s from "d.csv" { site: site }' if varying else 'from "d.csv"'
        text += [f"node {', '.join(causes)}", f"node Y ~ {law}", f"data d {rows}"]
    (folder / "m.sga").write_text("\n".join(text))


def ours(folder):
    """A run stops at an error of a 62nd of the sd or less: about 4,000 effective draws."""
    code, before = "from sgalang.cli.main import as_process; as_process()", sum(os.times()[2:4])
    words = ["run", folder / "m.sga", "--only", "queries", "--json", "--jobs", "1"]
    found = json.loads(
        subprocess.check_output([sys.executable, "-c", code, *words], env=ENVIRONMENT)
    )
    assert found["checks"]["converged"]
    return sum(os.times()[2:4]) - before


def measure():
    script = Path(__file__).with_name("hierarchy_peers.py")
    interpreter = os.environ.get("PEER_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, shape in MODELS.items():
            written(folder, *shape)
            seconds = statistics.median(ours(folder) for _ in range(3))
            for key, (peer, goal) in PEERS.items():
                if key != "stan" or os.environ.get("CMDSTAN"):
                    words = [interpreter, script, key, folder / "data.json"]
                    for _ in range(1 + (key == "nutpie")):  # the first run fills its caches
                        printed = subprocess.check_output(words)
                    whole, drawing, effective = json.loads(printed.splitlines()[-1])
                    theirs = whole + (drawing or 0) * (4000 / effective - 1)
                    yield row(title, peer, seconds, theirs, goal)


def growth():
    """Logistic, with varying slopes and 100 rows at each site."""
    with tempfile.TemporaryDirectory() as name:
        for sites in (20, 200, 2000):
            written(Path(name), sites, 100, 1, 2, 0, 1, 0)
            words = "run", Path(name, "m.sga"), "--only", "queries", "--jobs", 1
            title = f"`run --only queries`, logistic, {sites:,} sites of 100 rows"
            yield title, *python("-m", "sgalang", *words)
