import subprocess
import sys
import uuid
from dataclasses import replace
from datetime import date
from pathlib import Path

import dagster as dg
import polars as pl
import pytest

from tests.orchestration.ui import RANGE_END, RANGE_START
from tests.support import bars, posts
from tweetstock_dagster import pulse
from tweetstock_dagster.engine.quality.results import failing
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.engine.stage import Output
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.orchestration import automation, runner
from tweetstock_dagster.orchestration.code_location import build_definitions
from tweetstock_dagster.orchestration.instance import fail_dead_runs, open_instance
from tweetstock_dagster.orchestration.partitions import register_tickers
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.ledger.undo import undo
from tweetstock_dagster.stages.features import session_tweets


def materialized(lake, asset):
    with open_instance(lake) as instance:
        records = instance.fetch_materializations(dg.AssetKey(asset), limit=999).records
    return sorted(record.partition_key for record in records)


def specs(lake):
    return {
        spec.key.to_user_string(): spec
        for spec in build_definitions(lake).resolve_all_asset_specs()
    }


def test_the_asset_graph_of_an_empty_lake(lake):
    dg.Definitions.validate_loadable(build_definitions(lake))
    found = specs(lake)
    lines = []
    for name, spec in found.items():
        kind = type(spec.partitions_def).__name__.removesuffix("PartitionsDefinition")
        deps = " ".join(sorted(dep.asset_key.to_user_string() for dep in spec.deps))
        lines.append(f"{spec.group_name}/{name} [{kind.removesuffix('Type')}]: {deps}".strip())
    snapshot = Path(__file__).with_name("asset_graph.txt")
    assert sorted(lines) == snapshot.read_text().splitlines()
    assert set(contracts()) <= set(found)
    assert all(spec.description for spec in found.values())
    assert all(found[name].metadata["dagster/column_schema"].columns for name in contracts())


def test_dates_run_from_the_first_post_to_the_last_and_no_setting_is_in_a_code_version(staged):
    before, after = specs(staged), specs(staged.override({"cleaning": {"reach_days": 3}}))
    months = before["raw_tweets"].partitions_def.get_partition_keys()
    assert months == ["2021-03-01", "2021-04-01", "2021-05-01"]
    changed = [name for name in before if before[name].code_version != after[name].code_version]
    assert changed == []


@pytest.mark.slow
def test_a_run_shows_in_dagster_and_a_new_day_recomputes_its_window_alone(staged):
    assert "feature_panel" in runner.run(staged, "features")
    assert len(materialized(staged, "daily_sentiment")) == 9
    assert runner.run(staged, "features") == []

    ingest_frames(
        staged, "next", posts(("2021-05-21T14:00:00", "$B up"), post_id=["1395740000000000000"])
    )
    assert "prices" not in runner.run(staged, "features")
    assert materialized(staged, "clean_tweets") == [
        "2021-03-01",
        "2021-04-01",
        "2021-05-01",
        "2021-05-01",
    ]
    assert len(materialized(staged, "daily_sentiment")) == 12


@pytest.mark.slow
def test_a_request_at_day_grain_makes_those_tickers_and_days(staged):
    lake = staged.configure({"operations": {"date_grain": "day"}})
    request = Request(("A", "C"), (), date(2021, 3, 15), date(2021, 3, 16))
    runner.run(lake, stages=["daily_sentiment"], request=request)
    keys = [f"2021-03-{day}|{ticker}" for day in (15, 16) for ticker in "AC"]
    assert materialized(lake, "daily_sentiment") == keys
    assert lake.read("daily_sentiment")["post_count"].to_list() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("start", "end", "rows"),
    [("2021-04-01|A", "2021-05-01|A", 35), ("2021-05-01|A", "2021-05-01|C", 42)],
)
@pytest.mark.slow
def test_a_backfill_along_either_side_of_an_unbuilt_lake(staged, start, end, rows):
    job = build_definitions(staged).resolve_job_def("backfill_by_ticker_and_date")
    with open_instance(staged) as instance:
        register_tickers(instance, list("ABC"))
        result = job.execute_in_process(
            instance=instance, tags={RANGE_START: start, RANGE_END: end}
        )
    assert [check.passed for check in result.get_asset_check_evaluations()].count(True) >= 3
    daily = staged.read("daily_sentiment")
    assert len(daily) == rows
    assert daily.filter(ticker="A", session=date(2021, 5, 3))["post_count"].item() == 1
    assert "2021-05-01" in materialized(staged, "session_tweets")


