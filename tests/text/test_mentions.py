from datetime import date

import pytest

from tests.support import bars, built, posts
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.request import parse_request
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market.relatives import aliases_for
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.text.cashtags import cashtags_of
from tweetstock_dagster.text.mentions import find_mentions


def mentions(text, priced=(), source=(), day="2021-11-01", **settings):
    market = MarketSettings(**settings)
    frame = posts((f"{day}T12:00:00", text), source_tickers=[list(source)])
    frame = frame.with_columns(cashtags=cashtags_of(frame["text"]))
    aliases = aliases_for(market, {*priced, *market.tickers}, priced)
    found = find_mentions(frame, aliases, market.names)
    return {row["ticker"]: (row["matched_by"], row["disagrees"]) for row in found.to_dicts()}


@pytest.mark.parametrize(
    ("text", "priced", "tickers"),
    [
        ("$GOOGL $goog", "GOOG", "GOOG"),
        ("$GOOG", "GOOGL", "GOOGL"),
        ("$GOOGL $GOOG", "GOOG GOOGL", "GOOGL GOOG"),
        ("$GOOGL", "AAPL", "GOOGL"),
        ("$TOT", "TTE", "TTE"),
        ("$TTE", "TOT", "TOT"),
        ("$FB", "META", "META"),
        ("$FB", "FB META", "FB"),
        ("$RDS.A $RDS-B $RDSa $RDSB", "SHEL", "SHEL"),
        ("$RDS.A", "RDS-B", "RDS-B"),
        ("$BRK.B $BRKB $BRK", "BRK-A", "BRK-A"),
        ("$BRKA $BRKB", "BRK-A BRK-B", "BRK-A BRK-B"),
        ("$MOG.B", "MOG-A", "MOG-A"),
        ("$^GSPC $SPX $EURUSD=X $EURUSD", "^GSPC EURUSD=X", "^GSPC EURUSD=X"),
        ("$BTC.X $BTC", "BTC-USD", "BTC-USD BTC"),
    ],
)
def test_a_relative_joins_the_ticker_with_prices_unless_it_has_its_own(text, priced, tickers):
    assert list(mentions(text, priced.split())) == tickers.split()


def test_around_the_clock_a_coins_bare_symbol_is_the_coin():
    found = mentions("$BTC $btc.x $BTCUSD $ETH", ["BTC-USD"], exchange="24/7")
    assert list(found) == ["BTC-USD", "ETH"]
    assert list(mentions("$BTC.X", ["BTC"], exchange="24/7")) == ["BTC"]
    assert list(mentions("$BTC.X", ["BTC-USD"], exchange="24/7", tickers=["BTC"])) == ["BTC-USD"]


def test_without_prices_tracked_classes_stay_apart_and_a_renaming_joins():
    tickers = ["GOOG", "GOOGL", "FB", "META", "FOX"]
    assert list(mentions("$GOOG $GOOGL $FB $FOXA", tickers=tickers)) == [
        "GOOG",
        "GOOGL",
        "META",
        "FOX",
    ]


@pytest.mark.parametrize(
    ("text", "priced", "day", "ticker"),
    [
        ("$FB", "META", "2022-08-01", "META"),
        ("$FB", "META", "2025-08-01", "FB"),
        ("$META", "FB", "2025-08-01", "META"),
        ("$WLP", "ELV", "2014-06-02", "ELV"),
        ("$XYZ", "SQ", "2024-06-03", "XYZ"),
        ("$XYZ", "SQ", "2025-02-03", "SQ"),
        ("$META", "META", "2021-11-01", "METV"),
        ("$META", "META", "2023-01-05", "META"),
    ],
)
def test_a_symbol_is_its_holders_of_the_day(text, priced, day, ticker):
    assert list(mentions(text, [priced], day=day)) == [ticker]


def test_a_ticker_column_has_the_symbols_of_a_later_day():
    assert list(mentions("", ["META"], source=["META"])) == ["META"]
    assert list(mentions("", ["FB"], source=["META"])) == ["FB"]


def test_the_users_aliases_are_dated_and_come_first():
    aliases = [{"symbol": "$old", "ticker": "new", "since": date(2021, 6, 1)}]
    assert list(mentions("$OLD", aliases=aliases)) == ["NEW"]
    assert list(mentions("$OLD", aliases=aliases, day="2021-05-31")) == ["OLD"]
    apart = [{"symbol": "GOOGL", "ticker": "GOOGL"}]
    assert list(mentions("$GOOGL", ["GOOG"], aliases=apart)) == ["GOOGL"]


def test_company_names_are_whole_words_in_any_case():
    names = {"AAPL": ["Apple", "iPhone"], "PG": ["Procter & Gamble"], "T": ["AT&T"]}
    assert set(mentions("APPLE's up; procter & gamble too", names=names)) == {"AAPL", "PG"}
    assert mentions("pineapple for @apple at http://apple.invalid", names=names) == {}


def test_a_ticker_column_that_the_text_contradicts_is_a_disagreement():
    assert mentions("$AMZN is flying", source=["PG"]) == {
        "AMZN": ("cashtag", False),
        "PG": ("source", True),
    }
    assert mentions("soap sells", source=["PG"]) == {"PG": ("source", False)}


def test_prices_for_the_other_class_take_its_posts_back(lake):
    frame = posts(("2021-03-01T14:00:00", "$GOOGL up"), ("2021-03-01T15:00:00", "$GOOG $GOOGL"))
    built(lake, frame, bars("GOOG", [10] * 3))
    counts = ["ticker", "post_count"]
    assert lake.read("daily_sentiment", counts).rows() == [("GOOG", 2)]
    assert parse_request(lake, ["googl"])[1].tickers == ("GOOG",)

    ingest_frames(lake, "more", prices=bars("GOOGL", [10] * 3))
    build(lake, stages=["daily_sentiment"])
    assert dict(lake.read("daily_sentiment", counts).rows()) == {"GOOG": 1, "GOOGL": 2}


def test_status_lists_the_cashtags_that_match_no_ticker(lake, tweetstock):
    texts = ["$GOOGL and $ZED", "$GOOG, $zed and $ABC", "more $so I can"]
    built(lake, posts(*(("2021-03-01T14:00:00", text) for text in texts)), bars("GOOG", [10] * 3))
    assert "match no ticker: $ZED (2), $ABC (1)\n" in tweetstock("status").stdout
    assert parse_request(lake, ["ZED"])[1].tickers == ("ZED",)
    with pytest.raises(UserError, match="no prices or posts for SO"):
        parse_request(lake, ["SO"])
