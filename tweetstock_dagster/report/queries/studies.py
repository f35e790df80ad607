"""The studies: correlations, Granger tests, planted signals and the LSTM's sweeps."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import polars as pl

from tweetstock_dagster.evaluation import TOO_LITTLE
from tweetstock_dagster.lake.columns import ALL_TICKERS
from tweetstock_dagster.settings.models import ModelSettings
from tweetstock_dagster.training import search_space

POOLED = pl.col("ticker") == ALL_TICKERS
BEST_TRIALS = 10


@dataclass
class Studies:
    tables: Mapping[str, pl.DataFrame]

    @cached_property
    def _correlations(self) -> pl.DataFrame:
        return self.tables["correlations"].drop_nulls("correlation")

    @cached_property
    def pooled(self) -> pl.DataFrame:
        return self._correlations.filter(POOLED).sort("scorer", "weighting", "delay")

    @cached_property
    def same_and_next(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """Pooled rows, paired by scorer and weighting: the same day's, and the next day's."""
        pairs = self.pooled.filter(pl.col("delay") <= 1).partition_by("scorer", "weighting")
        return [(p.row(0, named=True), p.row(1, named=True)) for p in pairs if p.height == 2]

    @cached_property
    def reach(self) -> float:
        """The scale on which the pairs' intervals are drawn."""
        figures = self.pooled.filter(pl.col("delay") <= 1).select(pl.col("^correlation.*$"))
        return max(figures.select(pl.all().abs().max()).max_horizontal().item() or 0, 0.02)

    @cached_property
    def by_ticker(self) -> pl.DataFrame:
        """SSWN's same-day and next-day figures, for the tickers with enough rows for a test."""
        rows = (
            self._correlations.remove(POOLED)
            .filter(scorer="sswn", weighting="plain")
            .drop_nulls("p_value")
        )
        same, following = (rows.filter(delay=delay) for delay in (0, 1))
        return same.join(following, "ticker", suffix="_next").sort("ticker")

    @cached_property
    def granger(self) -> pl.DataFrame:
        verdict = pl.col("verdict")
        return (
            self.tables["granger_tests"]
            .group_by("scorer")
            .agg(
                tested=(verdict != TOO_LITTLE).sum(),
                too_little=(verdict == TOO_LITTLE).sum(),
                p_holm=pl.min("p_holm"),
                significant=pl.col("ticker").filter(verdict == "significant").sort(),
            )
            .sort("scorer")
        )

    @cached_property
    def weakest_found(self) -> float | None:
        """The lowest planted accuracy that was detected in every trial."""
        always = self.tables["planted_signals"].filter(pl.col("detected") == pl.col("trials"))
        return always.select(pl.min("planted_accuracy")).item()

    def sweep(self, name: str, varied: str) -> pl.DataFrame:
        trials = self.tables["tuning_trials"].filter(pl.col("sweeps").list.contains(name))
        return trials.sort(varied, "bidirectional", nulls_last=True)

    def progress(self, settings: ModelSettings, *sweeps: str) -> tuple[int, int]:
        """How many of the trials of these sweeps are still to run, and how many they have."""
        columns = [field.name for field in fields(search_space.Trial)]
        done = {search_space.Trial(*row) for row in self.tables["tuning_trials"][columns].rows()}
        planned = search_space.sweeps_of(settings).items()
        wanted = {trial for trial, names in planned if set(names) & set(sweeps)}
        return len(wanted - done), len(wanted)

    @cached_property
    def best_trials(self) -> pl.DataFrame:
        return self.tables["tuning_trials"].sort("validation_loss", "trial_id").head(BEST_TRIALS)
