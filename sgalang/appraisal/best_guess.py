"""Each answer at the best guess, and how far each input alone would swing it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from sgalang.analysis.explanation import Swing
from sgalang.analysis.marginals import Parameter, means
from sgalang.analysis.queries import Answer
from sgalang.appraisal.at_points import AtPoints, affordable
from sgalang.appraisal.guess_point import guesses, point_at
from sgalang.appraisal.swung_points import ENDS, swung_points
from sgalang.engine import Posterior, WorldFunction, weighted_quantiles
from sgalang.model import Decision, Input
from sgalang.priorities.frontier import frontier
from sgalang.priorities.results import DecisionResult, GuessedDecision, GuessedOption
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.dirichlet import share
from sgalang.symbolic.integrate import Integrator
from sgalang.symbolic.rewrite import transform
from sgalang.symbolic.summaries import reads_summary
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of, leaf, leaf_bits

_OF_SHARES, _FOR_SHARES = 0.05, 1 / 32  # the tolerance of their means, and their part of a budget
_AVERAGED, _VARIED = 4096, 2048  # worlds: for draws with no guess; for an input with many values
_MOST_SWUNG = 200  # inputs


class BestGuess:
    def __init__(
        self, posterior: Posterior, params: Mapping[str, Parameter], values: Sequence[Vertex]
    ) -> None:
        self._posterior, self._params, self._values = posterior, params, list(dict.fromkeys(values))
        self._guesses = guesses(posterior, params)
        self._shares: dict[Vertex, Vertex] = {}  # a mark for each share of types that is read
        resolved = posterior.resolved(transform(self._values, _mean_as_its_value, reads_summary))
        outputs = transform(resolved, self._marked, lambda v: v.sources & leaf_bits(ops.SHARES))
        inputs = posterior.model.inputs.values()
        self._unguessed = [
            e.source for e in inputs if e.is_member and e.source and e.name not in self._guesses
        ]
        if over := bits_of(self._unguessed):
            integrator = Integrator(over)
            outputs = [(not each.sampled and integrator.exact(each)) or each for each in outputs]
        # Units that draw their types need a whole set of shares, which has no guess.
        outputs = [
            build.const(math.nan) if each.sources & leaf_bits(ops.SHARES) else each
            for each in outputs
        ]
        sampled = [v for v, each in zip(resolved, outputs, strict=True) if each.sampled]
        tilt = posterior.unit_tilt(sampled)
        self._function_of = partial(
            WorldFunction, seed=posterior.settings.seed, tilt=tilt, quiet=True
        )
        self._outputs = dict(zip(self._values, outputs, strict=True))
        at = AtPoints(self._function_of(outputs), posterior.settings)
        self._worlds = affordable(_AVERAGED, at.function)
        shares = list(self._shares.values())
        # The slowest of many shares would keep chains running long after the answers had settled.
        brief = posterior.at_tolerance(max(posterior.settings.tolerance, _OF_SHARES))
        brief = brief.briefly(_FOR_SHARES)
        middles = (
            m for m, _ in means(brief if posterior.is_costly(shares) else posterior, shares, False)
        )
        read, named = bits_of(resolved), posterior.model.inputs
        wanted = {
            n: x for n, x in self._guesses.items() if bits_of(self._own_draws(named[n])) & read
        }
        self._point = point_at(posterior, wanted, dict(zip(self._shares, middles, strict=True)))
        failed = any(map(math.isnan, self._guesses.values()))
        found, errors = at.averaged([self._point], self._unguessed, self._worlds)
        found = found[:, 0] + (math.nan if failed else 0)
        self._found = dict(zip(self._values, found.tolist(), strict=True))
        self._errors = dict(zip(self._values, errors[:, 0].tolist(), strict=True))

    def of(self, value: Vertex) -> float | None:
        return None if math.isnan(found := self._found[value]) else float(f"{found:.12g}")

    def error_of(self, value: Vertex) -> float | None:
        return None if self.of(value) is None else self._errors[value]

    def judge_by(self, value: Vertex, answer: Answer) -> None:
        """Give none where the inputs' means make a world that the data rule out.

        An unmeasured mediator fits as well with its values swapped, so its mean shares pass nothing
        on. The guess then lies far outside the answer.
        """
        posterior, guess = self._posterior, self.of(value)
        low, high = answer.quantiles.between(0.99)
        if guess is None or low is None or high is None or answer.kind != "value":
            return
        if low == high or 2 * low - high <= guess <= 2 * high - low:
            return
        known = posterior.bearing_on(posterior.resolved([value]))
        fitted = sum(each.bits for each in known if each.is_continuous)
        stated = (e.value for e in posterior.model.inputs.values() if e.guess is not None)
        if not bits_of(stated) & posterior.reach([value]):
            self._found |= {v: math.nan for v in self._values if posterior.reach([v]) & fitted}

    def decision(self, decision: Decision) -> GuessedDecision | None:
        options = {
            name: GuessedOption(value=found, error=self._errors[value])
            for name, value in decision.options.items()
            if (found := self.of(value)) is not None
        }
        if len(options) < len(decision.options):
            return None
        pairs = {
            n: (self.of(cost) or 0.0, self.of(effect) or 0.0)
            for n, (cost, effect) in decision.parts.items()
        }
        for name, standing in frontier(pairs).items():
            option = options[name]
            (option.cost, option.effect), option.dominated, option.icer = (
                pairs[name],
                standing.dominated,
                standing.icer,
            )
        return GuessedDecision(max(options, key=lambda name: options[name].value), options)

    def tornadoes(self, values: Sequence[Vertex]) -> dict[Vertex, dict[str, Swing]]:
        """For each of these values, the widest swing first."""
        function = self._function_of([self._outputs[value] for value in values])
        at, read = AtPoints(function, self._posterior.settings), bits_of(function.outputs)
        every = (
            e for e in self._posterior.model.inputs.values() if e.uncertain and not e.is_member
        )
        inputs = [each for each in every if bits_of(self._own_draws(each)) & read][:_MOST_SWUNG]
        plain = [each for each in inputs if each.kind in ("assumption", "interval", "random")]
        points = swung_points(self._posterior, plain, self._params, self._guesses, self._point)
        swings: dict[str, list[Swing]] = {}
        if points:
            rows, noise = at.averaged([self._point, *points], self._unguessed, self._worlds)
            # The best guess had other units, and an end that changes nothing must match it.
            is_still = np.isclose(rows, rows[:, :1], rtol=1e-12, atol=0)
            rows = np.where(is_still, [[self._found[value]] for value in values], rows)
            ends, errors = (
                each[:, 1:].reshape(len(values), -1, 2).swapaxes(0, 1) for each in (rows, noise)
            )
            for each, own, error in zip(plain, ends, errors.max(axis=2).tolist(), strict=True):
                swings[each.name] = list(map(_swing, own, error))
        swings |= {each.name: self._varied(at, each) for each in inputs if each.name not in swings}
        found = {}
        for row, value in enumerate(values):
            middle = self.of(value)
            moving = [
                (name, own[row])
                for name, own in swings.items()
                if middle is not None and _width(own[row], middle) > 1e-10 * abs(middle)
            ]
            found[value] = dict(sorted(moving, key=lambda pair: -_width(pair[1], middle or 0)))
        return found

    def _marked(self, _: Vertex, new: Vertex) -> Vertex:
        if new.op is not ops.SHARE:
            return new
        marks = []
        for each in (share(new.data, build.ZERO, option) for option in new.args[1:]):
            marks.append(each if each.constant else leaf(ops.MARK, f"share {each.key}"))
            self._shares |= {} if each.constant else {marks[-1]: each}
        return build.lookup(new.args[0], marks) if marks[1:] else marks[0]

    def _own_draws(self, each: Input) -> list[Vertex]:
        sources = [one.source for one in each.members or [each] if one.source]
        marks = [mark for mark, own in self._shares.items() if own.sources & bits_of(sources)]
        return [*(u for u in sources if u.op is ops.SOURCE), *marks]

    def _varied(self, at: AtPoints, each: Input) -> list[Swing]:
        """The ends of each value's interval with only this input drawn."""
        draws = self._own_draws(each)
        rough = self._posterior.at_tolerance(
            max(self._posterior.settings.tolerance, 0.35 / affordable(_VARIED, at.function) ** 0.5)
        )
        sample = rough.sample(
            [], [self._shares.get(u, u) for u in draws] + [build.source("a tornado")]
        )
        rows = at.varied(self._point, dict(zip(draws, sample.values, strict=False)), sample.size)
        return [_swing(weighted_quantiles(row, sample.weights, ENDS), None) for row in rows]


