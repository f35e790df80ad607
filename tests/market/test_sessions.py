from datetime import date

import polars as pl
import pytest

from tests.support import bars, built, posts
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market import calendar, outages
from tweetstock_dagster.settings.features import MarketSettings


def session_of(time, **market):
    days = calendar.sessions(MarketSettings(**market), date(2021, 1, 1), date(2021, 12, 31))
    return str(calendar.assign_sessions(posts((time, "x")), days)["session"].item())


@pytest.mark.parametrize(
    ("time", "market", "session"),
    [
        ("2021-03-12T20:59:00", {}, "2021-03-12"),
        ("2021-03-12T21:00:00", {}, "2021-03-12"),
        ("2021-03-13T16:30:00", {}, "2021-03-15"),
        ("2021-03-15T20:01:00", {}, "2021-03-16"),
        ("2021-11-26T18:30:00", {}, "2021-11-29"),
        ("2021-03-12T20:45:00", {"minutes_before_close": 30}, "2021-03-15"),
        ("2021-03-12T17:00:00", {"exchange": "XLON"}, "2021-03-15"),
        ("2021-03-11T23:00:00", {"exchange": "XSHG"}, "2021-03-12"),
    ],
)
def test_a_post_belongs_to_the_first_cutoff_at_or_after_it(time, market, session):
    assert session_of(time, **market) == session


def test_an_unknown_exchange_is_named():
    with pytest.raises(UserError, match=r"market\.exchange"):
        session_of("2021-03-12T20:59:00", exchange="Wall Street")


@pytest.mark.parametrize(("usual", "last", "down"), [(30, 2, True), (30, 3, False), (19, 0, False)])
def test_the_feed_is_down_under_a_tenth_of_a_busy_median(usual, last, down):
    days = calendar.sessions(MarketSettings(), date(2021, 3, 1), date(2021, 3, 5))
    times = days.select(pl.col("session").repeat_by(pl.Series([usual] * 4 + [last])).explode())
    feed = outages.feed_status(times, days, MarketSettings())
    assert feed["feed_down"].to_list() == [False] * 4 + [down]


def test_daily_sentiment_counts_weights_and_leaves_quiet_sessions_null(lake):
    good, bad = "$A great strong quarter", "$A terrible awful quarter"
    frame = posts(
        ("2021-03-01T14:00:00", good),
        ("2021-03-01T15:00:00", bad),
        ("2021-03-01T16:00:00", "$A on Tuesday"),
        ("2021-03-01T17:00:00", f"RT @a: {good}"),
        ("2021-03-03T17:00:00", f"RT @a: {good}"),
        author=["a", "a", "b", "c", "d"],
        is_repost=[False, False, False, True, True],
        reposts=[0, 9000, 0, 0, 0],
    )
    built(lake, frame, bars("A", [10] * 9))
    up, down, *_ = lake.read("tweet_sentiment").sort("created_at")["vader"]
    busy, quiet, echo = lake.read("daily_sentiment").sort("session").to_dicts()
    assert (busy["raw_count"], busy["post_count"], busy["author_count"]) == (4, 3, 2)
    assert busy["vader_mean"] == pytest.approx((up + down) / 3)
    assert busy["vader_weighted_mean"] == pytest.approx((2 * up + down) / 4)
    assert busy["vader_polar_mean"] == pytest.approx((up + down) / 2)
    assert busy["vader_std"] == pytest.approx(pl.Series([up, down, 0.0]).std(ddof=0))
    assert busy["vader_bullish_share"] == busy["vader_bearish_share"] == pytest.approx(1 / 3)
    assert busy["latest_post_at"].hour == 16
    assert (quiet["post_count"], quiet["sswn_mean"]) == (0, None)
    assert (echo["raw_count"], echo["post_count"]) == (1, 0)


def test_an_outage_has_null_counts(small_lake_template):
    down = small_lake_template.read("feed_sessions").filter("feed_down")["session"]
    daily = small_lake_template.read("daily_sentiment")
    assert len(down) >= 3
    assert set(daily.filter(pl.col("post_count").is_null())["session"]) == set(down)
