"""What the jobs and schedules do, and what the UI offers."""

from datetime import datetime
from zoneinfo import ZoneInfo

import dagster as dg
import pytest

from tests.models.conftest import sample, trained, trained_once  # noqa: F401
from tests.orchestration import faults
from tests.orchestration.ui import UI, definitions
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import automation, runner
from tweetstock_dagster.orchestration.instance import open_instance
from tweetstock_dagster.sources import live
from tweetstock_dagster.sources.ledger.frames import ingest_frames


def preview(instance, asset, partition=None):
    wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=partition and [partition])
    (record,) = instance.fetch_materializations(wanted, 1).records
    return [row.data for row in record.asset_materialization.metadata["preview"].records]


@pytest.mark.slow
def test_an_old_tabs_settings_are_an_experiment_and_a_new_model_joins_those(staged, ui):
    staged.configure({"models": {"names": ["nb", "glm", "elm"]}})
    old_tab = {
        "resources": {"lake": {"config": {"models": {"names": ["nb"], "seed": 7}}}},
        "ops": {"run_assets": {"config": {"models": ["glm", "rnn"], "only": ["prices"]}}},
    }
    assert ui.launch("run", old_tab).success
    own, tab = (Lake.open(each.results).settings.models for each in staged.all_results())
    assert (own.names, own.seed) == (("nb", "glm", "elm"), 0)
    assert (tab.names, tab.seed) == (("nb", "glm", "rnn"), 7)

    job = definitions().resolve_job_def("training")
    assert not dg.validate_run_config(job)["resources"]["lake"].get("config")


@pytest.mark.slow
def test_a_run_that_failed_on_a_landed_file_succeeds_again_once_it_is_gone(staged, ui):
    (bad := staged.root / "landing" / "bad.csv").write_text("a,b\n1,2\n")
    failed = ui.launch("ingest_landing")
    assert "bad.csv" in failed.get_step_failure_events()[0].step_failure_data.error.to_string()
    bad.unlink()
    again = dg.ReexecutionOptions.from_failure(failed.run_id, ui.instance)
    job = dg.build_reconstructable_job("tests.orchestration.test_jobs", "landing_job")
    assert dg.execute_job(job, ui.instance, reexecution_options=again).success


def landing_job():
    return definitions().resolve_job_def("ingest_landing")


@pytest.mark.slow
def test_a_source_that_is_down_is_polled_once_and_the_rest_is_refreshed(staged, ui, monkeypatch):
    def down(lake):
        polls.append(lake)
        raise live.TransientError("Yahoo is down.")

    polls = []
    monkeypatch.setitem(live.SOURCES, "yahoo", down)
    staged.configure({"live": {"yahoo": {"tickers": ["A"]}}})
    (failure,) = ui.launch("refresh").get_step_failure_events()
    assert "yahoo: Yahoo is down." in failure.step_failure_data.error.to_string()
    assert len(polls) == 1
    assert len(staged.read("daily_sentiment")) > 0


