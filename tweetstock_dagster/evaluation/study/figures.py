"""What the study says of one signal and one outcome."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tweetstock_dagster.evaluation.study.inference import Estimate
from tweetstock_dagster.evaluation.study.sample import QUANTILES, Sample, Y, standard

# One wild value in a control must not use up its weight.
_CONTROL_LIMIT = 5


def prepare_controls(panel: pl.DataFrame, names: Sequence[str], group: str) -> pl.DataFrame:
    """Each control as it is and as a rank, so that it also catches what is not linear in it."""
    values = pl.col(names).cast(pl.Float64).fill_nan(None)
    scaled = ((values - values.mean()) / values.std()).clip(-_CONTROL_LIMIT, _CONTROL_LIMIT)
    ranks = (values.rank() / (values.count() + 1)).over(group) - 0.5
    controls = panel.select(scaled, ranks.name.suffix("_rank")).fill_nan(0).fill_null(0)
    if "sector" in panel.columns and group == "session":
        return controls.with_columns(panel["sector"])
    return controls


def estimates(sample: Sample, controls: pl.DataFrame, horizon: int) -> dict[str, Estimate]:
    """The rank IC and the effect of a standard deviation, each also after the controls."""
    rows = sample.rows.with_columns(
        x=standard(pl.col("x"), sample.group), y=Y - Y.mean().over(sample.group)
    )
    sample = Sample(rows, sample.group)
    x, y, x_rank, y_rank = sample.left_over(("x", "y", "x_rank", "y_rank"), controls)
    spread = max(x_rank.std() * y_rank.std(), 1e-9)
    return {
        "ic": Estimate.of_mean(sample.rank_ic(), horizon),
        "partial_ic": Estimate.of_mean(sample.mean_by_session(x_rank * y_rank) / spread, horizon),
        "effect": _slope(sample, sample.column("x"), sample.column("y"), horizon),
        "partial_effect": _slope(sample, x, y, horizon),
    }


def _slope(sample: Sample, x: np.ndarray, y: np.ndarray, horizon: int) -> Estimate:
    """Least squares, with the rows of a session counted as one observation."""
    variation = max(float(x @ x), 1e-9)
    slope = x @ y / variation
    pulls = sample.total_by_session(x * (y - slope * x)) * len(sample.sessions) / variation
    return Estimate.of_mean(slope + pulls, horizon)


def quantiles(sample: Sample) -> pl.DataFrame:
    """Each quantile's mean outcome, less its group's, and its turnover, as means over sessions."""
    rows = sample.rows.with_columns(
        Y - Y.mean().over(sample.group), step=pl.col("session").rle_id()
    )
    before = rows.select("ticker", "quantile", pl.col("step") + 1, stayed=True)
    # A quantile's first session, or its first after a pause, has no turnover.
    follows = pl.col("step") - pl.col("step").shift().over("quantile", order_by="step") == 1
    return (
        rows.join(before, on=["ticker", "quantile", "step"], how="left")
        .group_by("quantile", "step")
        .agg(Y.mean(), rows=pl.len(), turnover=pl.col("stayed").is_null().mean())
        .with_columns(turnover=pl.when(follows).then("turnover"))
        .sort("quantile", "step")
        .group_by("quantile", maintain_order=True)
        .agg(pl.sum("rows"), pl.mean("turnover"), mean_outcome=Y.mean())
    )


def outer_turnover(table: pl.DataFrame) -> float | None:
    """The turnover of the lowest and the highest quantile, which a trade would hold."""
    outer = table.filter(pl.col("quantile").is_in([1, QUANTILES]))
    return outer.select(pl.mean("turnover")).item()
