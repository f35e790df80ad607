from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.market.hours import intraday_bars, table
from tests.support import posts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models import features

OUTCOMES = ("forward_return_1h", "direction_1h", "volume_1h")


def test_fine_bars_add_up_to_hours_from_the_open_and_the_last_is_short(lake):
    fine = intraday_bars("2021-11-24", "2021-11-26", minutes=5)
    extended = pl.concat([fine[:6], fine[72:78]]).with_columns(
        pl.col("starts_at", "ends_at") + pl.duration(minutes=pl.Series([-30] * 6 + [30] * 6))
    )
    hours = table(lake, "hourly_bars", pl.concat([fine, extended]))
    expected = intraday_bars("2021-11-24", "2021-11-26").select("starts_at", "ends_at")
    assert_frame_equal(hours.select(expected.columns), expected)
    assert hours["hour_number"].to_list() == [1, 2, 3, 4, 5, 6, 7, 1, 2, 3, 4]
    assert hours["volume"].sum() == fine["volume"].sum()
    first = fine[:12]
    assert hours.select("open", "high", "low", "close").row(0) == (
        first["open"][0],
        first["high"].max(),
        first["low"].min(),
        first["close"][-1],
    )


def test_hourly_bars_on_the_clock_hour_keep_their_own_hours(lake):
    bars = intraday_bars(last="2021-03-01").with_columns(
        pl.col("starts_at") - timedelta(minutes=30),
        ends_at=pl.col("starts_at") + timedelta(minutes=30),
    )
    panel = table(lake, "hourly_panel", bars)
    assert panel["cutoff"].to_list() == bars["ends_at"].to_list()
    assert panel["has_price"].all()


def test_no_outcome_spans_a_night_or_a_missing_bar_and_no_hour_is_unfinished(lake):
    fine = intraday_bars(minutes=5)
    panel = table(lake, "hourly_panel", pl.concat([fine[:30], fine[31:100]]))
    assert panel["has_price"].to_list() == [True, True, False, *[True] * 5]
    assert panel["direction_1h"].is_not_null().arg_true().to_list() == [0, 3, 4, 5]
    assert panel["forward_return_1h"][0] == pytest.approx(fine["close"][23] / fine["close"][11] - 1)


def test_volume_and_posts_are_set_against_the_same_hour_of_earlier_sessions(lake):
    bars = intraday_bars(last="2021-03-08")
    rows = [(f"2021-03-0{day} 15:00:00", f"$AAPL day {day}") for day in range(1, 6)]
    rows += [
        (f"2021-03-08 {clock}", f"$AAPL {words}")
        for clock, words in {
            "14:00:00": "before the open",
            "15:00:00": "great",
            "15:30:00": "good",
            "15:30:01": "terrible",
        }.items()
    ]
    first, second = table(lake, "hourly_panel", bars, posts=posts(*rows))[35:37].to_dicts()
    logs = np.log(bars["volume"].to_numpy()[1::7])
    assert first["volume_1h"] == second["hour_volume"] == pytest.approx(logs[5] - logs[:5].mean())
    assert (first["hour_posts"], second["hour_posts"], second["session_posts"]) == (2, 1, 3)
    assert first["hour_attention"] == pytest.approx(np.log(3 / 2))
    assert second["session_attention"] == pytest.approx(np.log(4 / 2))
    assert first["hour_vader"] > second["session_vader"] > 0 > second["hour_vader"]
    assert first["latest_post_at"] == first["cutoff"]


def test_nothing_at_a_cutoff_comes_from_after_it(lake, tmp_path):
    rng, start = np.random.default_rng(1), datetime(2021, 3, 1, tzinfo=UTC)
    bars = pl.concat(
        intraday_bars(last="2021-03-19", minutes=minutes, ticker=ticker).sample(
            fraction=0.98, seed=1
        )
        for ticker, minutes in (("AAPL", 60), ("MSFT", 15))
    )
    feed = posts(
        *(
            (
                str(start + timedelta(seconds=int(second))),
                f"${rng.choice(['AAPL', 'MSFT'])} {rng.choice(['great', 'awful'])} {second}",
            )
            for second in rng.integers(0, 19 * 86400, 3000)
            if second // 86400 not in (8, 9)
        )
    )
    whole = table(lake, "hourly_panel", bars, posts=feed).drop(OUTCOMES)
    assert all(
        whole[name].count() for name in (*features.LAST_HOUR, *features.of_posts("hour", "sswn"))
    )
    # One moment is in an outage of the feed, and the other after it.
    for day in (10, 17):
        now = datetime(2021, 3, day, 16, 45, tzinfo=UTC)
        then = table(
            Lake.open(tmp_path / str(day)),
            "hourly_panel",
            bars.filter(pl.col("ends_at") <= now),
            posts=feed.filter(pl.col("created_at") <= now),
        )
        assert_frame_equal(
            then.drop(OUTCOMES).filter("has_price"),
            whole.filter("has_price", pl.col("cutoff") <= now),
            check_exact=True,
        )


def test_a_lake_with_no_intraday_bars_has_an_empty_panel(lake):
    assert table(lake, "hourly_panel").is_empty()
