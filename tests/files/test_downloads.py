"""The whole price history, downloaded again each day."""

import random
from datetime import date, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.files.support import bars, take
from tweetstock_dagster.errors import Damaged
from tweetstock_dagster.market import prices, stitching
from tweetstock_dagster.sources.ledger import selections, staging
from tweetstock_dagster.sources.ledger.undo import undo

DAYS = pl.date_range(date(2020, 6, 1), date(2021, 6, 1), eager=True)
SESSIONS = DAYS.filter(DAYS.dt.weekday() < 6)
CLOSE, ADJUSTED = pl.col("close"), pl.col("adj_close")


def history(last, first=0):
    rows = SESSIONS.to_frame("session").with_columns(close=100 + pl.row_index() % 7 * 0.25)
    return rows.with_columns(adj_close=CLOSE, volume=1000)[first:last]


def download(lake, rows, name="A.csv"):
    return take(lake, name, rows.write_csv())


def stored(lake):
    return staging.stored(lake, "prices", staging.batches(staging.ledger(lake))).collect().height


def assert_prices(lake, want):
    assert_frame_equal(bars(lake).select(want.columns), want, check_dtypes=False)
    assert not bars(lake)["break_reason"].count()


def test_a_day_stores_and_reads_about_what_the_day_before_did(lake):
    for day in range(6):
        taken = download(lake, history(200 + day)).taken["prices"]
    assert (taken.rows, taken.duplicates) == (205, 204)
    assert stored(lake) == 200 + 1 + 2 + 3 + 4 + 5
    assert len(selections.prices(lake, ["A"])) == 204 + 205
    for day in (4, 3, 2):
        undo(lake, [lake.root.parent / "files/A.csv"])
        assert_prices(lake, history(200 + day))


def test_a_lender_can_be_undone_and_is_deleted_with_its_last_borrower(lake):
    for day in range(3):
        download(lake, history(200 + day), f"{day}/A.csv")
    undo(lake, [lake.root.parent / "files/0"])
    assert staging.delete_unlisted(lake, timedelta(0)) == 0
    assert_prices(lake, history(202))
    undo(lake, [lake.root.parent / "files"])
    staging.delete_unlisted(lake, timedelta(0))
    assert not list(staging.folder(lake).iterdir())


def test_a_lenders_lost_bars_are_noticed_and_the_last_download_mends_them(lake):
    for day in range(2):
        download(lake, history(200 + day), f"{day}/A.csv")
    lender = staging.ledger(lake).sort("ingested_at")["batch"][0]
    undo(lake, [lake.root.parent / "files/0"])
    next(staging.folder(lake, lender).glob("prices_*")).unlink()
    with pytest.raises(Damaged, match=lender):
        bars(lake)
    download(lake, history(201), "1/A.csv")
    assert_prices(lake, history(201))


def test_a_correction_a_split_and_a_missing_bar_among_the_downloads(lake):
    is_day = pl.col("session") == SESSIONS[50]
    halved = {"close": CLOSE / 2, "adj_close": ADJUSTED / 2, "volume": 2000}
    for day in range(3):
        download(lake, history(200 + day))
    corrected = history(203).with_columns(
        pl.when(is_day).then(99).otherwise(c).name.keep() for c in (CLOSE, ADJUSTED)
    )
    assert "disagree: 1." in download(lake, corrected).lines()[-1]
    assert_prices(lake, corrected)
    undo(lake, [lake.root.parent / "files/A.csv"])
    for day in range(3, 7):
        download(lake, history(200 + day).remove(is_day).with_columns(**halved))
    assert_prices(lake, history(206).with_columns(**halved))


def test_a_window_that_moves_keeps_its_first_days(lake):
    for day in range(5):
        factor = 0.98 if day > 2 else 1
        download(lake, history(200 + day, first=day).with_columns(ADJUSTED * factor))
    assert_prices(lake, history(204).with_columns(ADJUSTED * 0.98))
    assert len(selections.prices(lake, ["A"])) < 2 * 200 + 3 * 20


def restated(rng):
    """Part of the history, on some basis and perhaps with a wrong bar."""
    first = rng.choice([0, 0, 3, 40])
    rows = history(rng.choice([60, 61, 100]), first)
    is_early = pl.row_index() < rng.choice([0, 0, 30, 99])
    split, dividend = rng.choice([(1, 1), (1, 1), (2, 1), (1, 0.98)])
    error = pl.when(pl.row_index() == rng.randrange(99)).then(rng.choice([1.01, 10])).otherwise(1)
    return rows.with_columns(
        CLOSE * error / pl.when(is_early).then(split).otherwise(1),
        ADJUSTED * pl.when(is_early).then(dividend / split).otherwise(1),
    )


def test_passing_over_the_bars_on_which_all_agree_changes_nothing(monkeypatch):
    rng = random.Random(0)
    files = [
        restated(rng).with_columns(ticker=pl.lit(f"T{n // 3}"), file_id=pl.lit(f"{n}"))
        for n in range(180)
    ]
    staged = staging.conform("prices", pl.concat(files, how="vertical_relaxed"))
    order = pl.col("file_id").cast(pl.Int64)
    staged = staged.with_columns(current=True, file="file_id", ingested_at=order)
    quick = prices.merge(staged)
    assert stitching._is_settled(staged.with_columns(rank=order % 3)).mean() > 0.1
    monkeypatch.setattr(stitching, "_is_settled", lambda bars: bars["rank"] < 0)
    assert_frame_equal(quick, prices.merge(staged), check_exact=True)
