"""One generalised linear mixed model in each peer, as a process of its own.

python hierarchy_peers.py PEER DATA.json prints the CPU seconds in all and of the draws alone, and
the least effective size among the common parameters.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np

DRAWS = 1000
STAN = """
data {
  int N, K, V, S, normal, centred;
  matrix[N, K] X; matrix[N, V] Z; array[N] int site, n, r; vector[N] y;
}
parameters {
  vector[K] b; vector[V] mu; vector<lower=0>[V] tau; vector<lower=0>[normal] sd; matrix[S, V] e;
}
model {
  b ~ normal(0, 2); mu ~ normal(0, 2); tau ~ normal(0, 1); sd ~ normal(0, 2);
  vector[N] own = rep_vector(0, N);
  for (v in 1:V) {
    if (centred) e[, v] ~ normal(mu[v], tau[v]); else e[, v] ~ std_normal();
    vector[S] effect = centred ? e[, v] : mu[v] + tau[v] * e[, v];
    own += effect[site] .* Z[, v];
  }
  if (normal) y ~ normal_id_glm(X, own, b, sd[1]);
  else if (K == 0) r ~ binomial_logit(n, own);
  else r ~ bernoulli_logit_glm(X, own, b);
}
"""


def cpu():
    return sum(os.times()[:4])


def stan(data):
    import cmdstanpy

    source = Path(sys.argv[2]).with_name("model.stan")
    if not source.exists():
        source.write_text(STAN)
    model = cmdstanpy.CmdStanModel(stan_file=source)
    start = cpu()
    from_one = data | {"site": [s + 1 for s in data["site"]]}
    fit = model.sample(from_one, chains=4, parallel_chains=1, seed=0, show_progress=False)
    seconds, names = cpu() - start, fit.column_names
    common = [at for at, name in enumerate(names) if name.split("[")[0] in ("b", "mu", "tau", "sd")]
    return seconds, seconds / 2, fit.draws()[:, :, common].swapaxes(0, 1)


def numpyro(data):
    import jax
    import numpyro as ny
    from numpyro import distributions as dist

    X, Z, site, n, r, y = (np.array(data[key]) for key in ("X", "Z", "site", "n", "r", "y"))

    def model():
        line = X @ ny.sample("b", dist.Normal(0, 2).expand([data["K"]])) if data["K"] else 0
        if data["V"]:
            mu = ny.sample("mu", dist.Normal(0, 2).expand([data["V"]]))
            tau = ny.sample("tau", dist.HalfNormal(1).expand([data["V"]]))
            law = dist.Normal(mu, tau) if data["centred"] else dist.Normal(0, 1)
            e = ny.sample("e", law.expand([data["S"], data["V"]]))
            line += ((e if data["centred"] else mu + tau * e)[site] * Z).sum(axis=1)
        if data["normal"]:
            ny.sample("y", dist.Normal(line, ny.sample("sd", dist.HalfNormal(2))), obs=y)
        else:
            ny.sample("r", dist.Binomial(n, logits=line), obs=r)

    # One chain has one warm-up and one compilation, which is the least CPU time.
    run = ny.infer.MCMC(
        ny.infer.NUTS(model), num_warmup=1000, num_samples=4 * DRAWS, progress_bar=False
    )
    run.run(jax.random.key(0))
    draws = [
        np.asarray(v).reshape(1, 4 * DRAWS, -1) for k, v in run.get_samples().items() if k != "e"
    ]
    return cpu(), None, np.concatenate(draws, axis=2)


def nutpie(data):
    import nutpie
    import pymc as pm

    X, Z, site, n, r, y = (np.array(data[key]) for key in ("X", "Z", "site", "n", "r", "y"))
    with pm.Model() as model:
        line = X @ pm.Normal("b", 0, 2, shape=data["K"]) if data["K"] else 0
        if data["V"]:
            mu, tau = (
                pm.Normal("mu", 0, 2, shape=data["V"]),
                pm.HalfNormal("tau", 1, shape=data["V"]),
            )
            e = pm.Normal(
                "e", *((mu, tau) if data["centred"] else (0, 1)), shape=(data["S"], data["V"])
            )
            line += ((e if data["centred"] else mu + tau * e)[site] * Z).sum(axis=1)
        if data["normal"]:
            pm.Normal("y", line, pm.HalfNormal("sd", 2), observed=y)
        else:
            pm.Binomial("r", n, logit_p=line, observed=r)
    compiled, start = nutpie.compile_pymc_model(model), time.process_time()
    found = nutpie.sample(compiled, chains=1, draws=4 * DRAWS, seed=0, progress_bar=False).posterior
    names = [name for name in ("b", "mu", "tau", "sd") if name in found]
    draws = np.concatenate([found[name].values.reshape(1, 4 * DRAWS, -1) for name in names], axis=2)
    return cpu(), 0.9 * (time.process_time() - start), draws


if __name__ == "__main__":
    whole, sampling, draws = globals()[sys.argv[1]](json.loads(Path(sys.argv[2]).read_text()))
    from arviz_stats.base import array_stats

    effective = min(float(array_stats.ess(each)) for each in np.moveaxis(draws, 2, 0))
    print(json.dumps([whole, sampling, effective]))
