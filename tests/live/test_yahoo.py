"""Through the real yfinance, whose HTTP client is pointed at a loopback server."""

from datetime import UTC, date, datetime
from types import SimpleNamespace
from urllib.parse import urlsplit

import pandas as pd
import polars as pl
import pytest
import yfinance
from curl_cffi.requests import Session
from polars.testing import assert_frame_equal

from tests.live.server import DROP, Reply, serving
from tests.market.hours import intraday_bars
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market import intraday
from tweetstock_dagster.market.prices import merge
from tweetstock_dagster.sources.ledger import selections
from tweetstock_dagster.sources.live import SOURCES, TransientError, yahoo

DAYS = pd.bdate_range("2020-11-02", "2021-03-19", tz="America/New_York", name="Date")


def error(status, code):
    return Reply(status, {"chart": {"result": None, "error": {"code": code, "description": code}}})


def bars(close=100.0):
    columns = dict.fromkeys(("Open", "High", "Low", "Close", "Adj Close"), close)
    return pd.DataFrame(columns | {"Volume": 1_000}, index=DAYS)


class Yahoo:
    """Answers with each ticker's `faults` first, then with its `history` up to `now`."""

    def __init__(self, lake):
        self.lake, self.history, self.faults, self.starts = lake, {}, {}, []
        self.now = datetime(2021, 3, 10, 22, tzinfo=UTC)
        self.hours, self.hourly_starts = intraday_bars("2021-03-01", "2021-03-19"), []

    def __call__(self, request):
        route, _, name = request.path.rpartition("/")
        if route != "/v8/finance/chart":
            return Reply(200, b"crumb")
        if self.faults.get(name):
            return self.faults[name].pop(0)
        if name not in self.history:
            return error(404, "Not Found")
        first = datetime.fromtimestamp(int(request.query.get("period1", 0)), UTC)
        if request.query.get("interval") == "1h":
            self.hourly_starts.append(f"{first:%Y-%m-%d}")
            return Reply(200, {"chart": {"result": [self.hourly(name, first)], "error": None}})
        if "period1" in request.query:
            self.starts.append(f"{first:%Y-%m-%d}")
        return Reply(200, {"chart": {"result": [self.chart(name, first)], "error": None}})

    def chart(self, name, first):
        shown = self.history[name].loc[f"{first:%Y-%m-%d}" : f"{self.now:%Y-%m-%d}"]
        values = shown.astype(object).where(shown.notna(), None).rename(columns=str.lower)
        quote = values.to_dict("list")
        adjusted = {"adjclose": quote.pop("adj close")}
        return {
            "meta": {
                "currency": "USD",
                "instrumentType": "EQUITY",
                "exchangeTimezoneName": "America/New_York",
            },
            "timestamp": [int(day.timestamp()) + 34_200 for day in shown.index],
            "indicators": {"quote": [quote if len(shown) else {}], "adjclose": [adjusted]},
        }

    def hourly(self, name, first):
        """With the bar in progress, and then a row for the latest trade."""
        shown = self.hours.filter(pl.col("starts_at").is_between(first, self.now))
        latest = shown[-1].with_columns(
            starts_at=pl.min_horizontal("ends_at", self.now), volume=pl.lit(0, pl.Int64)
        )
        rows = pl.concat([shown, latest])
        return self.chart(name, first) | {
            "timestamp": rows["starts_at"].dt.epoch("s").to_list(),
            "indicators": {"quote": [rows[rows.columns[3:]].to_dict(as_series=False)]},
        }

    def stored_hours(self):
        staged = selections.prices(self.lake, ["AAPL"], kind="intraday")
        return intraday.merge(staged).select(self.hours.columns)

    def poll(self, *tickers, **changes):
        changes = {"live": {"yahoo": {"tickers": tickers, **changes}}}
        return SOURCES["yahoo"](self.lake.override(changes))

    def prices(self):
        return merge(selections.prices(self.lake, self.history))


@pytest.fixture
def source(lake, monkeypatch, tmp_path):
    source, send = Yahoo(lake), Session.request
    source.history = {"AAPL": bars(), "MSFT": bars()}
    yfinance.set_tz_cache_location(str(tmp_path / "yfinance"))
    monkeypatch.setattr(yahoo, "datetime", SimpleNamespace(now=lambda zone: source.now))
    with serving(source) as loopback:

        def request(session, method, url, **options):
            return send(session, method, loopback + urlsplit(url).path, **options)

        monkeypatch.setattr(Session, "request", request)
        yield source


def test_a_failed_ticker_is_named_and_the_others_are_kept(source):
    source.history |= {"BLANK": bars(float("nan")), "EMPTY": bars().head(0)}
    summary = source.poll("GONE", "aapl", "BLANK", "EMPTY")
    assert list(summary.failed) == ["GONE", "BLANK", "EMPTY"]
    assert source.prices()["ticker"].to_list() == ["AAPL"] * summary.prices
    assert source.prices()["session"].max() == date(2021, 3, 10)


def test_a_session_that_is_still_open_has_no_bar(source):
    source.now = datetime(2021, 3, 10, 18, tzinfo=UTC)
    source.poll("AAPL")
    assert source.prices()["session"].max() == date(2021, 3, 9)


