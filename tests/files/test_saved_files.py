"""Files as people save them: the same result, or a message that names the option."""

import re
from datetime import UTC, date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.files.support import (
    SAMPLES,
    YAHOO,
    bars,
    expected_bars,
    expected_posts,
    posts,
    refusal,
    rejected,
    take,
)
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.formats.numbers import parse_numbers
from tweetstock_dagster.sources.formats.tickers import in_cells, ticker_in_name
from tweetstock_dagster.sources.formats.times import parse_dates, parse_times
from tweetstock_dagster.sources.ledger import selections
from tweetstock_dagster.sources.options import Options

SAVINGS = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "capitals and spaces": lambda text: text.upper().replace(",", " , "),
    "title rows": lambda text: f"sep=,\nPrices,,\nDate,2024-01-05\n\n{text},,,,,,\n\n",
    "unnamed index": lambda text: text.removeprefix("Date"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "day first": lambda text: re.sub(r"2021-03-(\d\d)", r"\1/03/21", text),
    "month name": lambda text: re.sub(r"2021-03-(\d\d)", r'"March \1, 2021"', text),
    "serial": lambda text: re.sub(r"2021-03-(\d\d)", lambda m: str(44255 + int(m[1])), text),
    "thousands": lambda text: re.sub(r"\d{8,}", lambda m: f'"{int(m[0]):,}"', text),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_saved_prices(lake, saving):
    take(lake, "AAPL.csv", SAVINGS[saving](YAHOO.read_text()))
    assert_frame_equal(bars(lake).drop("break_reason"), expected_bars("AAPL"), abs_tol=1e-4)
    assert [reason for _, reason in rejected(lake)] == ["no close"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_saved_posts(lake, encoding):
    text = (SAMPLES / "posts/kaggle_Tweet.csv").read_text("utf-8").replace("😀", "€")
    take(lake, "posts.csv", text.replace("\n", "\r\n").encode(encoding))
    assert posts(lake)["text"].equals(expected_posts()["text"].str.replace("😀", "€"))


@pytest.mark.parametrize(
    "value",
    [
        "2021-03-15T20:01:00.000Z",
        "2021-03-16 01:31:00+05:30",
        "20210315T200100Z",
        "Mon Mar 15 13:01:00 PDT 2021",
        "Mon, 15 Mar 2021 21:01:00 +0100",
        "Mon Mar 15 2021 16:01:00 GMT-0400 (Eastern Daylight Time)",
        "Mar 15, 2021 · 8:01 PM UTC",
        "3/15/2021 4:01 pm",
        "15.03.2021 16:01",
        "2021-03-15 1:01\u202fPM PT",
        "2021-03-15 15:01 (Central Time)",
        "2021-03-16 05:01 Asia/Tokyo",
        "44270.667361111",
        "44270 16:01",
        "1615838460.0",
        "1615838460000",
        "1615838460000000000",
    ],
)
def test_time_spellings(value):
    times = parse_times(pl.Series([value, "soon", None]), "America/New_York")
    assert times.to_list() == [datetime(2021, 3, 15, 20, 1, tzinfo=UTC), None, None]


def test_a_vague_time_is_never_earlier_than_the_truth():
    times = parse_times(pl.Series(["2021-11-07 01:30", "2021-03-15"]), "America/New_York")
    assert times.dt.strftime("%F %T").to_list() == ["2021-11-07 06:30:00", "2021-03-16 03:59:59"]


def test_a_bar_keeps_the_date_as_written():
    assert parse_dates(pl.Series(["2021-03-15 00:00:00+01:00"]))[0] == date(2021, 3, 15)


def test_midnights_that_were_converted_to_utc_keep_their_sessions():
    days = parse_dates(pl.Series(["2021-03-11 23:00:00+00:00", "2021-03-14 23:00:00+00:00"]))
    assert days.to_list() == [date(2021, 3, 12), date(2021, 3, 15)]


def test_number_spellings():
    point = pl.Series(["$1,234.50", "81.25M", "1e3", "1 000", "-0.5", "n/a", "1.2.3", "inf"])
    assert parse_numbers(point).to_list() == [1234.5, 81.25e6, 1e3, 1e3, -0.5, None, None, None]
    assert parse_numbers(pl.Series(["1.234,5 €", "1.234"])).to_list() == [1234.5, 1234]


@pytest.mark.parametrize(
    ("content", "option", "answer", "want"),
    [
        ("Date,Close\n03/04/2021,5\n", "--date-order", {"date_order": "dmy"}, ("2021-04-03", 5)),
        ("Date,Close\n21-03-15,5\n", "--date-order", {"date_order": "ymd"}, ("2021-03-15", 5)),
        ("Date;Close\n2021-03-15;1.234\n", "--decimal", {"decimal": "comma"}, ("2021-03-15", 1234)),
        ("Date,Kurs\n2021-03-15,5\n", "--map", {"columns": {"close": "kurs"}}, ("2021-03-15", 5)),
    ],
)
def test_ambiguous_prices_name_their_option(lake, content, option, answer, want):
    assert option in refusal(lake, "AAPL.csv", content)
    take(lake, "AAPL.csv", content, **answer)
    assert bars(lake).select(pl.col("session").cast(pl.String), "close").rows() == [want]


def test_a_later_piece_settles_the_order_of_dates(lake, monkeypatch):
    monkeypatch.setattr("tweetstock_dagster.sources.files.grid.PIECE_ROWS", 1)
    take(lake, "A.csv", "Date,Close\n01/03/2021,5\n15/03/2021,5\n01/04/2021,5\n")
    assert bars(lake)["session"].dt.month().to_list() == [3, 3, 4]


def test_a_corrected_zone_replaces_the_first_reading(lake):
    content = "When,Said\n2021-03-15 16:01,hello\n"
    columns = {"time": "When", "text": "Said"}
    assert "--timezone" in refusal(lake, "mine.csv", content, columns=columns)
    for zone in ("UTC", "America/New_York"):
        take(lake, "mine.csv", content, columns=columns, timezone=zone)
    assert posts(lake)["created_at"].to_list() == [datetime(2021, 3, 15, 20, 1, tzinfo=UTC)]


def test_twint_takes_its_zone_from_the_id(lake):
    text = (SAMPLES / "posts/twint.csv").read_text("utf-8")
    take(lake, "twint.csv", re.sub(r"2021-03-\d\d [\d:]+ E[SD]T", "", text))
    assert posts(lake)["created_at"].equals(expected_posts()["created_at"])


@pytest.mark.parametrize(
    ("name", "ticker"),
    [
        ("raw/AAPL.csv", "AAPL"),
        ("aapl_us_d.csv", "aapl"),
        ("aapl.us.txt", "aapl"),
        ("aapl.csv", "aapl"),
        ("vod_uk_d.csv", "vod.L"),
        ("AAPL_daily.csv", "AAPL"),
        ("BTC-USD.csv", "BTC-USD"),
        ("^GSPC.csv", "^GSPC"),
        ("RELIANCE.NS.csv", "RELIANCE.NS"),
        ("EURUSD1440.csv", None),
        ("NVIDIA.csv", None),
        ("TESLA.csv", None),
        ("Ford.csv", None),
        ("bank_data.csv", None),
        ("cdr_d.csv", None),
        ("BP Stock Price History.csv", None),
        ("Alphabet C Historical Data.csv", None),
        ("data.csv", None),
        ("MSFT Historical Data (1).csv", "MSFT"),
        ("prices_BRK-B_2021.csv.gz", "BRK-B"),
        ("BRK_B.csv", "BRK-B"),
        ("7203.T.csv", "7203.T"),
        ("ALL.csv", "ALL"),
        ("AAPL/prices.csv", None),
        ("HistoricalData_1615838460.csv", None),
        ("yahoo_classic.csv", None),
        ("excel_de.csv", None),
        ("google_finance_old.csv", None),
        ("aapl.csv", "aapl"),
        *((f"{word}.csv", None) for word in ("coke", "shell", "jan", "crsp", "banks", "my-list")),
        *((f"{word}.csv", None) for word in ("OHLC", "DATA", "NYSE_daily", "USD_data")),
        *((f"prices_{word}.csv", None) for word in ("USD", "FINAL", "JAN")),
    ],
)
def test_ticker_in_name(name, ticker):
    assert ticker_in_name(name) == ticker


@pytest.mark.parametrize(
    ("cells", "want"),
    [
        (["F"] * 4 + ["Median", "Avg", "Count", "Summe"], ["F"] * 4 + [None] * 4),
        (["AAPL", "AAPL", "Aapl", "msft", None], ["AAPL", "AAPL", "AAPL", "MSFT", None]),
        (["Aapl", "Msft", "F"], ["AAPL", "MSFT", "F"]),
        (["HKG:700", "HKEX:00005", "HKG:80737"], ["0700.HK", "0005.HK", "80737.HK"]),
    ],
)
def test_tickers_in_cells(cells, want):
    assert in_cells(pl.Series(cells)).to_list() == want


@pytest.mark.parametrize(
    "header",
    [
        "Ticker,A,B\nPrice,Close,Close\nDate,,",
        ",Close,Close\n,A,B\nDate,,",
        "Price,Close,Close\nTicker,A,B",
    ],
)
def test_other_yfinance_headers(lake, header):
    take(lake, "prices.csv", f"{header}\n2021-03-10,1,\n2021-03-11,1,2\n")
    assert bars(lake).select("ticker", "close").rows() == [("A", 1), ("A", 1), ("B", 2)]
    assert rejected(lake) == []


def test_prices_with_no_ticker_ask_for_one(lake):
    assert "--ticker" in refusal(lake, "prices.csv", YAHOO.read_text())


def test_labels_in_words_and_codes(lake):
    take(lake, "a.csv", "Tweet Text,Sentiment\nup,Positive\ndown, bearish\nhm,unsure\n")
    codes = "text,label\nflat,2\nup,1\n"
    assert "--labels" in refusal(lake, "b.csv", codes)
    take(lake, "b.csv", codes, labels={"0": "bearish", "1": "bullish", "2": "neutral"})
    labelled = selections.labels(lake).select("text", "label", "created_at").rows()
    assert labelled == [("down", -1, None), ("flat", 0, None), ("up", 1, None)]
    assert rejected(lake) == [(4, "the label is missing or unknown")]
    assert posts(lake).is_empty()


@pytest.mark.parametrize(
    ("name", "want"),
    [("sentiment140.csv", [1, 1, 1, -1, 1, -1]), ("stocktwits_stream.json", [1, 1, -1, 1])],
)
def test_labels_of_known_formats(lake, name, want):
    take(lake, name, (SAMPLES / "posts" / name).read_bytes())
    assert selections.labels(lake)["label"].to_list() == want


def test_a_column_of_scores_is_not_labels(lake):
    take(lake, "a.csv", "time,text,sentiment\n1615838460,up,0.43\n1615838461,flat,0.0\n")
    assert len(posts(lake)) == 2 and selections.labels(lake).is_empty()


@pytest.mark.parametrize(
    "option",
    [{"timezone": "Mars"}, {"columns": {"txet": "a"}}, {"labels": {"0": "x"}}, {"encoding": "hex"}],
)
def test_bad_options(option):
    with pytest.raises(UserError, match="--"):
        Options(**option)


def test_a_mistyped_map_is_not_ignored(lake):
    with pytest.raises(UserError, match="'bdoy'"):
        take(lake, "a.csv", "time,text,body\n1615838460,a,b\n", columns={"text": "bdoy"})
    assert posts(lake).is_empty()
