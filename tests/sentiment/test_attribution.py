import csv
import io
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from benchmarks import attribution
from tests.support import bars, built, posts
from tweetstock_dagster import score
from tweetstock_dagster.sentiment import batches
from tweetstock_dagster.sentiment.daily import call
from tweetstock_dagster.sentiment.explain import ticker_contributions
from tweetstock_dagster.sentiment.lexicons import shipped_scorer
from tweetstock_dagster.sentiment.scorer import squeeze

NAMES = {"KO": ["Coca-Cola"], "BBY": ["Best Buy"], "AAPL": ["Apple"], "BRK.B": ["Berkshire"]}


def own(text, **options):
    return dict(score([text], by_ticker=True, **options).select("ticker", "sswn").rows())


def test_traders_phrasings_get_their_side():
    found = attribution.phrasings(Path(__file__).with_name("phrasings.txt"))
    assert len(found) > 300
    assert found.filter(call("sswn") != pl.col("label")).select("text", "ticker").rows() == []


def test_news_that_is_good_for_one_and_bad_for_another(shared):
    found = attribution.sentfin(shared / "data/labelled/sentfin.csv", held_out=False)
    found = found.filter(pl.col("label") != 0).filter(pl.col("label").n_unique().over("row") > 1)
    assert roc_auc_score(found["label"], found["sswn"]) > 0.88


def test_names_count_like_cashtags():
    named = own("APPLE's quarter was awful, coca cola and Best Buy soar. Berkshire", names=NAMES)
    assert named == own("$AAPL's quarter was awful, $KO and $BBY soar. $BRK.B")
    assert named["AAPL"] < named["BRK-B"] == 0 < named["KO"] == named["BBY"]
    nested = {"A": ["Bank"], "B": ["Bank of Acme"], "C": ["Bankia", "Bank One"]}
    assert list(own("bank of acme, bankia and a Bank of sorts", names=nested)) == ["B", "C", "A"]
    assert own("pineapple applesauce @apple http://apple.com more $so", names=NAMES) == {}


WORDS = "buy dump not up 5% from to vs 3 than over shorts and but for , . : \n 🚀 #x > / - \x02"
TICKERS = ["$AA", "$BB", "$cc"]


def texts_of(tickers):
    return st.lists(st.sampled_from([*WORDS.split(" "), *tickers * 3]), max_size=12).map(" ".join)


@settings(max_examples=15, deadline=None)
@given(st.lists(texts_of(TICKERS) | st.text(max_size=8), max_size=5))
def test_a_tickers_score_depends_on_its_own_text_only_and_is_explained(texts):
    together = score(texts, by_ticker=True)
    alone = [(row, *pair) for row, text in enumerate(texts) for pair in own(text).items()]
    assert together.select("row", "ticker", "sswn").rows() == alone
    terms = ticker_contributions(batches.as_series(texts), shipped_scorer("sswn"), {})
    for row, ticker, value in alone:
        total = terms.filter(row=row, ticker=ticker).select(pl.col("weight").sum())
        assert squeeze(total.to_numpy()).item() == pytest.approx(value, abs=1e-8)


@settings(max_examples=15, deadline=None)
@given(st.lists(texts_of(["$AA"]) | st.tuples(texts_of([]), texts_of([])).map(" $AA $BB ".join)))
def test_a_lone_ticker_or_group_has_the_whole_posts_score(texts):
    found = score(texts, by_ticker=True)
    assert found["sswn"].to_list() == pytest.approx(score(texts)["sswn"][found["row"]].to_list())


def test_rows_are_numbered_across_batches(monkeypatch):
    monkeypatch.setattr(batches, "MIN_BATCH", 2)
    monkeypatch.setattr(batches, "MAX_BATCH", 2)
    found = score(["", "$AA", None, "$BB $CC", "$DD"], by_ticker=True)
    assert found.select("row", "ticker").rows() == [(1, "AA"), (3, "BB"), (3, "CC"), (4, "DD")]


def test_very_long_posts_are_scored():
    found = own("Longs:\n" + "$AA $BB at 5\n" * 5000 + "Shorts: " + "$CC vs 3 $DD, " * 5000)
    assert found["AA"] > 0.9 > -0.9 > found["CC"]


def test_session_tweets_has_each_tickers_own_score(lake, tweetstock):
    lake = lake.configure({"market": {"names": {"KO": ["Coca-Cola"]}}})
    texts = ["dump $AAPL, buy $GOOGL 🚀 $GOOG", "Coca-Cola soars as $AAPL plunges", "$AAPL soars"]
    given = posts(
        *(("2021-03-02T15:00:00", text) for text in texts), source_tickers=[[], [], ["KO"]]
    )
    built(lake, given, bars("GOOG", [1, 2, 3]), stages=["session_tweets"])
    rows = lake.read("session_tweets").sort("post_id", "ticker")
    assert rows.select("ticker", call("sswn")).rows() == [
        ("AAPL", -1), ("GOOG", 1), ("AAPL", -1), ("KO", 1), ("AAPL", 1), ("KO", 1),
    ]  # fmt: skip
    assert rows["sswn"][2:4].to_list() == list(own(texts[1], lake=lake.root).values())[::-1]
    assert lake.read("tweet_sentiment").sort("post_id")["sswn"].equals(score(texts)["sswn"])

    terms = tweetstock("explain", "--ticker", "GOOG").stdout.partition("Strongest terms")[2]
    assert "buy" in terms and "dump" not in terms


def test_score_by_ticker_repeats_each_row_for_its_tickers(tweetstock, tmp_path):
    (tmp_path / "posts.csv").write_text("ticker,text\nx,$AA > $BB\ny,no one\nz,$CC rallies\n")
    result = tweetstock("score", tmp_path / "posts.csv", "--by-ticker")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    found = [(row["ticker_input"], row["ticker"], float(row["sswn"]) > 0) for row in rows]
    assert found == [("x", "AA", True), ("x", "BB", False), ("z", "CC", True)]
    assert "1 of 3 rows" in result.stderr


def test_explain_shows_each_tickers_terms(tweetstock):
    shown = tweetstock("explain", "swapped $AA for $BB 🚀").stdout
    sold, bought = shown.partition("AA -")[2].split("BB +")
    assert "swap" in sold and "🚀" not in sold and "🚀" in bought
