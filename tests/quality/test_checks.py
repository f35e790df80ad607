import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.quality.frames import WEEK, failed, valid
from tweetstock_dagster.engine.quality.checks import declared, validate
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.registry import contracts

TODAY = datetime.now(UTC).date()


@pytest.mark.parametrize("table", contracts())
def test_valid_and_empty_frames_pass_every_declared_check(lake, table):
    contract = contracts()[table]
    for frame in (valid(table).head(1), contract.empty()):
        validation = validate(lake, contract, frame)
        assert [(c.name, c.passed) for c in validation.checks] == [
            (rule.name, True) for rule in declared(contract)
        ]
        assert validation.frame.equals(frame)


@pytest.mark.parametrize("table", [name for name, c in contracts().items() if c.key])
def test_a_repeated_key_blocks(lake, table):
    check = failed(lake, table, valid(table)[[0, 0]])["unique_key"]
    assert check.blocking
    assert "2 rows, such as: repeated key" in check.detail


@pytest.mark.parametrize("column", ["post_id", "created_at", "tokens"])
def test_a_missing_required_value_blocks(lake, column):
    frame = valid("clean_tweets", WEEK[:1], **{column: [None]})
    for spoiled in (frame, frame.drop(column)):
        check = failed(lake, "clean_tweets", spoiled)["required_values"]
        assert check.blocking
        assert f"{column}=null" in check.detail


@pytest.mark.parametrize("score", [1.001, -1.001, math.nan, math.inf, -math.inf])
def test_a_score_out_of_range_blocks(lake, score):
    frame = valid("tweet_sentiment", swn=[0, -1, score, 1, 0.5])
    (check,) = failed(lake, "tweet_sentiment", frame).values()
    assert (check.name, check.blocking) == ("values_in_range", True)
    assert check.detail.startswith("1 row")
    assert "post_id=2" in check.detail


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    bounds=st.sampled_from([(-1, 1), (0, 1), (0, None), (None, 1)]),
    rows=st.lists(st.tuples(*[st.none() | st.floats(-2, 2) | st.floats()] * 2), max_size=5),
)
def test_exactly_the_rows_out_of_range_are_found(lake, bounds, rows):
    low, high = bounds
    contract = Contract("t", "", tuple(Column(n, pl.Float64, "", False, low, high) for n in "ab"))

    def fits(x):
        above = low is None or x >= low
        return math.isfinite(x) and above and (high is None or x <= high)

    (check,) = validate(lake, contract, pl.DataFrame(rows, contract.schema, orient="row")).checks
    assert [row for fault in check.faults for row in fault.rows["row"]] == [
        place for place, row in enumerate(rows) if not all(fits(x) for x in row if x is not None)
    ]


def test_an_unlisted_category_blocks(lake):
    frame = valid("clean_tweets", exclusion_reason=[None, "duplicate", "boring", None, None])
    (check,) = failed(lake, "clean_tweets", frame).values()
    assert (check.name, check.blocking) == ("allowed_values", True)
    assert "exclusion_reason=boring" in check.detail


@pytest.mark.parametrize(
    ("table", "time"), [("session_tweets", "created_at"), ("daily_sentiment", "latest_post_at")]
)
def test_a_post_after_its_cutoff_blocks(lake, table, time):
    frame = valid(table).with_columns(pl.col(time) + timedelta(microseconds=1))
    (check,) = failed(lake, table, frame).values()
    assert (check.name, check.blocking) == ("posts_before_cutoff", True)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("close", -10),
        ("close", None),
        ("adj_close", math.nan),
        ("high", math.inf),
        ("adj_close", 0),
        ("high", 9.99),
        ("volume", -1),
    ],
)
def test_an_impossible_price_is_set_aside_and_the_rest_goes_on(lake, column, value):
    frame = valid("prices", **{column: [10, 10, 10, 10, value]})
    validation = validate(lake, contracts()["prices"], frame)
    assert validation.frame.equals(frame.head(4))
    assert [(c.name, c.blocking) for c in validation.checks if not c.passed] == [
        ("possible_prices", False)
    ]


