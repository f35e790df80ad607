"""Series that are not the lake's exchange's, and exchanges that are not like New York's."""

from datetime import date, timedelta

import polars as pl
import pytest

from tests.support import built, posts
from tweetstock_dagster.engine import execute, pieces
from tweetstock_dagster.engine.stage import Scope
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market import calendar
from tweetstock_dagster.market.weekends import weekend_traders
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.stages.market import listings, sessions
from tweetstock_dagster.stages.timing import posts_of_sessions

FIRST = date(2021, 6, 10)


def series(ticker, days, closes=None):
    closes = closes or [100 + number for number in range(len(days))]
    frame = pl.DataFrame({"session": days, "close": pl.Series(closes, dtype=float)})
    return frame.with_columns(ticker=pl.lit(ticker), adj_close="close")


def days(count, weekdays="1234567", first=FIRST):
    every = (first + timedelta(number) for number in range(count))
    return [day for day in every if str(day.isoweekday()) in weekdays]


def test_a_coins_later_close_stays_out_of_a_stock_exchanges_features(lake):
    acme = series("ACME", days(7, "12345"), [100, 100, 100, 101, 101])
    coin = series("BTC-USD", days(7), [1000] * 4 + [1100] * 3)
    built(lake, None, pl.concat([acme, coin]), stages=["labels"])
    features = lake.read("price_features")
    assert features.filter(session=date(2021, 6, 14))["market_return"].to_list() == [0]
    assert set(features["ticker"]) == set(lake.read("labels")["ticker"]) == {"ACME"}
    assert "BTC-USD: they trade at weekends" in listings.compute(lake, Scope()).metadata["note"]


WEEKDAYS = days(400, "12345")


@pytest.mark.parametrize(
    ("exchange", "bar_days", "is_foreign"),
    [
        ("XNYS", days(400), True),
        ("XNYS", days(400, "71234"), True),
        ("XNYS", WEEKDAYS + days(40, first=FIRST + timedelta(400)), True),
        ("XNYS", WEEKDAYS, False),  # With bars on its holidays.
        ("XNYS", [*days(7, "12345"), date(2021, 6, 12)], False),
        ("XNYS", [*days(21, "12345"), date(2021, 6, 12), date(2021, 6, 13)], False),
        ("XNYS", WEEKDAYS + days(400, "6")[::5], False),
        ("XSAU", days(400, "71234"), False),
        ("XSAU", WEEKDAYS, True),
        ("XSAU", days(400, "71234", date(2020, 1, 5)), False),
        (
            "XTAE",
            days(200, "71234", date(2025, 6, 15)) + days(99, "12345", date(2026, 1, 5)),
            False,
        ),
        ("24/7", days(400), False),
    ],
)
def test_only_regular_bars_on_the_exchanges_weekend_disqualify(exchange, bar_days, is_foreign):
    market = MarketSettings(exchange=exchange)
    known = calendar.sessions(market, date(2020, 1, 1), date(2026, 12, 31))["session"]
    assert weekend_traders(series("A", bar_days), known) == (["A"] if is_foreign else [])


def test_a_stock_whose_weekends_repeat_fridays_close_is_this_exchanges():
    stock = series("A", WEEKDAYS).upsample("session", every="1d").fill_null(strategy="forward")
    known = calendar.sessions(MarketSettings(), date(2021, 1, 1), date(2022, 12, 31))["session"]
    assert weekend_traders(stock, known) == []


def test_a_lake_that_never_closes_counts_every_post_and_labels_every_day(lake, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_POSTS", 1)
    lake = lake.configure({"market": {"exchange": "24/7"}})
    frame = posts(
        ("2021-06-26T00:00:00", "$BTC on Saturday"),
        ("2021-06-27T23:59:59", "$BTC.X on Sunday"),
        ("2021-07-01T00:00:00", "$btc as the month turns"),
    )
    built(lake, frame, series("BTC-USD", days(30)), stages=["feature_panel", "labels"])
    daily = lake.read("daily_sentiment").filter(ticker="BTC-USD").sort("session")
    assert daily["session"].to_list() == days(6, first=date(2021, 6, 26))
    assert daily["post_count"].to_list() == [1, 1, 0, 0, 0, 1]
    assert len(lake.read("feature_panel")) == 6
    assert lake.read("labels")["direction_1d"].sum() == 29


def test_sunday_is_a_session_where_the_exchange_trades_on_it(lake):
    lake = lake.configure({"market": {"exchange": "XSAU"}})
    frame = posts(("2021-06-10T11:00:00", "$A on Thursday"), ("2021-06-11T11:00:00", "$A Friday"))
    built(lake, frame, series("A", days(14, "71234")), stages=["feature_panel", "labels"])
    sunday = date(2021, 6, 13)
    assert sorted(lake.read("feature_panel")["session"]) == [FIRST, sunday]
    assert lake.read("daily_sentiment")["post_count"].to_list() == [1, 1]
    label = lake.read("labels").filter(session=FIRST)["forward_return_1d"]
    assert label.item() == pytest.approx(0.01)


def test_a_cutoff_on_the_day_before_its_session_loses_no_post(lake):
    lake = lake.configure({"market": {"exchange": "XTKS", "minutes_before_close": 720}})
    # Golden Week, 2019: the session after Friday 26 April was on 7 May.
    frame = posts(("2019-04-25T20:00:00", "$A"), ("2019-05-08T20:00:00", "$A again"))
    built(lake, frame, stages=["raw_tweets"])
    day = date(2019, 5, 7)
    assert len(posts_of_sessions(lake, day, day, ["created_at"])) == 1


@pytest.fixture
def short_calendar(monkeypatch):
    """Singapore's calendar, as if its holidays were known until 2021 only."""
    import pandas as pd
    from exchange_calendars.exchange_calendar_xses import XSESExchangeCalendar as kind

    monkeypatch.setattr(kind, "bound_max", classmethod(lambda _: pd.Timestamp("2021-12-31")))
    calendar._calendar.cache_clear()
    yield "XSES"
    calendar._calendar.cache_clear()


@pytest.mark.parametrize("time", ["2021-12-31T20:00:00", "2022-06-01T02:00:00"])
def test_posts_after_the_calendar_stop_the_run_until_it_is_longer(
    lake, short_calendar, monkeypatch, time
):
    lake = lake.configure({"market": {"exchange": short_calendar}})
    frame = posts(("2021-12-29T02:00:00", "$A"), (time, "$A later"))
    with pytest.raises(UserError, match=r"no session.*ends with .* 2021-12-31.*upgrade"):
        built(lake, frame, stages=["session_tweets"])

    monkeypatch.undo()
    monkeypatch.setattr(calendar, "edition", lambda: "newer")
    calendar._calendar.cache_clear()
    execute.build(lake, stages=["session_tweets"])
    assert len(lake.read("session_tweets")) == 2


def test_posts_and_bars_before_the_calendar_are_reported(lake, tweetstock):
    lake = lake.configure({"market": {"exchange": "XSAU"}})
    built(lake, None, series("A", days(30, "71234", date(2020, 12, 20))), stages=["sessions"])
    assert "begins on 2021-01-01" in sessions.compute(lake, Scope()).metadata["note"]
    with pytest.raises(UserError, match="begins on 2021-01-01"):
        built(lake, posts(("2020-12-30T10:00:00", "$A"), ("2021-01-05T10:00:00", "$A again")))
    assert "have no session" in tweetstock("status").stdout
