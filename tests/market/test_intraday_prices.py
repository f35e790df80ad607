import polars as pl
from polars.testing import assert_frame_equal

from tests.market.hours import intraday_bars, table
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.undo import take_out


def test_a_later_ingest_wins_a_bar_until_it_is_undone(lake):
    bars = intraday_bars()
    corrected = bars[3].with_columns(volume=pl.lit(7, pl.Int64))
    found = table(lake, "intraday_prices", bars, corrected)
    assert_frame_equal(found, pl.concat([bars[:3], corrected, bars[4:]]))
    take_out(lake, pl.col("file") == "bars 1")
    assert_frame_equal(table(lake, "intraday_prices"), bars)
    assert table(lake, "prices").is_empty()


def test_bars_of_two_lengths_never_overlap_and_leave_no_hole(lake):
    hours, fine = intraday_bars(), intraday_bars(minutes=5)[:30]
    assert_frame_equal(
        table(lake, "intraday_prices", hours, fine), pl.concat([fine[:24], hours[2:]])
    )


def test_a_bar_that_cannot_be_real_is_rejected(lake):
    bars = intraday_bars()
    bars[2, "low"] = -1.0
    bars[4, "ends_at"] = bars[6, "ends_at"]
    assert len(table(lake, "intraday_prices", bars)) == len(bars) - 2
    assert lake.read("rejected_rows")["line"].to_list() == [3, 5]


def test_lost_bars_are_noticed(lake):
    table(lake, "intraday_prices", intraday_bars())
    next(staging.folder(lake).glob("*/intraday_*")).unlink()
    assert staging.lost(lake, staging.ledger(lake))["file"].to_list() == ["bars 0"]
