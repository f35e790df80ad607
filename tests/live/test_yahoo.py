"""yfinance's addresses are fixed, so it is replaced at its call."""

from datetime import UTC, date, datetime
from json import JSONDecodeError
from types import SimpleNamespace

import pandas as pd
import pytest
import yfinance
from yfinance.exceptions import YFRateLimitError, YFTzMissingError

from tweetstock_dagster.market.prices import merge
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.live import SOURCES, TransientError, yahoo

DAYS = pd.bdate_range("2020-11-02", "2021-03-19", tz="America/New_York", name="Date")


def bars(close=100.0):
    columns = dict.fromkeys(("Open", "High", "Low", "Close", "Adj Close"), close)
    return pd.DataFrame(columns | {"Volume": 1_000}, index=DAYS)


class Yahoo:
    """Answers with each ticker's `faults` first, then with its `history` up to `now`."""

    def __init__(self, lake):
        self.lake, self.history, self.faults, self.starts = lake, {}, {}, []
        self.now = datetime(2021, 3, 10, 22, tzinfo=UTC)

    def ticker(self, name):
        def history(start, end, auto_adjust, **options):
            assert not auto_adjust
            assert not yfinance.config.debug.hide_exceptions
            self.starts.append(start)
            if self.faults.get(name):
                raise self.faults[name].pop(0)
            if name not in self.history:
                raise YFTzMissingError(name)
            return self.history[name].loc[start : f"{self.now:%Y-%m-%d}"]

        return SimpleNamespace(history=history)

    def poll(self, *tickers, **changes):
        changes = {"live": {"yahoo": {"tickers": tickers, **changes}}}
        return SOURCES["yahoo"](self.lake.override(changes))

    def prices(self):
        return merge(staging.prices(self.lake, self.history))


@pytest.fixture
def source(lake, monkeypatch):
    source = Yahoo(lake)
    source.history = {"AAPL": bars(), "MSFT": bars()}
    monkeypatch.setattr(yfinance, "Ticker", source.ticker)
    monkeypatch.setattr(yahoo, "datetime", SimpleNamespace(now=lambda zone: source.now))
    return source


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


def test_a_server_fault_and_a_dropped_connection_are_retried(source, pauses):
    source.faults["AAPL"] = [JSONDecodeError("", "<html>503", 0), ConnectionResetError()]
    assert source.poll("AAPL").prices == len(source.prices()) > 0
    assert pauses == [1, 2]


def test_a_lasting_fault_names_its_ticker_and_keeps_the_rest(source):
    source.faults["AAPL"] = [ConnectionResetError()] * 4
    with pytest.raises(TransientError, match="AAPL"):
        source.poll("AAPL", "MSFT")
    assert set(source.prices()["ticker"]) == {"MSFT"}


def test_a_rate_limit_ends_the_poll_and_keeps_what_came(source, pauses):
    source.faults["MSFT"] = [YFRateLimitError()]
    with pytest.raises(TransientError, match="rate limit"):
        source.poll("AAPL", "MSFT", "F")
    assert (set(source.prices()["ticker"]), len(source.starts), pauses) == ({"AAPL"}, 2, [])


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
