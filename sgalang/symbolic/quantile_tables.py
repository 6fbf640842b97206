"""Fast inverse CDFs for the families whose own take about a microsecond a value.

With constant parameters the inverse is smooth on a suitable scale, so a table of cubics over the
logit of the level gives it to six digits or more. The normal's CDF has a table too.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgalang.symbolic import special

_REACH = 4.35  # asinh of the logit of the level nearest to 1 that a float holds
_PIECES, _LEAST = 174, 1e-16
_STEP = 2 * _REACH / _PIECES
_WORTH_A_TABLE = 256
_ACCURACY, _CACHED = 1e-6, 2**15
_NORMAL_PIECES, _NORMAL_REACH, _WORTH_NORMAL_TABLE = 4096, 2.4, 1024

# Takes the lower tail, the upper tail and the parameters; gives the quantile on its smooth scale.
Exact = Callable[..., Any]


class Constants(np.ndarray[Any, Any]):
    """A column of parameters that never change, so that each row of levels may have its table."""


def _beta_logit(lower: Any, upper: Any, a: float, b: float) -> Any:
    left = lower < 0.5
    near = special.betaincinv(np.where(left, a, b), np.where(left, b, a), np.minimum(lower, upper))
    return np.where(left, 1, -1) * np.log(near / (1 - near))


def _gamma_log(lower: Any, upper: Any, shape: float) -> Any:
    from_below, from_above = special.gammaincinv(shape, lower), special.gammainccinv(shape, upper)
    return np.log(np.where(lower < 0.5, from_below, from_above))


def _t_asinh(lower: Any, upper: Any, df: float) -> Any:
    return np.arcsinh(np.where(lower < 0.5, 1, -1) * special.stdtrit(df, np.minimum(lower, upper)))


@lru_cache(maxsize=8192)
def _cubics(exact: Exact, *parameters: float) -> NDArray[np.float64] | None:
    """Coefficients by piece, or nothing where the inverse is not smooth enough."""
    logit = np.sinh(np.arange(-2, _PIECES + 3) * _STEP - _REACH)
    y = exact(1 / (1 + np.exp(-logit)), 1 / (1 + np.exp(logit)), *parameters)
    if not np.isfinite(y).all():
        return None
    if np.any(np.abs(np.diff(y, 4)) / 384 > _ACCURACY * np.maximum(np.abs(y[2:-2]), 1)):
        return None
    slope = (y[:-4] - 8 * y[1:-3] + 8 * y[3:-1] - y[4:]) / 12
    rise, start, end = np.diff(y[2:-2]), slope[:-1], slope[1:]
    return np.column_stack([start + end - 2 * rise, 3 * rise - 2 * start - end, start, y[2:-3]])


@lru_cache(maxsize=256)
def _stacked_cubics(exact: Exact, *columns: bytes) -> NDArray[np.float64] | None:
    rows = zip(*(np.frombuffer(each).tolist() for each in columns), strict=True)
    tables = [_cubics(exact, *parameters) for parameters in rows]
    usable = [each for each in tables if each is not None]
    return np.concatenate(usable) if len(usable) == len(tables) else None


def _tabulated(exact: Exact, u: Any, *parameters: Any) -> Any:
    if columns := [each for each in parameters if np.ndim(each)]:
        if not all(isinstance(each, Constants) for each in columns) or not _is_within_reach(u):
            return None
        rows = np.broadcast_arrays(*parameters)
        cubics = _stacked_cubics(exact, *(each.tobytes() for each in rows))
        firsts = _PIECES * np.arange(len(columns[0]))[:, None]
        return None if cubics is None else _by_pieces(cubics, _position(u) + firsts)
    if np.size(u) < _WORTH_A_TABLE:
        return None
    cubics = _cubics(exact, *map(float, parameters))
    if cubics is None or not u.max() < 1:
        return None
    if (far := u <= _LEAST).any():
        value = _tabulated(exact, np.where(far, 0.5, u), *parameters)
        levels, which = np.unique(_floored(u[far]), return_inverse=True)
        value[far] = exact(levels, 1 - levels, *parameters)[which]
        return value
    return _by_pieces(cubics, _position(u))


def _is_within_reach(u: Any) -> bool:
    return bool(u.min() > _LEAST and u.max() < 1)


def _position(u: Any) -> Any:
    logit = np.log(u / (1 - u))
    return (np.log(logit + np.sqrt(logit * logit + 1)) + _REACH) / _STEP


def _by_pieces(cubics: NDArray[np.float64], position: Any) -> Any:
    """Horner's rule. It overwrites `position`, whose whole part picks a row of `cubics`."""
    piece = position.astype(np.intp)
    position -= piece
    own = cubics.take(piece, axis=0, mode="clip")
    value = own[..., 0] * position
    for power in (1, 2):
        value += own[..., power]
        value *= position
    value += own[..., 3]
    return value


@cache
def _normal_cubics(exact: Exact, low: float, high: float) -> NDArray[np.float64]:
    """In even pieces. Those in the tails give NaN."""
    nodes = np.array([0, 0.25, 0.75, 1])  # with its ends, so that the median is exact
    places = (nodes[:, None] + np.arange(_NORMAL_PIECES)) / _NORMAL_PIECES
    values = exact(low + (high - low) * places)
    inverse = np.linalg.inv(np.vander(nodes))[:, :, None]
    cubics = (inverse * (values - values[0])).sum(axis=1)
    cubics[-1] = np.where(np.abs(values[0]) < _NORMAL_REACH, values[0], np.nan)
    cubics[-1, [0, -1]] = np.nan
    return np.ascontiguousarray(cubics.T)


@np.errstate(invalid="ignore", over="ignore")
def _by_normal_table(exact: Exact, low: float, high: float, x: Any) -> Any:
    """To nine decimals or more. SciPy's functions branch on each value, and take thrice as long."""
    if np.size(x) < _WORTH_NORMAL_TABLE:
        return exact(x)
    if x.ndim > 1:  # picking the far values is several times as quick along one axis
        return _by_normal_table(exact, low, high, x.ravel()).reshape(x.shape)
    if x.size > 2 * _CACHED:
        parts = np.split(x, range(_CACHED, x.size, _CACHED))
        return np.concatenate([_by_normal_table(exact, low, high, each) for each in parts])
    position = (x - low if low else x) * (_NORMAL_PIECES / (high - low))
    value = _by_pieces(_normal_cubics(exact, low, high), position)
    far = np.isnan(value).nonzero()
    value[far] = exact(x[far])
    return value


def normal_quantile(u: Any) -> Any:
    return _by_normal_table(special.ndtri, 0, 1, u)


def normal_level(scores: Any) -> Any:
    return _by_normal_table(special.ndtr, -5, 5, scores)


def _floored(u: Any) -> Any:
    """Far below this, SciPy's inverses give NaN or the wrong sign."""
    return np.maximum(u, 1e-40)


def beta_quantile(u: Any, a: Any, b: Any) -> Any:
    logit = _tabulated(_beta_logit, u, a, b)
    return special.betaincinv(a, b, _floored(u)) if logit is None else 1 / (1 + np.exp(-logit))


def gamma_quantile(u: Any, shape: Any) -> Any:
    log = _tabulated(_gamma_log, u, shape)
    return special.gammaincinv(shape, u) if log is None else np.exp(log)


def t_quantile(u: Any, df: Any) -> Any:
    asinh = _tabulated(_t_asinh, u, df)
    return special.stdtrit(df, _floored(u)) if asinh is None else np.sinh(asinh)
