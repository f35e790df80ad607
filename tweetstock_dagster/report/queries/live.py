"""The latest forecasts and the track record, through the queries that the explorer uses."""

from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from tweetstock_dagster.desk import forecasts, track_record
from tweetstock_dagster.lake.store import Lake


@dataclass(frozen=True)
class Live:
    latest: pl.DataFrame
    record: pl.DataFrame
    rule: str = track_record.RULE

    @classmethod
    def of(cls, lake: Lake, evaluations: pl.DataFrame) -> Live:
        """`evaluations` has the verdicts that the rest of the report shows."""
        with forecasts.connect(lake) as connection:
            connection.register("evaluations", evaluations.to_arrow())
            latest = forecasts.latest(connection, lake.settings, datetime.now(UTC))
            return cls(latest, track_record.summary(connection, lake.settings))

    @property
    def targets(self) -> list[str]:
        """First those on which a model has shown skill."""
        by_skill = self.latest.sort("has_skill", "target", descending=[True, False])
        return by_skill["target"].unique(maintain_order=True).to_list()

    def models(self, target: str) -> pl.DataFrame:
        """Each model's verdict, and when and from what moment it last forecast."""
        return (
            self.latest.filter(target=target)
            .group_by("model")
            .agg(
                pl.first("verdict", "has_skill", "is_continuous"),
                pl.max("cutoff", "issued_at"),
                late=(pl.col("status") == forecasts.LATE).any(),
                unissued=(pl.col("status") == forecasts.NOT_ISSUED).any(),
            )
            .sort("has_skill", "model", descending=[True, False])
        )

    def by_ticker(self, target: str, tickers: pl.Series) -> pl.DataFrame:
        """A row for each of `tickers` that has forecasts, with a column for each model."""
        rows = self.latest.filter(pl.col("ticker").is_in(tickers.implode()), target=target)
        flags = rows.group_by("ticker").agg(pl.any("stale_posts", "stale_prices"))
        by_model = rows.pivot("model", index="ticker", values="forecast")
        return flags.join(by_model, "ticker").sort("ticker")
