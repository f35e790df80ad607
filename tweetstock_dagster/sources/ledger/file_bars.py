"""One file's bars, which only all together show whether they are daily or intraday."""

from collections import Counter

import polars as pl

from tweetstock_dagster.sources.formats import intervals, intraday
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.batch import Batch
from tweetstock_dagster.sources.options import Options

# A time of day other than midnight, or a number that is long enough to hold one.
_HAS_CLOCK = pl.col("stamp").str.replace(r"[ T]00:00\S*", "").str.contains(r":|\d{9}|\d{5}[.,T ]\d")


class FileBars:
    """Bars with only a date are staged as they come. The others wait for `finish`."""

    def __init__(self, batch: Batch, options: Options) -> None:
        self._batch, self._options = batch, options
        self._days: list[pl.DataFrame] = []
        self._timed: list[pl.DataFrame] = []

    def add(self, bars: pl.DataFrame, reading: Reading) -> None:
        if self._timed or bars.select(_HAS_CLOCK.any()).item():
            order = self._options.date_order or reading.format.date_order
            self._timed.append(intraday.with_clock(bars, order))
        else:
            self._add_daily(bars)

    def finish(self, name: str, notes: Counter[str]) -> None:
        if self._timed:
            bars = pl.concat(self._timed, how="diagonal_relaxed")
            has_several = bars.select(intervals.SEVERAL_A_DAY.over("ticker").any()).item()
            is_intraday = _HAS_CLOCK.any().over("ticker") & (
                has_several or self._are_corrections(bars)
            )
            self._add_daily(bars.remove(is_intraday))
            if len(own := bars.filter(is_intraday)):
                market = self._batch.lake.settings.market
                self._batch.add(intraday.read_intraday(own, market, self._options, notes))
        if self._days:
            intervals.check_daily(pl.concat(self._days), name)

    def _add_daily(self, bars: pl.DataFrame) -> None:
        self._batch.add({"prices": bars})
        self._days.append(bars.select("ticker", "session", "close", pl.col("stamp").hash()))

    def _are_corrections(self, bars: pl.DataFrame) -> bool:
        """A file that corrects one intraday bar must not become that day's bar."""
        lake = self._batch.lake
        known = staging.ledger(lake).filter(pl.col("intraday") > 0)["price_tickers"].explode()
        if not bars["ticker"].is_in(known.implode()).all():
            return False
        return intraday.are_corrections(bars, lake.settings.market)
