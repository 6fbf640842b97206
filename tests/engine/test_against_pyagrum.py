import itertools
import random

import pyagrum
import pytest
from running import run


def network(seed, size):
    """A random network of nodes with two or three values, as text and as pyAgrum's."""
    rng, lines, net = random.Random(seed), [], pyagrum.BayesNet()
    sizes, levels = [rng.choice([2, 2, 3]) for _ in range(size)], ("low", "mid", "high")

    def written(node, value):
        return levels[value] if sizes[node] == 3 else value

    for node in range(size):
        net.add(f"N{node}", sizes[node])
        parents = rng.sample(range(max(0, node - 6), node), min(node, rng.randint(1, 3)))
        for parent in parents:
            net.addArc(f"N{parent}", f"N{node}")
        rows = []
        for key in itertools.product(*(range(sizes[parent]) for parent in parents)):
            cuts = [0, *sorted(rng.sample(range(1, 100), sizes[node] - 1)), 100]
            chances = [(b - a) / 100 for a, b in itertools.pairwise(cuts)]
            net.cpt(f"N{node}")[{f"N{p}": v for p, v in zip(parents, key, strict=True)}] = chances
            given = ", ".join(f"N{p}={written(p, v)}" for p, v in zip(parents, key, strict=True))
            rows.append(f"{given}: {chances if sizes[node] == 3 else chances[1]}")
        rng.shuffle(rows)
        named = "levels: low, mid, high; " * (sizes[node] == 3)
        listed = ", ".join(
            f"{written(node, value)}: {chance}" for value, chance in enumerate(chances)
        )
        form = f"table({', '.join(f'N{p}' for p in parents)}) {{ {named}{'; '.join(rows)} }}"
        lines.append(f"node N{node} ~ {form if parents else f'discrete({listed}) {{ {named} }}'}")
    return lines, net, written


@pytest.mark.parametrize(("seed", "size"), [(0, 6), (1, 10), (2, 15), (3, 40), (4, 40)])
def test_seeing_and_doing_match_pyagrum(seed, size):
    lines, net, written = network(seed, size)
    cause, outcome, seen = size - 5, size - 2, size - 1
    event, condition = f"N{outcome} == {written(outcome, 1)}", f"N{seen} == {written(seen, 0)}"
    lines.append(f"query seeing = P({event} | N{cause} == {written(cause, 1)}, {condition})")
    lines.append(f"query doing = P({event} | do(N{cause}={written(cause, 1)}), {condition})")
    found = run("\n".join(lines)).queries
    for name in ("seeing", "doing"):
        if name == "doing":
            for parent in list(net.parents(f"N{cause}")):
                net.eraseArc(parent, net.idFromName(f"N{cause}"))
            net.cpt(f"N{cause}").fillWith(1).normalize()
        truth = pyagrum.getPosterior(
            net, target=f"N{outcome}", evs={f"N{cause}": 1, f"N{seen}": 0}
        )[1]
        assert (found[name].mean, found[name].error, found[name].units) == (
            pytest.approx(truth, rel=1e-6),
            0,
            0,
        )
