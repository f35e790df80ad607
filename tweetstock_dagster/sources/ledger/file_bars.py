"""A file's bars, which only all together show whether they are daily or intraday."""

from collections import Counter
from collections.abc import Iterator, Mapping

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.formats import guesses, intervals, intraday
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.staging import Rows
from tweetstock_dagster.sources.options import Options

# A time of day other than midnight, or a number that is long enough to hold one.
_HAS_CLOCK = pl.col("stamp").str.replace(r"[ T]00:00\S*", "").str.contains(r":|\d{9}|\d{5}[.,T ]\d")


class FileBars:
    """Bars with only a date are passed on as they come. The others wait for `finish`."""

    def __init__(self, lake: Lake, options: Options) -> None:
        self._lake, self._options = lake, options
        self._days: list[pl.DataFrame] = []
        self._timed: list[pl.DataFrame] = []

    def add(self, bars: pl.DataFrame, reading: Reading) -> Rows:
        if self._timed or guesses.agreed(bars, _HAS_CLOCK.any()):
            guesses.one_by_one(reading.table.files)
            order = self._options.date_order or reading.format.date_order
            self._timed.append(intraday.with_clock(bars, order))
            return {}
        return self._daily(bars)

    def finish(self, names: Mapping[str, str], notes: Counter[str]) -> Iterator[Rows]:
        """`names` are the files', by their ids."""
        if self._timed:
            bars = pl.concat(self._timed, how="diagonal_relaxed")
            has_several = bars.select(intervals.SEVERAL_A_DAY.over("ticker").any()).item()
            is_intraday = _HAS_CLOCK.any().over("ticker") & (
                has_several or self._are_corrections(bars)
            )
            yield self._daily(bars.remove(is_intraday))
            if len(own := bars.filter(is_intraday)):
                yield intraday.read_intraday(own, self._lake.settings.market, self._options, notes)
        if self._days:
            intervals.check_daily(pl.concat(self._days), names)

    def _daily(self, bars: pl.DataFrame) -> Rows:
        stamp = pl.col("stamp").hash()
        self._days.append(bars.select("file_id", "ticker", "session", "close", stamp))
        return {"prices": bars}

    def _are_corrections(self, bars: pl.DataFrame) -> bool:
        """A file that corrects one intraday bar must not become that day's bar."""
        lake = self._lake
        known = staging.ledger(lake).filter(pl.col("intraday") > 0)["price_tickers"].explode()
        if not bars["ticker"].is_in(known.implode()).all():
            return False
        return intraday.are_corrections(bars, lake.settings.market)
