"""The panel as matrices of sessions by tickers, on which a group is a row or a column."""

import itertools

import numpy as np
import polars as pl

# The axis along which a group's members lie.
ALONG_TIME, ACROSS = 0, 1


class Grid:
    """The panel has at most one row for a ticker and session, and may have a ticker's `sector`."""

    def __init__(self, panel: pl.DataFrame) -> None:
        sector = pl.col("sector").first() if "sector" in panel.columns else pl.lit("")
        tickers = panel.group_by("ticker").agg(sector=sector).sort("sector", "ticker")
        self.sessions = panel["session"].unique().sort()
        self.shape = (len(self.sessions), len(tickers))
        edges = [0, *tickers["sector"].rle().struct.field("len").cum_sum()]
        self.sectors = [slice(*pair) for pair in itertools.pairwise(edges)]
        row = self.sessions.search_sorted(panel["session"]).cast(pl.Int64)
        column = panel["ticker"].cast(pl.Enum(tickers["ticker"])).to_physical().cast(pl.Int64)
        self._cells = (row * len(tickers) + column).to_numpy()
        self._panel = panel

    def matrix(self, name: str, ahead: int = 0) -> np.ndarray:
        """A column's values, or those of some sessions ahead. NaN where there is none."""
        values = np.full((self.shape[0] + ahead, self.shape[1]), np.nan)
        values.ravel()[self._cells] = self._panel[name].cast(pl.Float64).to_numpy()
        return values[ahead:]


def ranks(values: np.ndarray, kept: np.ndarray, axis: int) -> np.ndarray:
    """The ranks of the kept cells within their groups, from 0. Equal values share their mean."""
    if not values.size:
        return np.zeros(values.shape)
    if axis == ALONG_TIME:
        return ranks(values.T, kept.T, ACROSS).T
    # Sorting is several times slower with NaN than with infinity.
    values = np.where(kept, values, np.inf)
    groups, size = values.shape
    order = (values.argsort() + size * np.arange(groups)[:, None]).ravel()
    ordered = values.ravel()[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    is_new[::size] = True
    starts = np.flatnonzero(is_new)
    ties = np.diff(starts, append=len(order))
    ranked = np.empty(values.shape)
    ranked.ravel()[order] = np.repeat(starts + (ties - 1) / 2, ties)
    ranked -= size * np.arange(groups)[:, None]
    return ranked


def centred(values: np.ndarray, kept: np.ndarray, axis: int) -> np.ndarray:
    """The kept cells less the mean of their group, and 0 elsewhere."""
    values = np.where(kept, values, 0.0)
    values -= values.sum(axis, keepdims=True) / kept.sum(axis, keepdims=True).clip(1)
    values *= kept
    return values


def group_products(first: np.ndarray, second: np.ndarray, axis: int) -> np.ndarray:
    """The sum of the products in each group. `first` may be a stack of matrices."""
    return np.vecdot(first, second) if axis == ACROSS else np.vecdot(first.mT, second.T)


def standard(values: np.ndarray, kept: np.ndarray, axis: int) -> np.ndarray:
    """As `centred`, with a variance of 1 in each group that varies."""
    values = centred(values, kept, axis)
    variance = group_products(values, values, axis) / kept.sum(axis).clip(1)
    values *= np.expand_dims(1 / np.sqrt(np.where(variance > 0, variance, 1)), axis)
    return values
