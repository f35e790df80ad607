import shutil
from dataclasses import replace
from datetime import date

import polars as pl
import pytest

from tests.engine.test_incremental import run
from tests.support import assert_same_tables, bars, built, posts
from tweetstock_dagster.engine.execute import CheckFailed, build, materialize
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.engine.stage import Output, Scope
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.ledger.undo import undo
from tweetstock_dagster.stages.posts import clean_tweets

LATE_POST = posts(("2021-05-12T15:00:00", "$ZZAB a late post"), post_id=["1392494000000000000"])


def behind(lake):
    planner = Planner(lake)
    return [stage.name for stage in planner.catalog.select("features") if planner.is_behind(stage)]


def work(lake, name):
    planner = Planner(lake)
    return planner.work(planner.catalog.stages[name], Request())


def test_a_copied_lake_is_up_to_date_at_either_grain(small_lake):
    assert behind(small_lake) == []
    assert behind(small_lake.override({"operations": {"date_grain": "day"}})) == []


def test_a_late_post_rewrites_only_its_month(small_lake):
    tables = ("raw_tweets", "clean_tweets", "tweet_sentiment", "session_tweets", "prices")
    before = {path for table in tables for path in small_lake.files(table)}
    ingest_frames(small_lake, "late", LATE_POST)
    assert work(small_lake, "raw_tweets") == [Scope(("",), date(2021, 5, 1), date(2021, 5, 31))]
    by_day = small_lake.override({"operations": {"date_grain": "day"}})
    assert work(by_day, "raw_tweets") == [Scope(("",), date(2021, 5, 12), date(2021, 5, 12))]
    assert run(small_lake, until="features")["raw_tweets"].rows["raw_tweets"] < 50
    written = {path for table in tables for path in small_lake.files(table)} - before
    assert {path.parent.name for path in written} == {"part=2021-05"}
    assert behind(small_lake) == []


def test_an_overlapping_export_commits_nothing(small_lake):
    version = small_lake.version("raw_tweets")
    ingest_frames(small_lake, "again", small_lake.read("raw_tweets").head(50))
    build(small_lake, stages=["raw_tweets"])
    assert small_lake.version("raw_tweets") == version
    assert behind(small_lake) == []


def test_a_setting_or_a_deleted_table_makes_only_its_stage_stale(small_lake):
    assert behind(small_lake.override({"cleaning": {"max_cashtags": 9}})) == ["clean_tweets"]
    shutil.rmtree(small_lake.root / "tables" / "hourly_sentiment")
    assert behind(small_lake) == ["hourly_sentiment"]


def test_a_new_ticker_needs_only_its_own_partitions(small_lake):
    ingest_frames(small_lake, "new", prices=bars("NEW", [5, 6]))
    assert [scope.keys for scope in work(small_lake, "daily_sentiment")] == [("NEW",)]


@pytest.mark.slow
def test_undoing_older_posts_and_a_ticker_restores_every_table(small_lake, small_lake_template):
    older = posts(("2020-11-03T15:00:00", "$ZZAA early"), post_id=["1323641000000000000"])
    ingest_frames(small_lake, "older", older, bars("NEW", [5, 6]))
    build(small_lake, "features")
    assert small_lake.read("daily_sentiment")["session"].min() == date(2020, 11, 3)
    undo(small_lake, ["older"])
    build(small_lake, "features")
    assert_same_tables(small_lake, small_lake_template)


def test_one_partition_on_an_empty_lake_makes_its_inputs_first(lake, small_lake_template):
    sample = synthetic.market(tickers=3, sessions=120, noise=True)
    ingest_frames(lake, "sample", sample.posts, sample.prices)
    march = date(2021, 3, 1), date(2021, 3, 31)
    middle = Request(("ZZAB",), first=date(2021, 3, 20), last=date(2021, 3, 22))
    build(lake, stages=["daily_sentiment"], request=middle)
    expected = small_lake_template.between("daily_sentiment", *march).filter(ticker="ZZAB")
    assert lake.read("daily_sentiment").equals(expected.collect())


def test_a_failed_check_keeps_the_old_rows_and_the_stage_stale(small_lake):
    ingest_frames(small_lake, "late", LATE_POST)
    build(small_lake, stages=["raw_tweets"])
    planner, before = Planner(small_lake), small_lake.read("tweet_sentiment")
    stage, (may,) = planner.catalog.stages["tweet_sentiment"], work(small_lake, "tweet_sentiment")

    def broken(lake, scope):
        scores = stage.compute(lake, scope).tables["tweet_sentiment"]
        return Output({"tweet_sentiment": scores.with_columns(sswn=pl.lit(7.0))})

    with pytest.raises(CheckFailed, match="sswn"):
        materialize(planner, replace(stage, compute=broken), may)
    assert small_lake.read("tweet_sentiment").equals(before)
    assert "tweet_sentiment" in behind(small_lake)
    assert not small_lake.read("quality_results").filter("blocking")["passed"].all()


def test_a_stage_that_cannot_be_planned_stops_only_its_readers(small_lake, monkeypatch):
    def unreadable(lake):
        raise UserError("Its file is gone.")

    ingest_frames(small_lake, "late", LATE_POST, bars("NEW", [5, 6]))
    with monkeypatch.context() as patch:
        patch.setattr(clean_tweets, "STAGE", replace(clean_tweets.STAGE, inputs=unreadable))
        with pytest.raises(UserError, match=r"^Its file is gone\.$"):
            build(small_lake, "features")
    left = set(behind(small_lake))
    assert {"clean_tweets", "session_tweets", "daily_sentiment"} <= left
    assert not {"prices", "raw_tweets", "tweet_sentiment", "labels"} & left


def test_posts_without_prices_and_prices_without_posts(lake):
    built(lake, LATE_POST, stages=["feature_panel"])
    assert lake.read("feature_panel").is_empty()
    undo(lake, ["test"])
    built(lake, price_frame=bars("A", [5, 6]), stages=["feature_panel", "labels"])
    assert lake.read("raw_tweets").is_empty()
    assert lake.read("labels")["direction_1d"].to_list() == [1, None]
