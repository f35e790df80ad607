from datetime import UTC, date, datetime, timedelta

from tests.quality.frames import WEEK, record, valid
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.quality.results import failing, forget_outside
from tweetstock_dagster.engine.stage import Scope
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.sources.ledger.frames import ingest_frames

ALL = ("",)


def check(lake, table, frame, *scope):
    record(lake, table, frame, Scope(*scope))
    return failing(lake).select("check_name", "bad_rows").rows()


def test_passes_over_other_ranges_supersede_a_failure_day_by_day(lake):
    good, bad = valid("tweet_sentiment"), valid("tweet_sentiment", vader=[0, 2, 0, 2, 0])

    def days(frame, first, last):
        return check(lake, "tweet_sentiment", frame[first : last + 1], ALL, WEEK[first], WEEK[last])

    assert days(bad, 0, 4) == [("values_in_range", 2)]
    assert days(good, 0, 0) == [("values_in_range", 2)]
    assert days(good, 1, 2) == [("values_in_range", 1)]
    assert "post_id=3" in failing(lake)["detail"][0]
    assert days(good, 3, 3) == []


def test_a_pass_for_another_ticker_or_table_supersedes_nothing(lake):
    bad = valid("daily_sentiment", WEEK[:1], vader_mean=[2])
    failure = [("values_in_range", 1)]
    assert check(lake, "daily_sentiment", bad, ("AAPL", "MSFT")) == failure
    assert check(lake, "daily_sentiment", bad.clear(), ("MSFT",)) == failure
    assert check(lake, "tweet_sentiment", valid("tweet_sentiment")) == failure
    assert check(lake, "daily_sentiment", valid("daily_sentiment"), ("AAPL",)) == []


def test_a_fault_with_no_day_or_outside_its_scope_is_cleared_by_that_scope(lake):
    scope = (("MSFT",), date(2020, 1, 1), date(2020, 1, 31))
    bad = valid("daily_sentiment", WEEK[:2], session=[None, WEEK[1]], vader_mean=[2, 2])
    assert len(check(lake, "daily_sentiment", bad, *scope)) == 2
    assert check(lake, "daily_sentiment", bad.clear(), *scope) == []


def test_failures_go_with_the_tickers_and_days_that_the_lake_no_longer_has(lake):
    tickers = ["AAPL", "AAPL", "MSFT", "AAPL", "AAPL"]
    check(lake, "daily_sentiment", valid("daily_sentiment", ticker=tickers, vader_mean=[2] * 5))
    forget_outside(lake, "daily_sentiment", Scope(("AAPL",), WEEK[1], WEEK[4]))
    forget_outside(lake, "prices", None)
    assert failing(lake)["bad_rows"].to_list() == [3]
    forget_outside(lake, "daily_sentiment", None)
    assert failing(lake).is_empty()


def test_reruns_do_not_grow_the_results(lake):
    check(lake, "tweet_sentiment", valid("tweet_sentiment"), ALL, WEEK[0], WEEK[4])
    first = lake.read("quality_results").drop("checked_at")
    check(lake, "tweet_sentiment", valid("tweet_sentiment"), ALL, WEEK[0], WEEK[4])
    assert first["passed"].to_list() == [True] * 3
    assert lake.read("quality_results").drop("checked_at").equals(first)


def test_checks_that_only_pass_again_get_a_new_time_and_no_new_rows(lake):
    stages, seen = ["stg_prices", "listings"], []
    for days in (WEEK[:2], WEEK[2:]):
        ingest_frames(lake, str(days[0]), prices=valid("prices", days))
        before = lake.version("quality_results") or 0
        build(lake, stages=stages)
        seen.append(lake.read("quality_results").filter(table_name="stg_prices"))
    assert lake.version("quality_results") == before + 1
    assert seen[1].drop("checked_at").equals(seen[0].drop("checked_at"))
    assert seen[1]["checked_at"].min() > seen[0]["checked_at"].max()


def test_a_feed_that_stops_shows_without_a_new_validation(lake):
    today = datetime.now(UTC).date()
    lake.write(contracts()["prices"], valid("prices", [today - timedelta(10)]))
    assert failing(lake)["check_name"].to_list() == ["fresh_prices"]
    lake.write(contracts()["prices"], valid("prices", [today]))
    assert failing(lake).is_empty()


def test_blocking_failures_come_first(lake):
    check(lake, "feed_sessions", valid("feed_sessions", feed_down=[True] * 5))
    failures = check(lake, "tweet_sentiment", valid("tweet_sentiment", post_id=["1"] * 5))
    assert failures == [("unique_key", 5), ("no_outages", 5)]


def test_an_impossible_bar_is_quarantined_once_and_the_warning_clears_when_it_is_mended(lake):
    bars = valid("prices", low=[10, 10, -1, 10, 10])
    ingest_frames(lake, "bad.csv", prices=bars)
    for _ in range(2):
        build(lake, stages=["prices"])
        assert len(lake.read("prices")) == 4
        assert lake.read("rejected_rows").select("file", "line").rows() == [("bad.csv", 3)]
        assert "possible_prices" in failing(lake)["check_name"]

    ingest_frames(lake, "mended.csv", prices=valid("prices"))
    build(lake, stages=["prices"])
    assert len(lake.read("prices")) == 5
    assert failing(lake).is_empty()