def add_guesses(
    posterior: Posterior,
    params: Mapping[str, Parameter],
    answers: Mapping[str, Answer],
    decisions: Mapping[str, DecisionResult],
) -> None:
    model = posterior.model
    asked = {
        n: model.queries[n].value
        for n, each in answers.items()
        if not (model.queries[n].ends or each.has_failed)
    }
    decided = [model.decisions[name] for name in decisions]
    values = [
        v
        for d in decided
        for v in (*d.options.values(), *(p for pair in d.parts.values() for p in pair))
    ]
    # A decision's tornado is of its best option's gain over the next.
    leads = {}
    for each in decided:
        found = decisions[each.name]
        if found.best and (gain := found.options[found.best].gain):
            leads[each.name] = build.subtract(each.options[found.best], each.options[gain.over])
    guess = BestGuess(posterior, params, [*asked.values(), *values, *leads.values()])
    for name, value in asked.items():
        guess.judge_by(value, answers[name])
    swung = {
        n: v
        for n, v in asked.items()
        if answers[n].drivers and not answers[n].is_chance and not model.queries[n].declaration.each
    }
    swings = (
        guess.tornadoes([*swung.values(), *leads.values()])
        if posterior.settings.wants("drivers")
        else {}
    )
    for name, value in asked.items():
        answers[name].guess, answers[name].guess_error = guess.of(value), guess.error_of(value)
        answers[name].tornado = swings.get(value) if name in swung else None
    for each in decided:
        found = decisions[each.name]
        found.guess = guess.decision(each)
        if (lead := leads.get(each.name)) and swings:
            found.guessed_gain, found.tornado = guess.of(lead), swings[lead]


def _mean_as_its_value(_: Vertex, new: Vertex) -> Vertex:
    return new.args[0] if new.op is ops.OVER_WORLDS and new.data[0] == "mean" else new


def _swing(ends: Array, error: float | None) -> Swing:
    low, high = (float(f"{end:.12g}") for end in ends)
    return Swing(low, high, error)


def _width(swing: Swing, middle: float) -> float:
    return float(np.nan_to_num(np.ptp([swing.low, swing.high, middle])))
