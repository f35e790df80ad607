"""A correction corrects one bar, and only another basis rescales a file."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.files.support import bars, take
from tests.files.test_merging import returns, series
from tests.files.test_properties import loaded
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.sources.ledger.undo import undo

OHLC, RAW_RANGE = "Open,High,Low,Close", "Open,High,Low,Adj Close"
# The files in their order, and then the adjusted closes.
CASES = {
    "provisional, too low": (
        [series("Close", 1, 100, 100, 99), series("Close", 3, 104, 105)],
        [100, 100, 104, 105],
    ),
    "provisional, too high": (
        [series("Close", 1, 100, 100, 104), series("Close", 3, 103, 105)],
        [100, 100, 103, 105],
    ),
    "provisional, adjusted": (
        [series("Adj Close", 1, 100, 100, 99), series("Adj Close", 3, 104, 105)],
        [100, 100, 104, 105],
    ),
    "provisional, after a dividend": (
        [series("Adj Close", 1, 100, 100, 100, 99), series("Adj Close", 2, 90, 90, 91, 92)],
        [90, 90, 90, 91, 92],
    ),
    "mistyped by a factor of ten": (
        [series("Close", 1, 100, 100, 10.1), series("Close", 3, 101, 102)],
        [100, 100, 101, 102],
    ),
    "one bar, inside": (
        [series("Close", 1, 100, 10.1, 102), series("Close", 2, 101)],
        [100, 101, 102],
    ),
    "one bar, at the end": (
        [series("Close", 1, 100, 101, 1020), series("Close", 3, 102)],
        [100, 101, 102],
    ),
    "one bar, by a cent": (
        [series("Close", 1, 300, 300.01, 300), series("Close", 2, 300.02)],
        [300, 300.02, 300],
    ),
    "a whole bar in pence": (
        [series(OHLC, 1, "9,11,8,10", "900,1200,800,1100"), series(OHLC, 2, "9,12,8,11")],
        [10, 11],
    ),
    "two bars in a copy": (
        [series("Close", 1, 100, 10.1, 10.2, 103, 104), series("Close", 1, 100, 101, 102, 103)],
        [100, 101, 102, 103, 104],
    ),
    "two bars in a file of their own": (
        [series("Close", 1, 100, 10.1, 10.2, 103), series("Close", 2, 101, 102)],
        [100, 101, 102, 103],
    ),
    "a close alone, in an adjusted file": (
        [series("Close,Adj Close", 1, "100,90", "110,99", "100,90"), series("Close", 2, 101)],
        [90, 90.9, 90],
    ),
    "only the close was mistyped": (
        [series("Close,Adj Close", 1, "100,90", "100,90", "10.1,90.9"), series("Close", 3, 101)],
        [90, 90, 90.9],
    ),
    "only the adjusted close was mistyped": (
        [
            series("Close,Adj Close", 1, "100,90", "100,9", "100,90"),
            series("Close,Adj Close", 2, "100,90"),
        ],
        [90, 90, 90],
    ),
    "a bar of a file that was rescaled": (
        [series("Close", 1, 400, 440, 408), series("Close", 3, 102, 103), series("Close", 2, 404)],
        [100, 101, 102, 103],
    ),
    "a dividend beside a raw range": (
        [
            series(RAW_RANGE, 1, "99,101,98,100", "100,103,99,102"),
            series(RAW_RANGE, 2, "100,103,99,96.9", "97,98,96,96.9"),
        ],
        [95, 96.9, 96.9],
    ),
    "a provisional close beside a raw range": (
        [
            series(RAW_RANGE, 1, "99,101,98,100", "100,103,100,102"),
            series(RAW_RANGE, 2, "100,103,99,101", "97,98,96,97"),
        ],
        [100, 101, 97],
    ),
    "a revised close in an adjusted bar": (
        [
            series(f"{OHLC},Stock Splits", 1, "99,101,98,100,0", "100,103,99,102,0"),
            series(f"{OHLC},Stock Splits", 2, "100,103,99,101,0", "97,98,96,97,0"),
        ],
        [100, 101, 97],
    ),
    "raw closes after adjusted ones": (
        [series("Adj Close", 1, 99, 99), series("Close", 1, 100, 99)],
        [99, 99],
    ),
    "the last of three": (
        [series("Close", 1, 5, 6, 7), series("Close", 2, 6.5), series("Close", 1, 5, 6)],
        [5, 6, 7],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_closes(lake, case):
    files, want = CASES[case]
    for number, content in enumerate(files):
        take(lake, f"{number}/A.csv", content)
    assert bars(lake)["adj_close"].to_list() == pytest.approx(want)
    assert bars(lake)["break_reason"].count() == 0


def test_the_summary_and_a_table_give_both_values(lake, tweetstock):
    take(lake, "A.csv", series(f"{OHLC},Volume", 1, "9,12,8,10,50", "9,12,8,10,60"))
    summary = take(lake, "fix/A.csv", series("Close", 2, 11))
    assert "A's close on 2021-03-02: 11, not 10 (see price_disagreements)" in summary.lines()[-1]
    assert bars(lake).select("open", "close", "volume").row(1) == (9, 11, 60)
    build(lake, stages=["prices"])
    query = "select field, value, other_value, file like '%fix/A.csv' fix from price_disagreements"
    assert tweetstock("sql", query, "--format", "csv").stdout.split()[1:] == [
        "close,11.0,10.0,True"
    ]
    undo(lake, [lake.root.parent / "files/fix"])
    build(lake, stages=["prices"])
    assert lake.read("prices")["close"].to_list() == [10, 10]
    assert lake.read("price_disagreements").is_empty()


def test_a_volume_is_corrected_and_rounding_is_no_disagreement(lake):
    take(lake, "A.csv", series("Close,Volume", 1, "10.1234,1104000", "10.2345,5"))
    summary = take(lake, "fix/A.csv", series("Close,Volume", 1, "10.12,1.10M", "10.2345,500"))
    assert "disagree: 1." in summary.lines()[-1]
    assert bars(lake)["volume"][1] == 500


@settings(max_examples=15)
@given(
    st.lists(st.integers(9500, 10500), min_size=4, max_size=8),
    st.sampled_from([0.1, 0.5, 0.97, 1.001, 1.04, 10]),
    st.data(),
)
@pytest.mark.slow
def test_a_wrong_close_and_its_correction_leave_the_truth(cents, error, data):
    truth = [each / 100 for each in cents]
    day = data.draw(st.integers(0, len(truth) - 2))
    end = data.draw(st.integers(day + 1, len(truth) - 1).filter(lambda end: end > 1))
    wrong = [*truth[:day], round(truth[day] * error, 2), *truth[day + 1 : end]]
    fixes = [[series("Close", day + 1, truth[day])], [series("Close", end, *truth[end - 1 :])]]
    _, got = loaded([series("Close", 1, *wrong)], *data.draw(st.permutations(fixes)))
    assert got["close"].to_list() == pytest.approx(truth)


@pytest.mark.parametrize(
    ("header", "second", "want"),
    [
        ("Close", "80", "suspected_split"),
        ("Close", "75.5", "suspected_split"),
        ("Close", "70", "suspected_split"),
        ("Close", "150", "suspected_split"),
        ("Close", "88", "-12.0"),
        ("Close", "125", "25.0"),
        ("Open,Close", "80,86", "suspected_split"),
        ("Open,Close", "66.8,73", "suspected_split"),
        ("Open,Close", "150,135", "suspected_split"),
        ("Open,Close", "133,130", "suspected_split"),
        ("Open,Close", "99,80", "-20.0"),
        ("Open,Close", "98,50", "-50.0"),
        (OHLC, "100,102,99,10.1", "suspected_split"),
    ],
)
def test_splits_in_unadjusted_prices(lake, header, second, want):
    take(lake, "A.csv", series(header, 1, ",".join("100" for _ in header.split(",")), second))
    assert returns(lake) == [want]


RAW = series("Close,Volume", 1, "100,10", "51,20", "51,20", "25.5,20")


@pytest.mark.parametrize(
    ("name", "content", "want"),
    [
        ("splits.csv", "ticker,date,ratio\nA,2021-03-02,2\n", ["2.0", "0.0", "-50.0"]),
        ("A_splits.csv", "Date,Stock Splits\n2021-03-02,2:1\n", ["2.0", "0.0", "-50.0"]),
        (
            "splits.json",
            '[{"ticker": "A", "execution_date": "2021-03-04", "split_from": 1, "split_to": 2}]',
            ["-49.0", "0.0", "0.0"],
        ),
        ("s.csv", "ticker,date,ratio\nA,2021-03-04,1\n", ["suspected_split", "0.0", "-50.0"]),
        ("s.csv", "ticker,date,ratio\nA,2019-01-02,3-for-2\n", ["-49.0", "0.0", "-50.0"]),
        ("s.csv", "ticker,date,ratio\nB,2021-03-02,2\n", "unchanged"),
        ("s.csv", "ticker,date,ratio\nA,2021-03-02,1/2\n", "unchanged"),
        ("s.csv", "ticker,date,ratio\nA,2021-03-03,2\n", "unchanged"),
    ],
)
def test_a_list_of_splits_settles_doubtful_days(lake, name, content, want):
    take(lake, "A.csv", RAW)
    doubtful = returns(lake)
    assert doubtful == ["suspected_split", "0.0", "suspected_split"]
    take(lake, name, content)
    assert returns(lake) == (doubtful if want == "unchanged" else want)


def test_splits_reach_the_labels_and_can_be_taken_back(lake):
    def labelled():
        build(lake, stages=["labels"])
        return lake.read("labels").sort("session")["direction_1d"].to_list()[:3]

    take(lake, "A.csv", RAW.replace("03,51", "03,52"))
    assert labelled() == [None, 1, None]
    summary = take(lake, "splits.csv", "ticker,date,split\nA,2021-03-02,2:1\nZ,2021-03-02,2:1\n")
    assert summary.lines()[-1].endswith("count as real moves: A on 2021-03-04")
    assert labelled() == [1, 1, 0]
    assert lake.read("prices").sort("session").select("close", "volume").row(0) == (100, 20)
    assert lake.read("listings")["ticker"].to_list() == ["A"]
    undo(lake, [lake.root.parent / "files/splits.csv"])
    assert labelled() == [None, 1, None]


def test_prices_that_allow_for_a_split_are_not_adjusted_again(lake):
    take(lake, "A.csv", series("Close", 1, 50, 51))
    take(lake, "B.csv", series("Adj Close", 1, 100, 50))
    for ticker in "AB":
        take(lake, f"{ticker}_splits.csv", "Date,Stock Splits\n2021-03-02,2:1\n")
    assert bars(lake)["adj_close"].to_list() == [50, 51, 100, 50]
    assert lake.read("ingested_files").select(pl.sum("splits")).item() == 2
