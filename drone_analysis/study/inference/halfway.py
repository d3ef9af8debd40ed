"""Where success falls through one half, as a task gets harder."""

import math

import numpy as np
from numpy.typing import ArrayLike

from drone_analysis.study.inference.statistics import UNKNOWN, Estimate
from drone_core.geometry import Array

_SLOPES = np.geomspace(0.02, 50, 40)  # in log odds a level: from nearly flat to a cliff
_CUT = 5.41  # chi-squared's 98 %: at its 95 %, curves that are not logistic were covered in 87 %
_STEPS = 401  # across the range
_OUTSIDE = np.geomspace(0.01, 100, 30)  # levels past either end


def halfway(places: ArrayLike, successes: ArrayLike, runs: ArrayLike) -> Estimate:
    """`places` rise with difficulty. Past the hardest is inf, and short of the easiest -inf.

    The value is where the falling curve nearest to the rates (isotonic regression) crosses one
    half. The interval is that of a logistic curve's profile likelihood, which holds even where
    every easier run arrives and every harder one fails.
    """
    x, won, flown = (np.asarray(values, float) for values in (places, successes, runs))
    if len(x) < 2:
        return UNKNOWN
    value = _crossing(x, won, flown)
    grid = np.concatenate([x[0] - _OUTSIDE, np.linspace(x[0], x[-1], _STEPS), x[-1] + _OUTSIDE])
    odds = (slope * (grid[:, None] - x) for slope in _SLOPES)
    likelihood = np.max([each @ won - np.logaddexp(0, each) @ flown for each in odds], axis=0)
    likely = grid[2 * (likelihood.max() - likelihood) <= _CUT]
    low, high = (
        -math.inf if end < x[0] else math.inf if end > x[-1] else float(end)
        for end in (likely.min(), likely.max())
    )
    # An interval that lies wholly outside says no more than that it does.
    return Estimate(value, min(low, value, float(x[-1])), max(high, value, float(x[0])))


def _crossing(x: Array, won: Array, flown: Array) -> float:
    from scipy.optimize import isotonic_regression  # slow to load

    rates = isotonic_regression(won / flown, weights=flown, increasing=False).x.round(9)
    if rates[-1] > 0.5 or rates[0] < 0.5:
        return math.inf if rates[-1] > 0.5 else -math.inf
    if (rates == 0.5).any():
        return float(x[rates == 0.5].mean())
    last = np.flatnonzero(rates > 0.5)[-1]
    return float(np.interp(0.5, rates[[last + 1, last]], x[[last + 1, last]]))
