"""What the study says of one signal and one outcome."""

import numpy as np
import polars as pl

from tweetstock_dagster.evaluation import QUANTILES
from tweetstock_dagster.evaluation.study.controls import Controls
from tweetstock_dagster.evaluation.study.grid import centred, standard
from tweetstock_dagster.evaluation.study.inference import Estimate
from tweetstock_dagster.evaluation.study.sample import Sample


def estimates(sample: Sample, controls: Controls, horizon: int) -> dict[str, Estimate]:
    """The rank IC and the effect of a standard deviation, each also after the controls."""
    x = standard(sample.x, sample.kept, sample.axis)
    y = centred(sample.y, sample.kept, sample.axis)
    left = controls.left_over((x, y, sample.x_rank, sample.y_rank), sample.kept)
    x_left, y_left, x_rank, y_rank = left
    spread = max(np.linalg.norm(x_rank) * np.linalg.norm(y_rank) / sample.sizes.sum(), 1e-9)
    partial_ic = sample.products(x_rank, y_rank) / sample.sizes / spread
    return {
        "ic": Estimate.of_mean(sample.rank_ic, horizon),
        "partial_ic": Estimate.of_mean(partial_ic, horizon),
        "effect": _slope(sample, x, y, horizon),
        "partial_effect": _slope(sample, x_left, y_left, horizon),
    }


def _slope(sample: Sample, x: np.ndarray, y: np.ndarray, horizon: int) -> Estimate:
    """Least squares, with the rows of a session counted as one observation."""
    squares, products = sample.products(x, x), sample.products(x, y)
    variation = max(float(squares.sum()), 1e-9)
    slope = products.sum() / variation
    pulls = (products - slope * squares) * len(sample.sessions) / variation
    return Estimate.of_mean(slope + pulls, horizon)


def quantiles(sample: Sample) -> pl.DataFrame:
    """Each quantile's mean outcome, less its group's, and its turnover, as means over sessions."""
    # Equal values share a quantile, and otherwise these are the cuts of pandas' `qcut`.
    place = np.ceil(sample.x_place * QUANTILES / (sample.peers - 1).clip(1))
    quantile = (place.clip(1, QUANTILES).astype(np.int8) * sample.kept)[sample.sessions]
    # The cells outside the sample are in quantile 0.
    steps, slots = len(quantile), QUANTILES + 1
    slot = quantile + slots * np.arange(steps)[:, None]

    def total(slot: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        weights = None if values is None else values.ravel()
        return np.bincount(slot.ravel(), weights, steps * slots).reshape(steps, slots)[:, 1:]

    rows = total(slot)
    outcomes = total(slot, centred(sample.y, sample.kept, sample.axis)[sample.sessions])
    arrivals = total(slot[1:][quantile[1:] != quantile[:-1]])
    # A quantile's first session, or its first after a pause, has no turnover.
    is_held = rows > 0
    follows = is_held[1:] & is_held[:-1]
    table = {
        "quantile": range(1, slots),
        "rows": rows.sum(axis=0),
        "turnover": _mean((arrivals / rows.clip(1))[1:], follows),
        "mean_outcome": _mean(outcomes / rows.clip(1), is_held),
    }
    return pl.DataFrame(table).filter(pl.col("rows") > 0)


def _mean(values: np.ndarray, counts: np.ndarray) -> pl.Series:
    means = pl.Series((values * counts).sum(axis=0)) / pl.Series(counts.sum(axis=0))
    return means.fill_nan(None)


def outer_turnover(table: pl.DataFrame) -> float | None:
    """The turnover of the lowest and the highest quantile, which a trade would hold."""
    outer = table.filter(pl.col("quantile").is_in([1, QUANTILES]))
    return outer.select(pl.mean("turnover")).item()
