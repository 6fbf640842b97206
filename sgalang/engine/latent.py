"""A log weight as a latent Gaussian model, as nested Laplace approximations need it.

The *hyperparameters* are the discrete states, the scales, and whatever the weight is not smooth in.
The other scores are *latent*. The weight's terms read those only through *predictors*, which given
the hyperparameters are linear in them, or nearly so. A few latent scores are common to many terms,
and the rest fall into blocks, as each site's effects do.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.engine.coordinates import Coordinates
from sgalang.engine.sample import column_dots
from sgalang.engine.stacked import StackedTape, indicator
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.linear import linear_form
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of, leaves, rank, reachable

_MOST_SCALES = 12
_SUMS = (ops.ADD, ops.MUL, ops.SELECT, ops.LOOKUP)
_CURVES = (ops.CALL, ops.POW, ops.RECIP, ops.CHECK, ops.SEALED, ops.LOG_DENSITY, ops.LINEAR_ROWS)


class LatentModel:
    """`hyper` and `latent` are rows of a point. Blocks are padded with a row past its end."""

    def __init__(self, space: Coordinates, one_latent: bool = False) -> None:
        """`one_latent` suits a curved ridge: the hyperparameters then run along it."""
        self.space, weight = space, space.log_weight
        count = len(space.states)
        self.size = len(space.inputs)
        rows = {u: count + at for at, u in enumerate(space.scalars)}
        free = weight.sources & ~_hyperparameters(weight, space)
        free = bits_of(leaves(free)[:1]) if one_latent else free
        self.hyper = np.array(
            [*range(count), *(rows[u] for u in rows if not u.sources & free)], int
        )
        form = linear_form(weight, free)
        rest = build.add(form.pop(build.ONE, build.ZERO), space.log_chance)
        signed = [_signed(term, form[term]) for term in sorted(form, key=rank)]
        terms, factors = [term for term, _ in signed], [factor for _, factor in signed]
        self._terms = StackedTape([*(build.mul(*pair) for pair in signed), rest], space.inputs)
        self._factors = StackedTape([*factors, rest], space.inputs)
        reads = [[rows[u] for u in leaves(term.sources & free)] for term in terms]
        self.common, self.blocks, self.block_of_term = _partition(reads, self.size)
        self.latent = np.r_[self.common, self.blocks.ravel()]
        self.by_block = indicator(self.block_of_term, self.blocks.shape[1])

        cut = _predictors(terms, free)
        predictors = sorted(cut, key=rank)
        place = {vertex: at for at, vertex in enumerate(predictors)}
        below = (reachable([term], lambda vertex: vertex not in cut) for term in terms)
        self.reads = [sorted(place[v] for v in each if v in cut) for each in below]  # by term
        continuous = bits_of(space.scalars)
        self.is_smooth = np.array(
            [bool(v.sources & continuous) and not v.whole for v in predictors], bool
        )
        links = [
            _link(v) if smooth else (v, None)
            for v, smooth in zip(predictors, self.is_smooth, strict=True)
        ]
        self._inverses = [
            (np.flatnonzero([own is inverse for _, own in links]), inverse)
            for inverse in (np.exp, _expit)
        ]
        self._upper = StackedTape([linked for linked, _ in links], space.inputs)
        self._lower = StackedTape(terms, predictors)
        stepping = bits_of(
            v for v, smooth in zip(predictors, self.is_smooth, strict=True) if not smooth
        )
        self.switches = [
            at for at, draw in enumerate(space.states) if draw.args[0].sources & stepping
        ]
        self.cost, self.predictor_cost = self._terms.cost, self._upper.cost

    def points(self, hyper: Array, latent: Array) -> Array:
        points = np.empty((self.size + 1, hyper.shape[1]))
        points[self.hyper], points[self.latent] = hyper, latent
        return points[:-1]

    def terms(self, hyper: Array, latent: Array) -> Array:
        """A row for each term of the log weight; and last, for what reads no latent score."""
        return self._terms(self._inputs(hyper, latent))

    def log_posterior(self, hyper: Array, latent: Array, terms: Array | None = None) -> Array:
        terms = self.terms(hyper, latent) if terms is None else terms
        scores = np.square(hyper[len(self.space.states) :]).sum(0) + column_dots(latent, latent)
        return np.asarray(
            np.nan_to_num(terms.sum(0) - scores / 2, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        )

    def factors(self, hyper: Array) -> Array:
        """What multiplies each term; and last, what reads no latent score."""
        return self._factors(self._inputs(hyper, np.zeros((len(self.latent), 1))))

    def predictors(self, hyper: Array, latent: Array) -> Array:
        return self._upper(self._inputs(hyper, latent))

    def _inputs(self, hyper: Array, latent: Array) -> Array:
        return self.space.given(self.points(hyper, latent), overwrite=True)

    def terms_at(self, predictors: Array) -> Array:
        """Without their factors."""
        values = predictors.copy()
        for rows, inverse in self._inverses:
            values[rows] = inverse(values[rows])
        return self._lower(values)


def _hyperparameters(weight: Vertex, space: Coordinates) -> int:
    found = bits_of(space.states)
    for vertex in space.order:
        if vertex.whole and vertex.args:
            found |= vertex.sources
        elif vertex.op is ops.DRAW:
            found |= bits_of(vertex.args[1:])
    parts = linear_form(weight, weight.sources)
    readers = Counter(u for part in parts for u in leaves(part.sources & ~found))

    def locality(factor: Vertex) -> tuple[int, int, bool]:
        own = leaves(factor.sources & ~found)
        return min(readers[u] for u in own), -len(own), factor.low >= 0

    scales = 0
    for vertex in (each for each in space.order if each.op is ops.MUL):
        moving = [arg for arg in vertex.args if arg.sources & ~found]
        if len(moving) > 1 and not all(arg.low > 0 for arg in moving):
            scales |= bits_of(sorted(moving, key=locality)[1:]) & ~found
    shared = sorted(leaves(scales), key=lambda u: -readers[u])
    if len(shared) > _MOST_SCALES:
        shared = [u for u in shared if readers[u] > 2 * readers[shared[_MOST_SCALES]]]
    return found | bits_of(shared)


def _signed(term: Vertex, factor: Vertex) -> tuple[Vertex, Vertex]:
    """So that the factor is not negative, and the term's own curvature has the sign that counts."""
    if factor.constant:
        return build.mul(factor, term), build.ONE
    return (build.scale(-1, term), build.scale(-1, factor)) if factor.high <= 0 else (term, factor)