@pytest.mark.slow
def test_jobs_issue_each_forecast_once(trained, sample):  # noqa: F811
    with open_instance(trained) as instance:
        ui = UI(instance)
        assert ui.launch("backfill").success
        first = trained.read("issued_forecasts")
        assert len(first) == 2
        assert ui.launch("refresh").success
        assert trained.read("issued_forecasts").equals(first)

        ingest_frames(trained, "rest", sample.posts, sample.prices)
        with faults.computing("listings", faults.error):
            assert not ui.launch("ingest_landing").success
        assert trained.read("issued_forecasts").equals(first)
        assert ui.launch("ingest_landing").success
        assert len(trained.read("issued_forecasts")) == 4
        assert ui.launch("training").success
        assert trained.read("issued_forecasts")["fit_id"].n_unique() == 2
        assert "Of 4 issued forecasts" in (trained.root / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_previews_have_every_model_and_only_their_partitions_rows(trained):  # noqa: F811
    lake = trained.configure({"models": {"names": ["elm", "nb", "glm"]}})
    runner.run(lake, stages=["evaluations"])
    runner.run(lake, stages=["prices"], force=True)
    with open_instance(lake) as instance:
        rows = preview(instance, "evaluations")
        assert len(rows) == len(lake.read("evaluations"))
        assert {row["model"] for row in rows if row["auc"] and row["mcc"]} >= {"elm", "nb", "glm"}
        assert {row["model"] for row in preview(instance, "trained_models", "nb")} == {"nb"}
        assert {row["ticker"] for row in preview(instance, "prices", "ZZAA")} == {"ZZAA"}
        (shown,) = UI(instance).look("trained_models").values()
    assert shown.partitions == dict.fromkeys(["elm", "nb", "glm"], "FRESH")


@pytest.mark.slow
def test_materialize_all_leaves_out_what_runs_on_request_and_it_is_never_missing(staged, ui):
    graph = definitions().resolve_asset_graph()
    everything = {key.to_user_string() for key in graph.materializable_asset_keys}
    assert everything == {
        asset for stage in Catalog(staged).select("report") for asset in stage.assets
    }
    assert ui.look("tuning_trials")["tuning_trials"].partitions == {None: "FRESH"}

    build(staged, stages=["tuning_trials"])
    assert ui.launch("__ASSET_JOB", asset_selection=[dg.AssetKey("labels")]).success
    assert set(ui.look("tuning_trials")["tuning_trials"].checks.values()) == {"SUCCEEDED"}


def test_a_partition_needs_only_the_same_tickers_and_days_of_its_ancestors(lake):
    """A materialisation asks for no more of them, so none may be read whole on the way."""
    catalog = Catalog(lake)
    for side in (lambda s: s.dated, lambda s: s.key_column == "ticker"):
        for stage in filter(side, catalog.stages.values()):
            for parent in catalog.parents(stage):
                assert side(parent) or not any(map(side, catalog.select(None, [parent.name])))


def tick(lake, name, at):
    (schedule,) = (found for found in automation.schedules(lake) if found.name == name)
    moment = datetime.fromisoformat(at).replace(tzinfo=ZoneInfo(schedule.execution_timezone))
    return schedule, schedule.evaluate_tick(
        dg.build_schedule_context(scheduled_execution_time=moment)
    )


@pytest.mark.parametrize(
    ("exchange", "minutes", "cron", "session", "holiday"),
    [
        ("XNYS", 30, "30 16 * * 1-5", "2025-11-28", "2025-11-27"),
        ("XNYS", 0, "0 16 * * 1-5", "2025-07-07", "2025-07-04"),
        ("XLON", 30, "0 17 * * 1-5", "2025-12-24", "2025-12-26"),
        ("XSAU", 30, "30 15 * * 0-4", "2025-01-05", "2025-09-23"),
        ("24/7", 30, "30 0 * * 0-6", "2025-12-28", None),
        ("24/5", 30, "30 0 * * 2-6", "2025-12-27", None),
    ],
)
def test_the_refresh_follows_the_exchanges_calendar(
    lake, exchange, minutes, cron, session, holiday
):
    lake = lake.configure(
        {"market": {"exchange": exchange}, "operations": {"refresh_minutes_after_close": minutes}}
    )
    minute, hour, *_ = (part.zfill(2) for part in cron.split())
    schedule, result = tick(lake, "after_each_close", f"{session}T{hour}:{minute}")
    assert (schedule.cron_schedule, len(result.run_requests)) == (cron, 1)
    if holiday:
        _, result = tick(lake, "after_each_close", f"{holiday}T{hour}:{minute}")
        assert result.skip_message.startswith(f"No session of {exchange}")


@pytest.mark.parametrize(
    ("exchange", "cron", "session", "holiday"),
    [
        ("XNYS", "26 9 * * 1-5", "2025-11-28T09:26", "2025-11-27T09:26"),
        ("XLON", "56 7 * * 1-5", "2025-12-24T07:56", "2025-12-26T07:56"),
        ("XKRX", "56 8 * * 1-5", "2025-12-24T08:56", "2025-12-25T08:56"),
        ("24/5", "56 23 * * 0-4", "2025-12-28T23:56", "2025-12-26T23:56"),
    ],
)
def test_a_refresh_follows_each_pre_open_moment(lake, exchange, cron, session, holiday):
    lake = lake.configure({"market": {"exchange": exchange}})
    schedule, result = tick(lake, "before_each_open", session)
    assert (schedule.cron_schedule, len(result.run_requests)) == (cron, 1)
    assert "about to open" in tick(lake, "before_each_open", holiday)[1].skip_message
    lake = lake.configure({"models": {"targets": ["direction_1d"]}})
    assert tick(lake, "before_each_open", session)[1].skip_message.startswith("No model")


def test_a_skipped_tick_says_why(lake, small_lake_template):
    assert (
        tick(lake, "fill_gaps", "2025-01-06T12:07")[1].skip_message == "The lake has no data yet."
    )
    assert tick(small_lake_template, "fill_gaps", "2025-01-06T12:07")[1].run_requests
