"""A real Dask cluster, on loopback."""

import os
import signal

import pytest
from case_files import CASES
from distributed import Client, LocalCluster

import sgalang
from sgalang.plain import as_json

MIXED = """
param t ~ gamma(2, 1) { max: 4 }
param m ~ mixture(normal(0, 1): 0.5, normal(2, 1): 0.5)
param s ~ percentiles(p5=1, p50=2, p95=9)
param k ~ discrete(1: 0.5, 3: 0.5)
node X ~ types()
node Y = sin(t * X + m / s + normal(0, k)) * tanh(normal(1, 1))
observe o = 2 ~ student_t(5, t, 0.01)
query q = E(Y)
"""


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


def test_the_bytes_are_those_of_one_job(cluster):
    model, options = sgalang.loads(MIXED), {"tolerance": 0.002, "only": ["queries"]}
    before = cluster.scheduler.transition_counter
    assert as_json(model.run(scheduler=cluster.scheduler_address, **options)) == as_json(
        model.run(jobs=1, **options)
    )
    assert cluster.scheduler.transition_counter > before


@pytest.mark.parametrize(
    "text",
    [
        "param z ~ normal(0, 1)\nquery q = tanh(z) + 1e7 * (z + tanh(z) > 5.5)",
        "param z ~ normal(0, 1)\nobserve o = 3 ~ binomial(90, logistic(z))\n"
        "query q = z + 1e7 * (z > -1.3)",
        "node X ~ normal(0, 1)\nnode Y ~ normal(0, 1)\nquery q = E(1e7 * (X + tanh(Y) > 5.5))",
    ],
)
def test_rare_worlds_and_units_travel_too(cluster, text, monkeypatch):
    monkeypatch.setattr("sgalang.engine.workers._WORTH_SENDING", 0)
    model, before = sgalang.loads(text), cluster.scheduler.transition_counter
    options = {"tolerance": 0.02, "only": ["queries"]}
    shared = model.run(scheduler=cluster.scheduler_address, **options)
    assert as_json(shared) == as_json(model.run(jobs=1, **options))
    assert cluster.scheduler.transition_counter > before


def test_they_still_are_when_a_worker_is_ended_midway(cluster):
    with Client(cluster, set_as_default=False) as client:
        doomed = [min(client.run(os.getpid).values())]

    def end_a_worker(_task, done, total):
        if doomed and total >= 16 and done == 1:
            os.kill(doomed.pop(), signal.SIGKILL)

    model, options = (
        sgalang.load(CASES / "core/welfare.sga"),
        {"tolerance": 0.001, "only": ["queries"]},
    )
    shared = model.run(scheduler=cluster.scheduler_address, progress=end_a_worker, **options)
    assert not doomed
    assert as_json(shared) == as_json(model.run(jobs=1, **options))


def test_a_domain_error_comes_back_with_its_place(cluster):
    model = sgalang.loads(
        "param a ~ uniform(0, 1)\nnode Y = sin(a + normal(0, 1))\nquery q = sqrt(E(Y) - 0.1)"
    )
    with pytest.raises(sgalang.SgaError, match="<text>:3:"):
        model.run(scheduler=cluster.scheduler_address)


def test_a_scheduler_with_no_workers_is_an_error(monkeypatch):
    monkeypatch.setattr("sgalang.engine.cluster._PATIENCE", 1)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as idle,
        pytest.raises(sgalang.SgaError, match="has no workers"),
    ):
        sgalang.loads(MIXED).run(scheduler=idle.scheduler_address, only=["queries"])
