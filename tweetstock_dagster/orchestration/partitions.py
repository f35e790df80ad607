"""Dagster's partitions, and the way between their keys and a stage's cells."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from itertools import product

import dagster as dg
import polars as pl

from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.stage import Scope, Stage
from tweetstock_dagster.market.calendar import month_end

TICKERS = "ticker"
# The same list as the lake last gave it, without what was typed in the UI.
_TRACKED = "tracked_ticker"
# A lake with no newer post is a finished data set, and the time since has no partitions.
_LIVE = timedelta(days=60)


class Partitions:
    """The partitions of one lake. The dates start with its posts."""

    def __init__(self, planner: Planner) -> None:
        self._planner, self._monthly = planner, planner.grain == "1mo"
        self._today = today = datetime.now(UTC).date()
        first, last = (planner.span.first, planner.span.last) if planner.span else (today, today)
        self._is_live = today - last < _LIVE
        self._days = first, max(last, today) if self._is_live else last

    @cached_property
    def dates(self) -> dg.TimeWindowPartitionsDefinition:
        (first, last), today = self._days, self._today
        if self._monthly:
            grain: type = dg.MonthlyPartitionsDefinition
            ahead = 12 * (last.year - today.year) + last.month - today.month
        else:
            grain, ahead = dg.DailyPartitionsDefinition, (last - today).days
        return grain(
            start_date=str(self._start(first)),
            end_date=None if self._is_live else str(self._end(last) + timedelta(1)),
            end_offset=1 + max(0, ahead),
        )

    def of(self, stage: Stage) -> dg.PartitionsDefinition | None:
        tickers = dg.DynamicPartitionsDefinition(name=TICKERS)
        if stage.partitioning == "ticker_date":
            return dg.MultiPartitionsDefinition({"date": self.dates, "ticker": tickers})
        if stage.partitioning == "model":
            return dg.StaticPartitionsDefinition(list(dict.fromkeys(self._planner.keys(stage))))
        return {"date": self.dates, "ticker": tickers}.get(stage.partitioning)

    def mapping(self, stage: Stage, parent: Stage) -> dg.PartitionMapping | None:
        """The parent's partitions that a partition reads, where it is not just the same one."""
        kinds = {stage.partitioning, parent.partitioning}
        if len(kinds - {"none"}) == 2 and not (stage.dated and parent.dated):
            return dg.AllPartitionMapping()
        if kinds != {"date"} or not (reach := stage.reach(self._planner.lake)):
            return None
        windows = (reach + 27) // 28 if self._monthly else reach
        return dg.TimeWindowPartitionMapping(start_offset=-windows)

    def scope(self, stage: Stage, keys: Sequence[str]) -> Scope:
        """The scope of a run's partition keys."""
        if not stage.dated:
            return Scope(tuple(keys))
        days = [date.fromisoformat(key.partition("|")[0]) for key in keys]
        tickers = dict.fromkeys(key.partition("|")[2] for key in keys)
        return Scope(tuple(tickers), min(days), self._end(max(days)))

    def keys(self, stage: Stage, scope: Scope | None = None) -> list[str | None]:
        """The partition keys of a scope, or of the whole stage. Without partitions it is None."""
        scope = scope or Scope(self._planner.keys(stage), *self._days)
        if not stage.dated:
            return list(scope.keys) if stage.key_column else [None]
        days = pl.date_range(self._start(scope.first), scope.last, self._planner.grain, eager=True)
        if stage.key_column:
            return [f"{day}|{ticker}" for day, ticker in product(days, scope.keys)]
        return list(days.cast(pl.String))

    def key_of(self, stage: Stage, key: pl.Expr, day: pl.Expr) -> pl.Expr:
        """The partition key of each cell or row, given its ticker or model and its day."""
        parts = []
        if stage.dated:
            parts.append(day.dt.truncate(self._planner.grain).cast(pl.String))
        if stage.key_column:
            parts.append(key)
        if not parts:
            return pl.repeat(None, pl.len(), dtype=pl.String).alias("partition")
        return pl.concat_str(parts, separator="|").alias("partition")

    def _start(self, day: date) -> date:
        return day.replace(day=1) if self._monthly else day

    def _end(self, day: date) -> date:
        return month_end(day) if self._monthly else day


def register_tickers(
    instance: dg.DagsterInstance, tracked: Sequence[str], *, keep_typed: bool = False
) -> None:
    """Makes Dagster's ticker partitions the tracked tickers.

    With `keep_typed`, one that a user has added in the UI stays, for the run that will track it.
    """
    known = {name: set(instance.get_dynamic_partitions(name)) for name in (TICKERS, _TRACKED)}
    gone = known[_TRACKED] if keep_typed else known[_TRACKED] | known[TICKERS]
    for name, tickers in known.items():
        if not tickers.issuperset(tracked):
            instance.add_dynamic_partitions(name, tracked)
        for ticker in gone.difference(tracked):
            instance.delete_dynamic_partition(name, ticker)