@pytest.mark.slow
def test_a_failed_check_shows_as_one_and_stops_what_depends_on_it(staged, monkeypatch):
    def late(lake, scope):
        rows = session_tweets.compute(lake, scope).tables["session_tweets"]
        return Output(
            {"session_tweets": rows.with_columns(cutoff=pl.col("created_at").dt.offset_by("-1h"))}
        )

    monkeypatch.setattr(session_tweets, "STAGE", replace(session_tweets.STAGE, compute=late))
    with pytest.raises(UserError, match="session_tweets failed its check posts_before_cutoff"):
        runner.run(staged, stages=["daily_sentiment"])
    assert staged.version("session_tweets") is staged.version("daily_sentiment") is None
    with open_instance(staged) as instance:
        key = dg.AssetCheckKey(dg.AssetKey("session_tweets"), "posts_before_cutoff")
        assert not instance.get_latest_asset_check_evaluation_record(key).evaluation.passed


@pytest.mark.slow
def test_a_run_with_launchpad_settings_is_an_experiment(staged, ui):
    job = build_definitions(staged).resolve_job_def("backfill_by_date")
    config = {"resources": {"lake": {"config": {"cleaning": {"max_cashtags": 1}}}}}
    run = job.execute_in_process(config, ui.instance, partition_key="2021-03-01")
    own, experiment = staged.all_results()
    assert experiment.read("clean_tweets")["exclusion_reason"].to_list() == ["cashtag_stuffing"]
    assert own.version("clean_tweets") is None
    said = f"the experiment {experiment.experiment} (cleaning.max_cashtags = 1)"
    assert any(said in line.user_message for line in ui.instance.all_logs(run.run_id))
    assert not ui.look("clean_tweets")["clean_tweets"].having("FRESH", "STALE", "FAILED")


@pytest.mark.slow
def test_refresh_takes_in_landing_trains_nothing_and_reports_a_bad_file(staged):
    lake = staged.configure(
        {"operations": {"landing_quiet_seconds": 0}, "models": {"names": ["nb"]}}
    )
    (lake.root / "landing" / "D.csv").write_text("Date,Close\n2021-03-15,7\n")
    (lake.root / "landing" / "bad.csv").write_text("a,b\n1,2\n")
    definitions = build_definitions(lake)
    with open_instance(lake) as instance:
        context = dg.build_sensor_context(instance)
        assert isinstance(automation.landing_sensor(lake)(context), dg.RunRequest)
        with pytest.raises(dg.Failure, match=r"bad\.csv"):
            definitions.resolve_job_def("refresh").execute_in_process(instance=instance)
        assert isinstance(automation.landing_sensor(lake)(context), dg.SkipReason)
        assert instance.get_dynamic_partitions("ticker") == list("ABCD")
    assert set(lake.read("daily_sentiment")["ticker"]) == set("ABCD")
    assert lake.version("trained_models") is None


def test_landed_files_wait_while_a_sql_model_is_broken(lake):
    lake = lake.configure({"operations": {"landing_quiet_seconds": 0}})
    (lake.root / "landing" / "D.csv").write_text("Date,Close\n2021-03-15,7\n")
    (lake.root / "dbt_like_sql").mkdir()
    (model := lake.root / "dbt_like_sql" / "bad.sql").write_text("from {{ ref('nope') }}")
    with open_instance(lake) as instance:
        sensor, context = automation.landing_sensor(lake), dg.build_sensor_context(instance)
        assert "nope" in sensor(context).skip_message
        model.unlink()
        assert isinstance(sensor(context), dg.RunRequest)


@pytest.mark.slow
def test_a_run_that_only_removes_rows_says_so(staged):
    runner.run(staged, stages=["prices"])
    undo(staged, ["test"])
    said = []
    assert runner.run(staged, stages=["prices"], say=said.append) == ["prices"]
    assert "removed" in said[0]


