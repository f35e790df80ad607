"""`status`, the report and the Data Docs show the same checks, as they stand now."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from tests.report.lakes import parse, saved, words
from tests.support import posts
from tweetstock_dagster.cli.results import print_results
from tweetstock_dagster.engine.execute import CheckFailed, build, materialize
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.quality.results import failing
from tweetstock_dagster.engine.stage import Output, Scope
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.orchestration import runner
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.stages import freshness

ALWAYS_FAILS = "select 1 as wrong from {{ ref('price_features') }}"


@pytest.fixture
def lake(lake):
    return lake.override({"models": {"names": ["glm"]}})


def write_sql(lake, name, sql):
    path = lake.root / "dbt_like_sql" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(sql)
    return path


def agreed(lake):
    """The failing checks, once it is certain that both pages list just those."""
    names = set(failing(lake).select("table_name", "check_name").rows())
    in_report = {tuple(code.string.split(": ")) for code in saved(lake).select("#data dd code")}
    docs = parse((lake.root / "data_docs" / "index.html").read_text("utf-8"))
    in_docs = {tuple(code.string.split(": ")) for code in docs.select(".failure .note code")}
    assert names == in_report == in_docs
    return {check for _, check in names}


@pytest.mark.slow
def test_a_blocking_failure_reaches_both_pages_and_goes_with_its_deleted_test(lake):
    sample = synthetic.market(tickers=1, sessions=12, posts=2)
    ingest_frames(lake, "sample", sample.posts, sample.prices)
    # First before the tested table and those after it exist, then when they are up to date.
    for _ in range(2):
        test = write_sql(lake, "tests/mine.sql", ALWAYS_FAILS)
        with pytest.raises(UserError, match="mine"):
            runner.run(lake)
        assert agreed(lake) == {"mine"}
        assert "A blocking quality check" in words(saved(lake), "#verdicts .warning")
        assert "Mend the blocking check's failure" in words(saved(lake), "#forecasts .missing")

        test.unlink()
        assert failing(lake).is_empty()
        runner.run(lake)
        assert agreed(lake) == set()
        assert lake.read("quality_results")["passed"].all()
        assert not saved(lake).select("#verdicts .warning")

    broken = write_sql(lake, "labels.sql", "select no_such_column")
    ingest_frames(lake, "again", sample.posts.head(1))
    with pytest.raises(UserError, match="no_such_column"):
        runner.run(lake)
    assert "out of date, with all that follows from them: labels" in words(saved(lake), ".warning")
    broken.unlink()
    assert runner.run(lake) == ["report"]
    assert not saved(lake).select("#verdicts .warning")


def test_a_failure_goes_when_the_change_that_caused_it_is_taken_back(lake):
    sound = "-- key: n\nselect 1 as n"
    write_sql(lake, "mine.sql", sound)
    build(lake, stages=["mine"])
    write_sql(lake, "mine.sql", f"{sound} union all select 1")
    with pytest.raises(CheckFailed):
        build(lake, stages=["mine"])
    assert failing(lake)["check_name"].to_list() == ["unique_key"]
    write_sql(lake, "mine.sql", sound)
    build(lake, stages=["mine"])
    assert failing(lake).is_empty()


@pytest.mark.slow
def test_a_run_notices_that_the_feed_has_stopped(lake, monkeypatch, capsys):
    now = datetime.now(UTC)
    ingest_frames(lake, "live", posts((f"{now - timedelta(1):%FT%T}", "$A up")))
    build(lake, "report")
    assert agreed(lake) == set()

    class TenDaysOn(datetime):
        @classmethod
        def now(cls, tz=None):
            return now + timedelta(10)

    monkeypatch.setattr(freshness, "datetime", TenDaysOn)
    ran = runner.run(lake)
    assert set(ran) == {"report", "data_docs"}
    assert agreed(lake) == {"fresh_posts"}
    print_results(lake, ran)
    assert "fresh_posts" in capsys.readouterr().err
    assert runner.run(lake) == []


def test_one_tickers_failure_outlasts_the_materialisation_of_another(small_lake):
    planner, march = Planner(small_lake), (date(2021, 3, 1), date(2021, 3, 31))
    stage = planner.catalog.stages["daily_sentiment"]

    def broken(lake, scope):
        rows = stage.compute(lake, scope).tables[stage.name]
        return Output({stage.name: rows.with_columns(sswn_mean=pl.lit(7.0))})

    with pytest.raises(CheckFailed):
        materialize(planner, replace(stage, compute=broken), Scope(("ZZAA",), *march))
    materialize(planner, stage, Scope(("ZZAB",), *march))
    assert "ticker=ZZAA" in failing(small_lake).filter("blocking")["detail"].item()
    assert set(planner.stale(stage)["key"]) == {"ZZAA"}
    build(small_lake, stages=[stage.name])
    assert not failing(small_lake)["blocking"].any()
