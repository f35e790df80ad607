"""Uncertainty from a block bootstrap over dates, and Holm's correction.

Tickers move together, so whole dates are resampled; outcomes overlap, so dates are drawn in blocks.
A statistic is an array of draws: its value on the data first, then its value on each resample.
"""

import math
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from tweetstock_dagster.settings.evaluation import EvaluationSettings

HORIZONS_PER_BLOCK = 3
MIN_BLOCKS = 5
POWER = 0.8


def sessions_needed(horizon: int, settings: EvaluationSettings) -> int:
    return max(settings.min_sessions, MIN_BLOCKS * HORIZONS_PER_BLOCK * horizon)


class DateBootstrap:
    """Resamples the dates of some rows. Statistics of the same rows share resamples, so they pair.

    Intervals and p-values take the resamples' spread to Student's t, with a degree of freedom for
    each block. Counting resamples instead could not resolve the small p-values that Holm's
    correction asks for, and is too sure of itself when blocks are few.
    """

    def __init__(self, sessions: pl.Series, horizon: int, settings: EvaluationSettings) -> None:
        dates, self._date_of_row = np.unique(sessions.to_numpy(), return_inverse=True)
        self.dates = len(dates)
        self.block = max(math.ceil(self.dates ** (1 / 3)), HORIZONS_PER_BLOCK * horizon)
        self.freedom = self.dates / self.block - 1
        self._settings = settings

    def total(self, values: ArrayLike) -> np.ndarray:
        """The draws of the sum of one value per row."""
        weights = _weights(self.dates, self.block, self._settings.draws, self._settings.seed)
        return weights @ self._by_date(values)

    def plain_total(self, values: np.ndarray) -> np.ndarray:
        """Like `total` with no resampling, for a sum that is itself the statistic.

        A resample adds independent blocks, so one draw for each block, scaled, has its variance.
        """
        by_date = self._by_date(values - values.mean())
        wrapped = np.resize(by_date, self.dates + self.block - 1)
        blocks = np.convolve(wrapped, np.ones(self.block), "valid")
        return values.sum() + np.append(0, blocks * math.sqrt(self.dates / self.block))

    def _by_date(self, values: ArrayLike) -> np.ndarray:
        return np.bincount(self._date_of_row, np.asarray(values, float), self.dates)

    def error(self, draws: np.ndarray) -> float:
        """The standard error; NaN when there are under two blocks."""
        resampled = draws[1:][np.isfinite(draws[1:])]
        if self.freedom < 1 or len(resampled) < 2:
            return math.nan
        return float(resampled.std() * math.sqrt(1 + 1 / self.freedom))

    def estimate(self, name: str, draws: np.ndarray, low: float = 0) -> dict[str, float]:
        """The columns for a statistic that lies between `low` and 1, with its 95% interval."""
        margin = stdtrit(self.freedom, 0.975) * self.error(draws)
        values = np.clip(draws[0] + np.array([0, -margin, margin]), low, 1)
        return dict(zip((name, f"{name}_low", f"{name}_high"), values.tolist(), strict=True))

    def p_value(self, draws: np.ndarray) -> float:
        """One-sided, for a statistic above 0."""
        # The floor keeps rounding in a statistic that never varies from looking like an effect.
        return float(stdtr(self.freedom, -draws[0] / max(self.error(draws), 1e-9)))

    def detectable(self, draws: np.ndarray, alpha: float) -> float:
        """The smallest true value that a test at level `alpha` finds with the usual power."""
        return float(stdtrit(self.freedom, [1 - alpha, POWER]).sum() * self.error(draws))


@lru_cache(maxsize=8)
def _weights(dates: int, block: int, draws: int, seed: int) -> np.ndarray:
    """How often each date is drawn, in the data and in each resample. Blocks wrap around."""
    starts = np.random.default_rng(seed).integers(dates, size=(draws, math.ceil(dates / block), 1))
    drawn = ((starts + np.arange(block)) % dates).reshape(draws, -1)[:, :dates]
    cells = drawn + dates * np.arange(draws)[:, None]
    counts = np.bincount(cells.ravel(), minlength=draws * dates).reshape(draws, dates)
    return np.vstack([np.ones(dates), counts])


def holm(p_value: str, hypotheses: int | pl.Expr) -> pl.Expr:
    """Holm's adjustment of a column. Nulls stay null, and count as hypotheses that failed."""
    p = pl.col(p_value)
    ascending = p.sort(nulls_last=True)
    stepped = (ascending * (hypotheses - pl.int_range(pl.len()))).cum_max().clip(upper_bound=1)
    return stepped.gather(p.arg_sort(nulls_last=True).arg_sort())