def _predictors(terms: Sequence[Vertex], free: int) -> set[Vertex]:
    """Below each term's sums come its curves, such as a log density and a link; and then these."""
    cut, seen, pending = set(), set(), [(term, False) for term in terms]
    while pending:
        vertex, curved = step = pending.pop()
        if step in seen or vertex.constant:
            continue
        seen.add(step)
        plain = vertex.op is ops.ADD and len(vertex.args) == 1
        squashed = vertex.op is ops.POW and not vertex.args[1].constant
        if (
            vertex.sources & free
            and not squashed
            and (plain or vertex.op in _CURVES or (vertex.op in _SUMS and not curved))
        ):
            pending += ((arg, curved or vertex.op in _CURVES) for arg in vertex.args)
        else:
            cut.add(vertex)
    return cut


def _expit(values: Array) -> Any:
    return 1 / (1 + np.exp(-values))


def _link(predictor: Vertex) -> tuple[Vertex, Any]:
    """The predictor on a scale without ends, and the way back."""
    if predictor.low <= 0 or not predictor.args:
        return predictor, None
    if predictor.high < 1:
        return build.call("logit", predictor), _expit
    return build.call("log", predictor), np.exp


def _partition(reads: Sequence[Sequence[int]], size: int) -> tuple[Any, Any, Any]:
    """The common rows; the others, with a column for each block; and each term's block, or -1.

    The rows that most terms read are made common, until the Cholesky factor costs least.
    """
    terms = np.repeat(np.arange(len(reads)), [len(each) for each in reads])
    rows = np.array([row for each in reads for row in each], dtype=int)
    degrees, least = np.bincount(rows, minlength=size), math.inf
    for most in np.unique(np.r_[0, degrees]):
        common, own = np.count_nonzero(degrees > most), degrees[rows] <= most
        groups = _connected(rows[own], size + terms[own], size + len(reads))
        sizes = np.bincount(groups[np.unique(rows[own])], minlength=1)
        width, count = int(sizes.max()), np.count_nonzero(sizes)
        cost = (common + width) ** 2 * (len(reads) + common / 10 + count * width)
        if cost < least:
            least, best, limit = cost, groups, most
    local = np.flatnonzero((degrees > 0) & (degrees <= limit))
    kinds, block = np.unique(best[local], return_inverse=True)
    blocks = np.full((np.bincount(block, minlength=1).max(), len(kinds)), size)
    order = np.argsort(block, kind="stable")
    blocks[np.arange(len(order)) - np.searchsorted(block[order], block[order]), block[order]] = (
        local[order]
    )
    numbers = np.full(size + len(reads), -1)
    numbers[kinds] = np.arange(len(kinds))
    return np.flatnonzero(degrees > limit), blocks, numbers[best[size:]]


def _connected(ones: Any, others: Any, size: int) -> Any:
    """The least member of each one's component, by hooking and pointer jumping.

    SciPy's own would load all its linear algebra, which takes longer than most fits.
    """
    least = np.arange(size)
    while (least[ones] != least[others]).any():
        ends = np.sort([least[ones], least[others]], axis=0)
        np.minimum.at(least, ends[1], ends[0])
        while (least != least[least]).any():
            least = least[least]
    return least
