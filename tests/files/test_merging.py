"""What is one post and what is two, and one price series from several files."""

from datetime import date

import polars as pl
import pytest

from tests.files.support import SAMPLES, V1, bars, expected_posts, posts, rejected, take
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.sources.ledger.undo import undo


@pytest.fixture(params=[2, staging.SHARE_ROWS])
def any_shares(request, monkeypatch):
    """As in an ingest so large that its ids are compared a share at a time, and in a small one."""
    monkeypatch.setattr(staging, "SHARE_ROWS", request.param)


def test_a_blank_id_costs_no_other_id_a_digit(lake):
    take(lake, "a.csv", "id,time,text\n1369645464340660129,1615383900,a\n,1615383901,b\n")
    assert posts(lake)["post_id"][0] == "1369645464340660129"
    assert len(posts(lake)) == 2


@pytest.mark.parametrize("shared_id", ["1.36975E+18", "1369750000000000000", "1"])
def test_posts_that_share_a_spoilt_id_stay_apart(lake, any_shares, shared_id):
    take(lake, "a.csv", f"id,time,text\n{shared_id},1615383900,a\n{shared_id},1615383900,b\n")
    take(lake, "b.csv", f"id,time,text\n{shared_id},1625383900,c\n7,1615383900,a\n")
    assert sorted(posts(lake)["text"]) == ["a", "b", "c"]
    assert posts(lake)["post_id"].n_unique() == 3


def test_ids_rounded_in_a_workbook_stay_apart(lake, tmp_path):
    rows = {"id": [1.369645464340660129e18] * 2, "time": [1615383900] * 2, "text": ["a", "b"]}
    pl.DataFrame(rows).write_excel(tmp_path / "a.xlsx")
    ingest(lake, [tmp_path / "a.xlsx"])
    assert sorted(posts(lake)["text"]) == ["a", "b"]


def test_a_copy_without_ids_is_reported_as_duplicates(lake, any_shares):
    ingest(lake, [V1])
    taken = ingest(lake, [SAMPLES / "posts/kaggle_stock_tweets.csv"]).taken["posts"]
    assert (taken.rows, taken.duplicates, len(posts(lake))) == (7, 7, 6)


def test_one_message_from_two_accounts_is_two_posts(lake):
    take(lake, "a.csv", "user,time,text\nann,1615383900,buy $F\nbob,1615383900,buy $F\n")
    assert len(posts(lake)) == 2


def test_the_whole_text_wins_over_a_cut_one(lake):
    whole = expected_posts().row(4, named=True)
    cut = f'"{whole["text"][:100]}… https://t.co/x",2021-03-17 01:30 UTC'
    take(lake, "a.csv", f"text,time,id\n{cut},{whole['post_id']}\n")
    take(lake, "b.csv", f"text,time\n{cut}\n")
    ingest(lake, [SAMPLES / "posts/kaggle_stock_tweets.csv"])
    assert len(posts(lake)) == 6
    assert posts(lake).select("post_id", "text").row(4) == (whole["post_id"], whole["text"])


def test_an_id_is_unique_across_months_after_each_run_and_undo(lake, any_shares):
    def days():
        build(lake, stages=["raw_tweets"])
        rows = lake.read("raw_tweets").filter(post_id="1369645464340660129")
        return rows["created_at"].dt.date().to_list()

    ingest(lake, [V1])
    assert days() == [date(2021, 3, 10)]
    take(lake, "late.csv", "id,time,text\n1369645464340660129,2021-05-01T10:00Z,moved\n")
    assert days() == [date(2021, 5, 1)]
    undo(lake, [lake.root.parent / "files/late.csv"])
    assert days() == [date(2021, 3, 10)]


def series(header, first_day, *rows):
    return f"Date,{header}\n" + "".join(
        f"2021-03-{d:02},{r}\n" for d, r in enumerate(rows, first_day)
    )


def returns(lake):
    change = (pl.col("adj_close").pct_change() * 100).round(2).cast(pl.String)
    return bars(lake).select(pl.coalesce("break_reason", change)).to_series().to_list()[1:]


CASES = {
    "dividend": ([series("Close", 1, 100, 99), series("Close", 1, 99, 99)], ["0.0"]),
    "dividend, later file": (
        [series("Close,Adj Close", 1, "98,98", "100,100"), series("Adj Close", 2, 99, 99)],
        ["2.04", "0.0"],
    ),
    "adjusted wins over longer": (
        [series("Close", 1, 100, 99, 99), series("Close,Adj Close", 1, "100,99", "99,99")],
        ["0.0", "0.0"],
    ),
    "restated for a split": (
        [series("Close", 1, 400, 404), series("Close", 2, 101, 101)],
        ["1.0", "0.0"],
    ),
    "provisional close": (
        [series("Open,Close", 1, "99,100", "101,98"), series("Open,Close", 2, "101,102", "99,102")],
        ["2.0", "0.0"],
    ),
    "provisional close, then a dividend": (
        [
            series("Open,Close,Adj Close", 1, "99,100,100", "101,98,98"),
            series("Open,Close,Adj Close", 2, "101,102,100.98", "99,100.98,100.98"),
        ],
        ["2.0", "0.0"],
    ),
    "split, unadjusted": ([series("Close", 1, 400, 101, 101)], ["suspected_split", "0.0"]),
    "reverse split": ([series("Close", 1, 1, 10.5)], ["suspected_split"]),
    "crash, adjusted": ([series("Close,Stock Splits", 1, "400,0", "100,0")], ["-75.0"]),
    "one more day": (
        [series("Close,Adj Close", 1, "100,90"), series("Close,Adj Close", 2, "110,99")],
        ["10.0"],
    ),
    "no overlap, other basis": (
        [series("Close,Adj Close", 1, "100,100"), series("Close,Adj Close", 2, "100,90")],
        ["new_basis"],
    ),
    "no overlap, split between": (
        [series("Close,Adj Close", 1, "400,400"), series("Close,Adj Close", 2, "101,101")],
        ["suspected_split"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_price_bases(lake, case):
    files, want = CASES[case]
    for number, content in enumerate(files):
        take(lake, f"{number}/A.csv", content)
    assert returns(lake) == want


def test_a_corrected_file_replaces_the_values_of_its_earlier_versions(lake):
    take(lake, "A.csv", series("Close", 1, 90, 91.8, 93))
    for close in (92.7, 92.1, 92.2, 92.3, 92.4):
        summary = take(lake, "A.csv", series("Close", 1, 90, close, 93))
        assert "0 new, 3 duplicates (1 with another close)" in summary.lines()[1]
        assert bars(lake)["close"].to_list() == [90, close, 93]
    for close in (91.8, 92.4):
        assert not take(lake, "A.csv", series("Close", 1, 90, close, 93)).replaced
        build(lake, stages=["prices"])
        assert lake.read("prices")["close"].to_list() == [90, close, 93]


def test_an_impossible_bar_is_listed_and_never_preferred(lake):
    take(lake, "new/A.csv", series("High,Low,Close", 1, "6,4,5", "4,6,5", "6,4,-5", "6,4,5"))
    take(lake, "old/A.csv", series("High,Low,Close", 1, "6,4,5", "6,4,5"))
    assert rejected(lake) == [(3, "the high is below the low"), (4, "a price is zero or negative")]
    build(lake, stages=["prices"])
    kept = lake.read("prices").sort("session").select(pl.col("session").dt.day(), "high")
    assert kept.rows() == [(1, 6), (2, 6), (4, 6)]
