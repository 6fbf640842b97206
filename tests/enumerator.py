"""Random small models, each with a slow second reading that lists every world and unit."""

import itertools
import math
import random
from collections import defaultdict

ASSUMPTIONS = ("a", "b")
NODES = ("N0", "N1", "N2", "N3")
SLOPES = {0.5: 0.3, 2.0: 0.7}
FORMS = {"first": 0.6, "second": 0.4}
CUTS = (0, 0.2, 0.5, 0.7, 1)  # every chance of a node is one of these, so four units stand for all


class RandomModel:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.supports = {"a": rng.choice([0.3, 0.8, 0.95]), "b": rng.sample([0.1, 0.5, 0.9, 1], 2)}
        self.equations = {name: self._equation(at) for at, name in enumerate(NODES)}
        self.overrides = {
            name: self._equation(NODES.index(name), self.equations[name]["parents"])
            for name in rng.sample(NODES, rng.randint(0, 1))
        }
        arrows = [
            (p, name) for name, equation in self.equations.items() for p in equation["parents"]
        ]
        self.edges = {
            arrow: self._edge() for arrow in rng.sample(arrows, min(len(arrows), rng.randint(1, 2)))
        }
        self.hurdles = {
            arrow: (*self._edge(), rng.random() < 0.3) for arrow in rng.sample(arrows, 1)
        }
        self.required = rng.random() < 0.4
        self.report = rng.choice([None, (0.8, 0.3, 1), (0.1, 0.6, 0.7)])
        self.observed = rng.choice([None, round(rng.uniform(0, 1), 2)])
        self.threshold = rng.choice([None, None, 0.85])
        self.cause, self.effect, self.seen = (
            rng.choice(NODES[:2]),
            rng.choice(NODES[2:]),
            rng.choice(NODES),
        )

    def _edge(self):
        return self.rng.choice([0.2, 0.6, 0.9]), self.rng.choice([0, 1])

    def _equation(self, at, parents=None):
        rng = self.rng
        parents = rng.sample(NODES[:at], min(at, rng.randint(1, 2))) if parents is None else parents
        kind = rng.choice(["chance", "threshold", "switch"]) if parents else "chance"
        return {
            "parents": parents,
            "kind": kind,
            "chances": [rng.choice(CUTS[1:-1]) for _ in range(3)],
            "gate": rng.choice(ASSUMPTIONS),
        }

    @staticmethod
    def _node_text(name, equation):
        total, chances = " + ".join(equation["parents"]) or "0", equation["chances"]
        chance = (
            f"if {total} == 0 then {chances[0]} else if {total} "
            f"== 1 then {chances[1]} else {chances[2]}"
        )
        body = {
            "chance": f"bernoulli({chance})",
            "threshold": f"slope * ({total}) + bernoulli({chances[0]}) > 1.2",
            "switch": (
                f"(if form == first and {equation['gate']} then {total} > "
                f"0 else {total} == 0) or bernoulli({chances[1]})"
            ),
        }
        return f"node {name} = {body[equation['kind']]}"

    def text(self):
        x, y = self.cause, self.effect
        target = [self._node_text(*each) for each in self.overrides.items()]
        target += [
            f"edge {p} -> {c} support {s} else {p} = {v} "
            f"{{ independent: {str(own).lower()}; shared: true }}"
            for (p, c), (s, v, own) in self.hurdles.items()
        ]
        lines = [
            f"assume a support {self.supports['a']}",
            "assume b support if a then {} else {}".format(*self.supports["b"]),
            "choice form { first: 0.6; second: 0.4 }",
            "param slope ~ discrete(0.5: 0.3, 2: 0.7)",
            *(self._node_text(*each) for each in self.equations.items()),
            *(
                f"edge {p} -> {c} support {s} else {p} = {v} {{ shared: true }}"
                for (p, c), (s, v) in self.edges.items()
            ),
            "population target {\n" + "\n".join(target) + "\n}",
            f"query there in base = ate({x}, {y})",
            f"query here in target = E({y} | do({x}=1)) - E({y} | do({x}=0))",
            f"query helped in target = P({y}[{x}=1] > {y}[{x}=0] | {self.seen} == 1)",
            "query works = here > 0",
            "query gap = slope * (there - here)",
            *["require a or not b"] * self.required,
        ]
        if self.report:
            lines.append(
                "evidence report on b {{ if_true: {}; if_false: {}; reliability: {} }}".format(
                    *self.report
                )
            )
        if self.observed is not None:
            lines.append(f"observe trial = {self.observed} ~ normal(there, 0.3)")
        if self.threshold:
            lines.append(f"threshold {self.threshold}")
        return "\n".join(self.rng.sample(lines, len(lines)))

    def _unit(self, world, noise, in_target, setting):
        values = {}
        for name, u in zip(NODES, noise, strict=True):
            equation = (
                self.overrides.get(name, self.equations[name])
                if in_target
                else self.equations[name]
            )
            total = sum(
                self._read(values[p], (p, name), world, in_target) for p in equation["parents"]
            )
            chances = equation["chances"]
            if equation["kind"] == "chance":
                value = u > 1 - chances[min(total, 2)]
            elif equation["kind"] == "threshold":
                value = world["slope"] * total + (u > 1 - chances[0]) > 1.2
            else:
                switched = world["form"] == "first" and world[equation["gate"]]
                value = (total > 0 if switched else total == 0) or u > 1 - chances[1]
            values[name] = setting.get(name, int(value))
        return values

    def _read(self, value, arrow, world, in_target):
        hurdle = self.hurdles.get(arrow) if in_target else None
        if (
            arrow in self.edges
            and not world["{}->{}".format(*arrow)]
            and not (hurdle and hurdle[2])
        ):
            value = self.edges[arrow][1]
        return hurdle[1] if hurdle and not world["target.{}->{}".format(*arrow)] else value

    def _answers(self, world):
        stretches = [(1 - (low + high) / 2, high - low) for low, high in itertools.pairwise(CUTS)]
        x, y = self.cause, self.effect
        there = here = helped = seen = 0
        for unit in itertools.product(stretches, repeat=len(NODES)):
            noise, weight = [u for u, _ in unit], math.prod(width for _, width in unit)
            effects = [
                self._unit(world, noise, t, {x: 1})[y] - self._unit(world, noise, t, {x: 0})[y]
                for t in (False, True)
            ]
            there, here = there + weight * effects[0], here + weight * effects[1]
            if self._unit(world, noise, True, {})[self.seen]:
                seen, helped = seen + weight, helped + weight * (effects[1] > 0)
        there, here = round(there, 13), round(here, 13)
        return {
            "there": there,
            "here": here,
            "helped": helped / seen if seen else None,
            "works": float(here > 0),
            "gap": world["slope"] * (there - here),
        }

    def worlds(self):
        """(weight, world, answers) for each world left, the supports, and the weight set aside."""
        arrows = {"{}->{}".format(*arrow): edge[0] for arrow, edge in self.edges.items()}
        arrows |= {"target.{}->{}".format(*arrow): edge[0] for arrow, edge in self.hurdles.items()}
        names, found, cache = [*ASSUMPTIONS, *arrows], [], {}
        for slope, form, *truths in itertools.product(SLOPES, FORMS, *[(False, True)] * len(names)):
            world = {"slope": slope, "form": form, **dict(zip(names, truths, strict=True))}
            chances = {"a": self.supports["a"], "b": self.supports["b"][not world["a"]], **arrows}
            weight = (
                SLOPES[slope]
                * FORMS[form]
                * math.prod(chances[n] if world[n] else 1 - chances[n] for n in names)
            )
            weight *= not self.required or world["a"] or not world["b"]
            if self.report:
                if_true, if_false, reliability = self.report
                weight *= (
                    reliability * (if_true if world["b"] else if_false)
                    + (1 - reliability) * (if_true + if_false) / 2
                )
            if weight:
                answers = self._remembered(world, cache)
                if self.observed is not None:
                    weight *= math.exp(-0.5 * ((self.observed - answers["there"]) / 0.3) ** 2)
                found.append((weight, world, answers))
        total = sum(weight for weight, _, _ in found)
        supports = {name: sum(w for w, world, _ in found if world[name]) / total for name in names}
        certain = [
            name for name in names if self.threshold and supports[name] > self.threshold + 1e-12
        ]
        kept = [each for each in found if all(each[1][name] for name in certain)]
        left = sum(weight for weight, _, _ in kept)
        return (
            [(w / left, world, answers) for w, world, answers in kept],
            supports,
            1 - left / total,
        )

    def _remembered(self, world, cache):
        # Equations read `form`, `a` and `b` only through the switches.
        switches = tuple(
            world["form"] == "first" and world[e["gate"]]
            for e in (*self.equations.values(), *self.overrides.values())
            if e["kind"] == "switch"
        )
        key = (
            switches,
            *(value for name, value in world.items() if name not in ("form", *ASSUMPTIONS)),
        )
        if key not in cache:
            cache[key] = self._answers(world)
        return cache[key]


def distribution(worlds, query):
    """Weights by value, with `None` for undefined."""
    weights = defaultdict(float)
    for weight, _, answers in worlds:
        weights[answers[query]] += weight
    return weights