def test_hourly_bars_are_stored_once_they_have_ended(source):
    source.poll("AAPL")
    assert source.hourly_starts == []
    for clock in ("10T17:47:23", "10T20:45:00", "10T22:00:00", "15T13:31:05", "15T14:35:00"):
        source.now = datetime.fromisoformat(f"2021-03-{clock}Z")
        assert source.poll("AAPL", hourly=True).failed == {}
        ended = source.hours.filter(pl.col("ends_at") <= source.now)
        assert_frame_equal(source.stored_hours(), ended)
    assert source.hourly_starts[:2] == ["2019-03-13", "2021-03-09"]
    assert source.prices()["session"].max() == date(2021, 3, 12)


def test_a_bar_that_a_delayed_feed_has_not_finished_is_not_stored(source):
    source.now = datetime(2021, 3, 10, 17, 35, tzinfo=UTC)
    source.hours = source.hours.filter(pl.col("starts_at") < source.now.replace(minute=20))
    source.hours[-1, "ends_at"] = source.now.replace(minute=20)
    source.poll("AAPL", hourly=True)
    assert_frame_equal(source.stored_hours(), source.hours[:-1])


# After an error status, yfinance asks once more at once, with another cookie.
FAULTS = {
    "503": [Reply(503, b"<html>Service Unavailable</html>")] * 2,
    "JSON 500": [error(500, "Internal Server Error")] * 2,
    "401": [Reply(401, {"finance": {"error": {"code": "Unauthorized"}}})] * 2,
    "error in a 200": [error(200, "Internal Server Error")],
    "no chart": [Reply(200, {"finance": {"result": None}})],
    "null": [Reply(200, b"null")],
    "half a chart": [Reply(200, {"chart": {"result": [{}], "error": None}})],
    "page": [Reply(200, b"<html>Will be right back</html>")],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried_with_a_new_request(source, pauses, fault):
    # The first poll asks for the ticker's time zone, and the second only for bars.
    for _ in range(2):
        source.faults["AAPL"] = list(FAULTS[fault])
        summary = source.poll("AAPL")
        assert (summary.failed, summary.notes) == ({}, [])
        assert summary.prices > 0
    assert pauses == [1, 1]


@pytest.mark.parametrize("fault", [FAULTS["JSON 500"], FAULTS["no chart"], [DROP]])
def test_a_lasting_fault_names_its_ticker_and_keeps_the_rest(source, pauses, fault):
    source.faults["AAPL"] = fault * 4
    with pytest.raises(TransientError, match=r"failed for AAPL.*no prices for GONE"):
        source.poll("AAPL", "GONE", "MSFT")
    assert (set(source.prices()["ticker"]), pauses) == ({"MSFT"}, [1, 2, 4])


def test_a_rate_limit_ends_the_poll_and_keeps_what_came(source, pauses):
    source.history["F"] = bars()
    source.faults["MSFT"] = [Reply(429, b"Too Many Requests")] * 2
    with pytest.raises(TransientError, match="rate limit"):
        source.poll("AAPL", "MSFT", "F")
    assert (set(source.prices()["ticker"]), pauses) == ({"AAPL"}, [])


@pytest.mark.parametrize("omitted", [True, False], ids=["omitted", "null close"])
def test_a_missing_last_session_is_noted_and_the_next_poll_gets_it(source, omitted):
    source.poll("AAPL")
    source.now = datetime(2021, 3, 19, 22, tzinfo=UTC)
    source.history["AAPL"].loc[DAYS[-1], ["Close", "Adj Close"]] = None
    if omitted:
        source.history["AAPL"] = bars().head(-1)
    for _ in range(2):  # The second makes the very request that the third repeats.
        (note,) = source.poll("AAPL", "MSFT").notes
        assert "no bar of 2021-03-19 for AAPL." in note

    source.history["AAPL"] = bars()
    assert source.poll("AAPL", "MSFT").notes == []
    assert len(source.prices().filter(session=date(2021, 3, 19))) == 2


def test_a_calendar_that_has_run_out_is_named(source):
    source.lake = source.lake.override({"market": {"exchange": "XSHG"}})
    source.now = datetime(2060, 6, 1, tzinfo=UTC)
    with pytest.raises(UserError, match="calendar of XSHG ends"):
        source.poll("AAPL")


def test_a_dividend_and_a_split_restate_the_history_that_was_not_fetched_again(source):
    source.poll("AAPL")
    restated = bars(25.0).assign(Volume=4_000)  # A 4:1 split, and a 2% dividend on the 15th.
    restated.loc[:"2021-03-12", "Adj Close"] = 24.5
    restated.loc["2021-03-15":, ["Open", "High", "Low", "Close", "Adj Close"]] = 24.5
    source.history["AAPL"], source.now = restated, datetime(2021, 3, 19, 22, tzinfo=UTC)
    source.poll("AAPL")

    prices = source.prices()
    assert source.starts == ["2010-01-01", "2021-02-24"]
    assert prices["adj_close"].to_list() == pytest.approx([24.5] * len(DAYS))
    assert prices["close"].to_list() == pytest.approx(restated["Close"].to_list())
    assert set(prices["volume"]) == {4_000}
    assert prices["break_reason"].count() == 0


def test_an_earlier_start_fetches_the_older_history(source):
    source.poll("AAPL", since="2021-02-01")
    source.poll("AAPL", since="2020-12-01")
    assert source.prices()["session"].min() == date(2020, 12, 1)
