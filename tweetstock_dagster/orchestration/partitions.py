"""Dagster's partitions, and the way between their keys and a stage's scope."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import groupby

import dagster as dg

from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.stage import Scope, Stage
from tweetstock_dagster.market.calendar import month_end
from tweetstock_dagster.settings.models import MODEL_NAMES

TICKERS = "ticker"
RANGE_START, RANGE_END = (f"dagster/asset_partition_range_{end}" for end in ("start", "end"))
# A lake with no newer post is a finished data set, and the time since is not missing work.
_LIVE = timedelta(days=60)
# Beyond this many runs for scattered tickers, one run over all between them is quicker.
_MOST_RANGES = 4


class Partitions:
    """The partitions of one lake. The dates start with its posts."""

    def __init__(self, planner: Planner) -> None:
        today = datetime.now(UTC).date()
        first, last = (planner.span.first, planner.span.last) if planner.span else (today, today)
        self.monthly = planner.lake.settings.operations.date_grain == "month"
        grain = dg.MonthlyPartitionsDefinition if self.monthly else dg.DailyPartitionsDefinition
        ahead = last.replace(day=1) > today if self.monthly else max(0, (last - today).days)
        self.dates = grain(
            start_date=self._key(first),
            end_date=None if today - last < _LIVE else self._key(self._end(last) + timedelta(1)),
            end_offset=1 + ahead,
        )
        self.tickers = dg.DynamicPartitionsDefinition(name=TICKERS)

    def of(self, stage: Stage) -> dg.PartitionsDefinition | None:
        if stage.partitioning == "ticker_date":
            return dg.MultiPartitionsDefinition({"date": self.dates, "ticker": self.tickers})
        if stage.partitioning == "model":
            return dg.StaticPartitionsDefinition(list(MODEL_NAMES))
        return {"date": self.dates, "ticker": self.tickers}.get(stage.partitioning)

    def mapping(self, stage: Stage, parent: Stage, reach: int) -> dg.PartitionMapping | None:
        """The parent's partitions that a partition reads, where it is not just the same one."""
        kinds = {stage.partitioning, parent.partitioning}
        if len(kinds - {"none"}) == 2 and not (stage.dated and parent.dated):
            return dg.AllPartitionMapping()
        if kinds != {"date"} or not reach:
            return None
        windows = -(-reach // 28) if self.monthly else reach
        return dg.TimeWindowPartitionMapping(start_offset=-windows)

    def scope(self, stage: Stage, keys: Sequence[str]) -> Scope:
        """The scope of a run's partition keys."""
        if not stage.dated:
            return Scope(tuple(keys))
        days, names = zip(*(key.partition("|")[::2] for key in keys), strict=True)
        first, last = map(date.fromisoformat, (min(days), max(days)))
        return Scope(tuple(dict.fromkeys(names)), first, self._end(last))

    def keys(self, stage: Stage, scope: Scope) -> list[str | None]:
        """The partition keys of a scope that has no tickers or models."""
        if not stage.dated:
            return [None]
        days = (scope.first + timedelta(n) for n in range((scope.last - scope.first).days + 1))
        return list(dict.fromkeys(map(self._key, days)))

    def ranges(
        self, stage: Stage, scope: Scope, tickers: Sequence[str]
    ) -> Iterator[dict[str, str]]:
        """The tags of the runs that cover a scope. `tickers` is in Dagster's order."""
        if stage.partitioning == "none":
            yield {}
            return
        if stage.key_column == "ticker":
            groups = [
                list(g) for wanted, g in groupby(tickers, set(scope.keys).__contains__) if wanted
            ]
            ends = [(group[0], group[-1]) for group in groups]
            ends = ends if len(ends) <= _MOST_RANGES else [(ends[0][0], ends[-1][1])]
        else:
            ends = [(key, key) for key in scope.keys]
        days = (self._key(scope.first), self._key(scope.last)) if stage.dated else ("", "")
        for names in ends:
            start, end = ("|".join(filter(None, pair)) for pair in zip(days, names, strict=True))
            yield {RANGE_START: start, RANGE_END: end}

    def _key(self, day: date) -> str:
        return str(day.replace(day=1) if self.monthly else day)

    def _end(self, day: date) -> date:
        """The last day of the day's window."""
        return month_end(day) if self.monthly else day


def register_tickers(instance: dg.DagsterInstance, tracked: Sequence[str]) -> Sequence[str]:
    """Makes Dagster's ticker partitions the tracked tickers, and returns them in its order."""
    known = instance.get_dynamic_partitions(TICKERS)
    if set(known) == set(tracked):
        return known
    instance.add_dynamic_partitions(TICKERS, tracked)
    for ticker in set(known) - set(tracked):
        instance.delete_dynamic_partition(TICKERS, ticker)
    return instance.get_dynamic_partitions(TICKERS)