PATIENT = """
import pathlib, time

def score(texts):
    for _ in range(6000):
        if pathlib.Path(__file__).with_name("heard").exists():
            return [0.0] * len(texts)
        time.sleep(0.01)
"""


def test_a_slow_scorer_is_not_silent(staged, monkeypatch):
    (staged.root / "patient.py").write_text(PATIENT)

    def say(line):
        if line.startswith("slow_scores (") and "still running" in line:
            (staged.root / "heard").touch()

    monkeypatch.setattr(pulse, "SECONDS", 0.01)
    lake = staged.override({"scorers": {"custom": {"slow": "patient:score"}}})
    runner.run(lake, stages=["slow_scores"], say=say)
    assert set(lake.read("slow_scores")["score"]) == {0.0}


@pytest.mark.parametrize("launched", ["job", "asset"])
def test_a_slow_scorer_is_not_silent_in_a_runs_log(staged, ui, monkeypatch, launched):
    (staged.root / "patient.py").write_text(PATIENT)

    def listen(event):
        if event.user_message.startswith("slow_scores (") and "still running" in event.user_message:
            (staged.root / "heard").touch()

    lake = staged.configure({"scorers": {"custom": {"slow": "patient:score"}}})
    monkeypatch.setattr(pulse, "SECONDS", 0.05)
    ui.instance.add_event_listener(run_id := str(uuid.uuid4()), listen)
    if launched == "job":
        config = {"ops": {"run_assets": {"config": {"only": ["slow_scores"]}}}}
        assert ui.launch("run", config, run_id=run_id).success
    else:
        options = {"asset_selection": [dg.AssetKey("slow_scores")], "partition_key": "2021-03-01"}
        assert ui.launch("__ASSET_JOB", run_id=run_id, **options).success
    assert set(lake.read("slow_scores")["score"]) == {0.0}


def test_a_daemon_run_is_closed_only_once_its_process_is_gone(lake):
    with open_instance(lake) as instance:
        run = instance.add_run(dg.DagsterRun("training", status=dg.DagsterRunStatus.STARTED))
        script = f"""import sys
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration.instance import showing_life
with showing_life(Lake.open(), {run.run_id!r}):
    print(flush=True)
    sys.stdin.read()"""
        with subprocess.Popen(
            [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process:
            process.stdout.readline()
            fail_dead_runs(lake, instance)
            assert not instance.get_run_by_id(run.run_id).is_finished
            process.kill()
        fail_dead_runs(lake, instance)
        assert instance.get_run_by_id(run.run_id).is_failure


def test_a_job_leaves_no_lock_or_mark_behind(lake):
    with open_instance(lake) as instance:
        job = build_definitions(lake).resolve_job_def("run")
        config = {"ops": {"run_assets": {"config": {"only": ["prices"]}}}}
        run_id = job.execute_in_process(config, instance).run_id
        assert not instance.all_logs(run_id, of_type=dg.DagsterEventType.RUN_FAILURE)
    assert not list((lake.root / "locks").glob("run-*"))


@pytest.mark.slow
def test_a_broken_sql_model_stops_only_its_readers_and_leaves_no_trace_once_removed(staged):
    folder = staged.root / "dbt_like_sql"
    (folder / "tests").mkdir(parents=True)
    (folder / "audit.sql").write_text(
        "select count(*) as files from {{ source('ingested_files') }}"
    )
    (folder / "aaa.sql").write_text("select ticker from {{ source('prices') }}")
    (folder / "tests" / "never.sql").write_text("from {{ ref('aaa') }}")
    (folder / "reader.sql").write_text("from {{ ref('aaa') }}")
    dg.Definitions.validate_loadable(build_definitions(staged))
    with pytest.raises(UserError, match="aaa failed its check never: 6 rows"):
        runner.run(staged, "features")
    assert len(staged.read("feature_panel")) > 0
    assert staged.version("reader") is None
    assert failing(staged).filter("blocking")["check_name"].to_list() == ["never"]

    for name in ("aaa.sql", "tests/never.sql", "reader.sql"):
        (folder / name).unlink()
    ingest_frames(staged, "more", prices=bars("D", [5]))
    runner.run(staged, stages=["audit"])
    assert staged.read("audit").item() == 2
    assert not failing(staged)["blocking"].any()
