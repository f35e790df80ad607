"""The rows on which one signal meets one outcome, and the groups within which they are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tweetstock_dagster.lake.columns import ACROSS_TICKERS

MIN_RANKED = 3
QUANTILES = 5
X, Y = pl.col("x"), pl.col("y")


@dataclass(frozen=True)
class Sample:
    """`rows` has `x` and `y`, and their ranks within each `group`, scaled to a variance of 1."""

    rows: pl.DataFrame
    group: str

    @classmethod
    def of(cls, panel: pl.DataFrame, signal: pl.Expr, outcome: pl.Expr) -> "Sample":
        """The panel is in order of session. Groups in which either does not vary are left out."""
        rows = panel.select("ticker", "session", row=pl.row_index(), x=signal, y=outcome)
        rows = rows.filter(X.is_finite(), Y.is_finite())
        tickers = rows.group_by("session").len().select(pl.median("len")).item() or 0
        group = "session" if tickers >= ACROSS_TICKERS else "ticker"
        rows = rows.with_columns(
            x_rank=X.rank().over(group), y_rank=Y.rank().over(group), peers=pl.len().over(group)
        )
        # Equal values share a quantile, and otherwise these are the cuts of pandas' `qcut`.
        place = (pl.col("x_rank") - 1) * QUANTILES / (pl.col("peers") - 1)
        rows = rows.filter(pl.col("peers") >= MIN_RANKED).with_columns(
            standard(pl.col("x_rank", "y_rank"), group),
            quantile=place.ceil().clip(1).cast(pl.Int64),
        )
        return cls(rows.drop_nans(["x_rank", "y_rank"]), group)

    @cached_property
    def sessions(self) -> pl.Series:
        return self.rows["session"].unique(maintain_order=True)

    @cached_property
    def _session_of_row(self) -> np.ndarray:
        return self.rows["session"].rle_id().to_numpy()

    def column(self, name: str) -> np.ndarray:
        return self.rows[name].cast(pl.Float64).to_numpy()

    def total_by_session(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._session_of_row, values, len(self.sessions))

    def mean_by_session(self, values: np.ndarray) -> np.ndarray:
        return self.total_by_session(values) / np.bincount(self._session_of_row)

    def rank_ic(self) -> np.ndarray:
        """Across tickers, each session's Spearman correlation. Along time, its share in theirs."""
        return self.mean_by_session(self.column("x_rank") * self.column("y_rank"))

    def left_over(self, names: Sequence[str], controls: pl.DataFrame) -> list[np.ndarray]:
        """What least squares cannot explain of some columns, by the panel's controls and groups.

        A `sector` among the controls splits each session's group.
        """
        controls = controls[self.rows["row"]]
        groups = self.rows.select(self.group)
        if "sector" in controls.columns:
            groups = groups.with_columns(controls["sector"])
        codes = groups.select(pl.struct(pl.all()).hash().rank("dense") - 1).to_series().to_numpy()
        values = self.rows.select(names).hstack(controls.drop("sector", strict=False))
        matrix = values.cast(pl.Float64).to_numpy(order="fortran", writable=True)
        sizes = np.bincount(codes)
        for column in matrix.T:
            column -= (np.bincount(codes, column) / sizes)[codes]
        asked, given = matrix[:, : len(names)], matrix[:, len(names) :]
        weights = np.linalg.lstsq(given.T @ given, given.T @ asked, rcond=1e-10)[0]
        return list((asked - given @ weights).T)


def standard(values: pl.Expr, group: str) -> pl.Expr:
    """With a mean of 0 and a variance of 1 in each group; NaN where they do not vary."""
    return (values - values.mean().over(group)) / values.std(ddof=0).over(group)
