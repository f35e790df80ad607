"""A history that mostly repeats an earlier one is stored as the bars that differ from it.

It borrows the others from a lender, which is always a history that was stored whole. So no bar is
more than one step away, and any file can be undone: a lender's batch stays while it has borrowers.
"""

import polars as pl

from tweetstock_dagster.sources.ledger import histories

_LENDER = ("lender", "lender_file", "ticker")
_BAR = (*histories.KEY, "session")


def borrowed(loans: pl.LazyFrame, stored: pl.LazyFrame) -> pl.LazyFrame:
    """For each history in `loans`, its lender's bars from its `first` day to its `last`.

    `stored` has the lenders' bars, each with its `batch`.
    """
    first, last = pl.col("first"), pl.col("last")
    years = pl.int_ranges(first.dt.year(), last.dt.year() + 1, dtype=pl.Int32)
    # By year too, so that a loan of a few days is not paired with every bar.
    wanted = loans.select("file_id", *_LENDER, first, last, year=years).explode("year")
    lent = stored.rename({"batch": "lender", "file_id": "lender_file"})
    return (
        lent.with_columns(year=pl.col("session").dt.year())
        .join(wanted, on=[*_LENDER, "year"])
        .filter(pl.col("session").is_between(first, last))
        .select(stored.drop("batch").collect_schema().names())
    )


def completed(own: pl.LazyFrame, loans: pl.LazyFrame, stored: pl.LazyFrame) -> pl.LazyFrame:
    """The files' own bars, and their lenders' for the other sessions."""
    return pl.concat([own, borrowed(loans, stored).join(own, on=_BAR, how="anti")])


def offers(new: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """The new histories that have an earlier version, with that version or its lender as theirs.

    `earlier` has each history's `batch` and `ingested_at`.
    """
    latest = earlier.sort("ingested_at", "last", "file_id").unique(
        ["ticker", "columns"], keep="last"
    )
    lenders = latest.select(
        "ticker",
        "columns",
        lender=pl.coalesce("lender", "batch"),
        lender_file=pl.coalesce("lender_file", "file_id"),
    )
    return new.drop("lender", "lender_file").join(lenders, on=["ticker", "columns"])


def accepted(
    offered: pl.DataFrame, bars: pl.DataFrame, stored: pl.LazyFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The offers that restore their histories exactly and save enough, and the bars to store."""
    lent = borrowed(offered.lazy(), stored).collect()
    values = [name for name in bars.columns if name != "line"]
    differing = bars.join(lent, on=values, how="anti", nulls_equal=True)
    # A line only orders two bars of one session, so without those it need not be restored.
    unfit = [lent.join(bars, on=_BAR, how="anti"), *map(_of_repeated_sessions, (bars, lent))]
    sizes = bars.group_by(histories.KEY).agg(bars=pl.len())
    own = differing.group_by(histories.KEY).agg(own=pl.len())
    taken = (
        offered.join(pl.concat(unfit), on=histories.KEY, how="anti")
        .join(sizes, on=histories.KEY)
        .join(own, on=histories.KEY, how="left")
        # A history that gains a bar a day takes the least space if it starts anew at this point.
        .filter(pl.col("own").fill_null(0).cast(pl.Int64) ** 2 <= 2 * pl.col("bars"))
        .select(offered.columns)
    )
    whole = bars.join(taken, on=histories.KEY, how="anti")
    return taken, pl.concat([whole, differing.join(taken, on=histories.KEY, how="semi")])


def _of_repeated_sessions(bars: pl.DataFrame) -> pl.DataFrame:
    return bars.filter(pl.len().over(_BAR) > 1)
