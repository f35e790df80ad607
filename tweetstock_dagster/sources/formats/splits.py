"""A table's rows as stock splits."""

from collections.abc import Mapping

import polars as pl

from tweetstock_dagster.sources.formats import bars, guesses, numbers
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.ledger.staging import Rows

_NEW_FOR_OLD = r"(?i)^([\d.,]+)(?:[\s-]*(?::|/|for)[\s-]*([\d.,]+))?$"


def read_splits(reading: Reading, default_tickers: Mapping[str, str | None]) -> Rows:
    """A ratio is new shares for old: `4`, `4:1`, `4/1` or `4-for-1`."""
    stated = reading.value("split")
    if "split" not in reading.fields:
        stated = pl.format("{}:{}", reading.value("new_shares"), reading.value("old_shares"))
    new, old = (
        pl.coalesce(numbers.number(stated.str.extract(_NEW_FOR_OLD, n), m) for m in numbers.MARKS)
        for n in (1, 2)
    )
    rows = reading.select(ratio=new / old.fill_null(1))
    rows = bars.with_ticker_and_session(rows, reading, default_tickers)
    ratio = pl.col("ratio")
    is_sound = (ratio.is_finite() & (ratio > 0)).fill_null(False)
    unsound = pl.when(~is_sound).then(pl.lit("the ratio is not like 4, 4:1 or 1-for-10"))
    rows, rejected = reading.set_aside(rows, pl.coalesce(bars.unplaced(), unsound))
    days = rows.filter(ratio != 1).select("file_id", "ticker", "session").unique().sort("session")
    guesses.refuse(
        days.filter((pl.col("session").diff(2).dt.total_days() < 15).over("file_id", "ticker")),
        lambda _: (
            "Its ratios come too often to be splits. If they are prices, name their column with "
            "--map close=COLUMN."
        ),
    )
    return {"splits": rows, "rejected": rejected}
