"""The outcomes, the fits and what trading on them earned."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report.queries import collect
from tweetstock_dagster.settings.targets import LABELS


@dataclass
class Forecasts:
    lake: Lake

    @cached_property
    def balance(self) -> pl.DataFrame:
        """Each target's known outcomes while there was a feed, and the share of them that are 1."""
        if not self.lake.files("labels"):
            return pl.DataFrame()
        outcomes = self.lake.scan("labels").join(self.lake.scan("daily_sentiment"), KEY, "semi")
        outcomes = outcomes.join(self.lake.scan("feed_gaps"), "session", "anti")
        return collect(
            outcomes.select(pl.col(*LABELS).cast(pl.Int8))
            .unpivot(variable_name="target")
            .drop_nulls()
            .group_by("target")
            .agg(rows=pl.len(), up_share=pl.mean("value"))
            .sort(pl.col("target").cast(pl.Enum(list(LABELS))))
        )

    @property
    def _fits(self) -> pl.LazyFrame:
        """The walk-forward fits of the models proper."""
        return self.lake.scan("trained_models").filter(features="posts").drop_nulls("fold")

    @cached_property
    def timings(self) -> pl.DataFrame:
        seconds = pl.sum("train_seconds", "score_seconds")
        return collect(self._fits.group_by("model").agg(seconds).sort("train_seconds", "model"))

    @cached_property
    def word_vectors(self) -> list[str]:
        sources = self._fits.select("embeddings").drop_nulls().unique()
        return sorted(collect(sources)["embeddings"])

    @cached_property
    def folds(self) -> pl.DataFrame:
        starts, ends = pl.min("train_from", "test_from"), pl.max("train_until", "test_until")
        return collect(self._fits.group_by("target", "fold").agg(starts, ends).sort("fold"))

    def by_ticker(self, target: str, tickers: pl.Series) -> pl.DataFrame:
        """A row for each of `tickers` that was tested, with a column of accuracy for each model."""
        tested = self.lake.scan("ticker_metrics").filter(target=target)
        rows = collect(tested.filter(pl.col("ticker").is_in(tickers.to_list())))
        shared = rows.sort("rows", "model").group_by("ticker").last().drop("model", "accuracy")
        accuracies = rows.pivot("model", index="ticker", values="accuracy")
        return shared.join(accuracies, "ticker").sort("ticker")

    def equity(self, target: str) -> pl.DataFrame:
        curves = self.lake.scan("backtest_equity").filter(target=target)
        return collect(curves.select("model", "strategy", "session", "equity")).sort(pl.all())