def test_closes_alone_and_rounded_ranges_are_possible(lake):
    frame = valid("prices", close=[10.01] * 5, volume=[0] * 5)
    assert not failed(lake, "prices", frame)
    assert not failed(lake, "prices", frame.drop("open", "high", "low", "volume"))


def test_missing_sessions_warn_but_weekends_and_holidays_do_not(lake):
    easter = [date(2021, 4, 1), date(2021, 4, 5)]
    other = valid("prices", WEEK[:1], ticker=["MSFT"])
    assert not failed(lake, "prices", pl.concat([valid("prices", easter), other]))

    (check,) = failed(lake, "prices", valid("prices")[[4, 0, 1]]).values()
    assert (check.name, check.blocking) == ("no_missing_sessions", False)
    assert check.faults[0].rows["key", "day"].rows() == [("AAPL", WEEK[2]), ("AAPL", WEEK[3])]


@pytest.mark.parametrize(
    ("table", "changes", "name"),
    [
        ("prices", {"break_reason": ["new_basis", "suspected_split"]}, "no_suspected_splits"),
        ("prices", {"close": [10.05, 12]}, "within_day_range"),
        ("feed_sessions", {"feed_down": [False, True]}, "no_outages"),
        ("daily_sentiment", {"raw_count": [4, 400], "post_count": [0, 9]}, "no_spam_surges"),
    ],
)
def test_warnings_name_the_session(lake, table, changes, name):
    (check,) = failed(lake, table, valid(table, WEEK[:2], **changes)).values()
    assert (check.name, check.blocking) == (name, False)
    assert check.detail.startswith("1 row")
    assert "session=2021-03-02" in check.detail


@pytest.mark.parametrize(("usual", "surge"), [(15, True), (300, False)])
def test_spam_is_a_surge_only_against_the_days_before(lake, usual, surge):
    daily = valid("daily_sentiment", raw_count=[usual, None, usual, usual, 400])
    lake.write(contracts()["daily_sentiment"], daily.head(4))
    for frame in (daily.reverse(), daily.tail(1)):
        assert ("no_spam_surges" in failed(lake, "daily_sentiment", frame)) == surge


@pytest.mark.parametrize(("age", "stale"), [(1, False), (10, True), (400, False)])
def test_a_feed_is_stale_once_late_and_until_it_has_plainly_ended(lake, age, stale):
    day = [TODAY - timedelta(age)]
    lake.write(
        contracts()["ingested_files"],
        valid("ingested_files", day, post_days=[[*day, TODAY + timedelta(900)]]),
    )
    for table, name in (("prices", "fresh_prices"), ("feed_sessions", "fresh_posts")):
        assert list(failed(lake, table, valid(table, day))) == ([name] if stale else [])
        assert not failed(replace(lake, synthetic=True), table, valid(table, day))
    assert not failed(lake, "feed_sessions", valid("feed_sessions", [day[0] - timedelta(90)]))


def test_a_contract_may_have_only_a_key_or_nothing_to_check(lake):
    frame = pl.DataFrame({"ticker": ["A", "A"], "value": [1, 2]})
    assert validate(lake, Contract("bare", "", ()), frame).checks == []
    (check,) = validate(lake, Contract("keyed", "", (), key=("ticker",)), frame).checks
    assert not check.passed


def test_threads_get_their_own_outcomes(lake):
    frames = [valid("tweet_sentiment", vader=[row % 2 * 2] * 5) for row in range(12)]
    with ThreadPoolExecutor(4) as pool:
        outcomes = pool.map(lambda frame: bool(failed(lake, "tweet_sentiment", frame)), frames)
    assert list(outcomes) == [False, True] * 6


def test_declaring_checks_and_listing_failures_import_nothing_heavy():
    script = """
import sys
from tweetstock_dagster.lake.store import Lake, contracts
from tweetstock_dagster.engine.quality import checks, results
assert checks.declared(contracts()["prices"])
assert results.failing(Lake.open()).is_empty()
assert not {"great_expectations", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
