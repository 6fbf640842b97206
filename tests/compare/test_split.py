"""The splitting routine, against an average over every order."""

import itertools
import math

import numpy as np
import pytest

from sgalang.analysis.shapley import split


def parts_of(causes, value, most=256, ends=None):
    def measure(made):
        return None if value(made) is None else [(value(made), 0.0)]

    start, end = ends or (value(frozenset()), value(frozenset(causes)))
    [found] = split(causes, measure, [("mean", (start, 0.0), (end, 0.0))], most)
    assert found.start + sum(part.amount for part in found.parts) == pytest.approx(found.end)
    return {part.name: part for part in found.parts}


def amounts(*arguments, **options):
    return {name: part.amount for name, part in parts_of(*arguments, **options).items()}


def over_all_orders(causes, value):
    found = dict.fromkeys(causes, 0.0)
    for order in itertools.permutations(causes):
        for at, cause in enumerate(order):
            step = value(frozenset(order[: at + 1])) - value(frozenset(order[:at]))
            found[cause] += step / math.factorial(len(causes))
    return found


def product(made):
    return math.prod(0.5 + 0.15 * "abcdefg".index(cause) for cause in sorted(made))


def test_any_function_is_split_as_every_order_would_on_average():
    rng = np.random.default_rng(1)
    subsets = [frozenset(c) for n in range(6) for c in itertools.combinations("abcde", n)]
    value = dict(zip(subsets, rng.normal(size=32), strict=True)).get
    assert amounts("abcde", value) == pytest.approx(over_all_orders("abcde", value))


def test_sampled_orders_are_within_their_errors_whatever_the_order_given():
    found, truth = parts_of("abcdefg", product, most=100), over_all_orders("abcdefg", product)
    assert found == parts_of("gfedcba", product, most=100)
    assert all(0 < abs(p.amount - truth[n]) < min(3 * p.error, 0.03) for n, p in found.items())


def test_forty_causes_that_interact_in_pairs_are_exact():
    causes = [f"c{n}" for n in range(40)]
    found = amounts(causes, lambda made: len(made) + 10 * ({"c1", "c2"} <= made))
    assert found == pytest.approx(dict.fromkeys(causes, 1) | {"c1": 6, "c2": 6})


def test_a_cause_that_moves_nothing_has_no_part():
    assert amounts("ab", lambda made: 2.0 + ("a" in made)) == {"a": 1}


def test_only_causes_that_need_each_other_are_joined():
    def value(made):
        return None if "d" in made and "b" not in made else float(len(made))

    assert amounts("abcde", value) == pytest.approx({"a": 1, "b and d": 2, "c": 1, "e": 1})


def test_where_a_mixture_has_no_figure_only_the_whole_is_given():
    assert amounts("ab", lambda made: math.inf if made == {"a"} else len(made)) == {"a and b": 2}


def test_a_gap_that_the_mixtures_do_not_explain_is_not_shared_out():
    assert amounts("ab", lambda made: float(len(made)), ends=(0, 7)) == {"a and b": 7}
