"""The UI shows what `status` says."""

import random
import shutil
from contextlib import nullcontext, suppress
from datetime import date, timedelta
from itertools import count

import dagster as dg
import pytest

from tests.orchestration import faults
from tests.orchestration.ui import UI
from tests.support import bars, posts
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import internals, runner
from tweetstock_dagster.orchestration.instance import open_instance
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.ledger.undo import undo

MONTHS = ["2021-03-01", "2021-04-01", "2021-05-01"]
NUMBERS = count(1)


def ingest_post(lake, day="2021-04-12", ticker="B"):
    number = next(NUMBERS)
    late = posts((f"{day}T14:00:00", f"${ticker} up {number}"), post_id=[str(2 * 10**18 + number)])
    ingest_frames(lake, f"late-{number}", late)
    return f"late-{number}"


def data_versions(ui, asset):
    records = ui.instance.fetch_materializations(dg.AssetKey(asset), 999, ascending=True).records
    return {r.partition_key: r.asset_materialization.tags["dagster/data_version"] for r in records}


@pytest.mark.slow
def test_late_posts_show_in_their_month_and_a_backfill_takes_them_in(staged, ui, monkeypatch):
    monkeypatch.setattr(internals, "MANY", 2)
    runner.run(staged, "features")
    before = data_versions(ui, "daily_sentiment")
    ingest_post(staged)
    ui.tick()
    shown = ui.assert_agrees_with_status()
    assert shown["raw_tweets"].having("STALE") == {"2021-04-01"}
    assert "2021-04-01|B" in shown["daily_sentiment"].having("STALE")
    assert "2021-03-01|B" in shown["daily_sentiment"].having("FRESH")

    assert ui.materialize("daily_sentiment", first="2021-03-01|A", last="2021-05-01|C").success
    daily = staged.read("daily_sentiment")
    assert daily.filter(ticker="B", session=date(2021, 4, 12))["post_count"].item() == 1
    shown = ui.assert_agrees_with_status()
    assert len(shown["daily_sentiment"].having("FRESH")) == 9
    after = data_versions(ui, "daily_sentiment")
    assert len(set(after.values())) == 9
    assert after["2021-04-01|B"] != before["2021-04-01|B"]
    assert after["2021-03-01|B"] == before["2021-03-01|B"]


@pytest.mark.slow
def test_a_landed_file_and_a_wipe_leave_nothing_unsynced_or_missing(staged, ui):
    ui.launch("backfill")
    (staged.root / "landing" / "late.csv").write_text("created_at,text\n2021-04-12T14:00Z,$B up\n")
    assert isinstance(ui.tick(), dg.RunRequest)
    ui.instance.wipe_assets([dg.AssetKey("daily_sentiment"), dg.AssetKey("sswn_lexicon")])
    assert ui.launch("ingest_landing").success
    assert len(staged.read("raw_tweets")) == 4
    shown = ui.assert_agrees_with_status()
    assert {status for asset in shown.values() for status in asset.partitions.values()} == {"FRESH"}

    events = ui.instance.event_log_storage.get_maximum_record_id()
    ui.tick()
    assert ui.instance.event_log_storage.get_maximum_record_id() == events


@pytest.mark.slow
def test_a_command_with_nothing_to_do_mends_a_wipe_and_records_no_run(staged, ui):
    runner.run(staged, stages=["prices"])
    ui.instance.wipe_assets([dg.AssetKey("prices")])
    assert runner.run(staged, stages=["prices"]) == []
    assert ui.look("prices")["prices"].having("FRESH") == set("ABC")
    assert len(ui.instance.get_runs()) == 1


@pytest.mark.slow
def test_a_ticker_typed_in_the_ui_waits_for_its_run_and_an_undone_one_goes(staged, ui):
    ingest_post(staged, ticker="NEW")
    ingest_frames(staged, "more", prices=bars("D", [5]))
    ui.tick()
    undo(staged, ["more"])
    ui.instance.add_dynamic_partitions("ticker", ["NEW"])
    ui.tick()
    assert ui.instance.get_dynamic_partitions("ticker") == ["A", "B", "C", "NEW"]
    assert ui.materialize("prices", first="NEW").success
    assert Lake.open().settings.market.tickers == ("NEW",)


@pytest.mark.slow
def test_a_damaged_table_shows_as_unsynced_and_stops_no_other_run(staged, ui):
    runner.run(staged, stages=["prices"])
    staged.files("prices")[0].unlink()
    assert runner.run(staged, stages=["raw_tweets"]) == ["raw_tweets"]
    assert ui.look("prices")["prices"].having("STALE") == set("ABC")


@pytest.mark.parametrize(("grain", "days"), [("month", 40), ("day", 5)])
def test_the_days_since_a_live_lakes_last_post_are_not_missing(lake, grain, days):
    lake = lake.configure({"operations": {"date_grain": grain}})
    ingest_post(lake, date.today() - timedelta(days))
    runner.run(lake, stages=["raw_tweets"])
    with open_instance(lake) as instance:
        (shown,) = UI(instance).look("raw_tweets").values()
    assert len(shown.partitions) > 1
    assert set(shown.partitions.values()) == {"FRESH"}


@pytest.mark.slow
def test_a_check_that_failed_for_one_ticker_stays_red_while_another_is_made(staged, ui):
    with faults.computing("daily_sentiment", faults.repeated_rows("A")):
        assert not ui.materialize("daily_sentiment", first="2021-03-01|A").success
        assert ui.materialize("daily_sentiment", first="2021-03-01|B").success
    (daily,) = ui.look("daily_sentiment").values()
    assert "FAILED" in daily.checks.values()
    assert (daily.having("FAILED"), daily.having("FRESH")) == ({"2021-03-01|A"}, {"2021-03-01|B"})

    assert ui.materialize("daily_sentiment", first="2021-03-01|A").success
    assert set(ui.look("daily_sentiment")["daily_sentiment"].checks.values()) == {"SUCCEEDED"}


@pytest.mark.slow
def test_a_failed_command_shows_its_partitions_as_failed_and_can_be_executed_again(
    staged, ui, monkeypatch
):
    monkeypatch.setattr(internals, "MANY", 2)
    options = {"operations": {"keep_versions_hours": 3}}
    with faults.computing("daily_sentiment", faults.error), pytest.raises(UserError, match="broke"):
        runner.run(staged.override(options), stages=["daily_sentiment"])
    assert len(ui.look("daily_sentiment")["daily_sentiment"].having("FAILED")) == 9
    (run,) = ui.instance.get_runs()
    assert (run.job_name, run.is_failure) == ("run", True)
    assert run.run_config["resources"]["lake"]["config"] == options
    assert ui.launch(run.job_name, run.run_config).success
    assert staged.version("daily_sentiment") == 0
    assert staged.version("feature_panel") is None


@pytest.mark.slow
def test_a_terminated_job_is_cancelled_and_marks_nothing_as_failed(staged, ui):
    with faults.computing("clean_tweets", faults.terminated(ui.instance)):
        ui.launch("training")
    (run,) = ui.instance.get_runs()
    assert run.status == dg.DagsterRunStatus.CANCELED
    shown = ui.assert_agrees_with_status()
    assert (
        shown["raw_tweets"].having("FRESH") == shown["clean_tweets"].having("MISSING") == {*MONTHS}
    )


@pytest.mark.slow
def test_a_command_stops_when_its_run_is_terminated_in_the_ui(staged, ui):
    def terminate(message):
        if message.startswith("raw_tweets"):
            ui.instance.report_run_canceling(ui.instance.get_runs()[0])

    with pytest.raises(KeyboardInterrupt):
        runner.run(staged, "features", say=terminate)
    assert ui.instance.get_runs()[0].status == dg.DagsterRunStatus.CANCELED
    assert staged.version("clean_tweets") is None


class Mix:
    """Random things that happen to a lake. Each returns whether the UI must be right at once."""

    def __init__(self, ui, rng):
        self.ui, self.rng, self.files = ui, rng, []

    def ingest(self):
        day = self.rng.choice(["2021-02-10", "2021-03-30", "2021-04-12", "2021-05-19"])
        self.files.append(ingest_post(Lake.open(), day, self.rng.choice("ABC")))

    def add_ticker(self):
        number = next(NUMBERS)
        self.files.append(f"prices-{number}")
        new = bars(self.rng.choice("DE"), [5, 6 + number / 1000])
        ingest_frames(Lake.open(), self.files[-1], prices=new)

    def undo(self):
        if self.files:
            undo(Lake.open(), [self.files.pop()])

    def change_a_setting(self):
        Lake.open().configure({"cleaning": {"max_cashtags": self.rng.choice([1, 4])}})

    def wipe(self):
        assets = ["raw_tweets", "daily_sentiment", "sswn_lexicon", "labels", "prices"]
        self.ui.instance.wipe_assets([dg.AssetKey(self.rng.choice(assets))])

    def build_unseen(self):
        build(Lake.open(), stages=["session_tweets"])

    def materialize(self):
        first, last = sorted(self.rng.choices(MONTHS, k=2))
        ticker = self.rng.choice("ABC")
        assets, first, last = self.rng.choice(
            [
                (["daily_sentiment"], f"{first}|{ticker}", f"{last}|{ticker}"),
                (["raw_tweets", "clean_tweets", "session_tweets"], first, last),
                (["prices"], ticker, ticker),
                (["sessions", "stg_sessions", "feature_panel"], None, None),
            ]
        )
        with self._fault():
            result = self.ui.materialize(*assets, first=first, last=last)
        if result.success:
            for shown in self.ui.look(*assets).values():
                assert shown.partitions[first] == shown.partitions[last] == "FRESH"
        return True

    def launch(self):
        with self._fault():
            self.ui.launch("backfill")
        return True

    def command(self):
        with self._fault(), suppress(UserError, KeyboardInterrupt):
            runner.run(Lake.open(), "features")
        return True

    def _fault(self):
        stage = self.rng.choice(["clean_tweets", "daily_sentiment", "sessions", "prices"])
        kinds = [
            None,
            None,
            faults.error,
            faults.repeated_rows(),
            faults.terminated(self.ui.instance),
        ]
        fault = self.rng.choice(kinds)
        return faults.computing(stage, fault) if fault else nullcontext()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_the_ui_agrees_with_the_planner_whatever_happens(ui, seed):
    rng = random.Random(seed)
    mix = Mix(ui, rng)
    changes = [mix.ingest, mix.ingest, mix.add_ticker, mix.undo, mix.change_a_setting, mix.wipe]
    runs = [mix.materialize, mix.materialize, mix.launch, mix.command, mix.build_unseen]
    ui.launch("backfill")
    for _ in range(8):
        for action in (rng.choice(changes), rng.choice(runs)):
            print(action.__name__)
            if not action():
                ui.tick()
            ui.assert_agrees_with_status()
    assert ui.launch("training").success
    assert not Planner(Lake.open()).backlog()
    ui.assert_agrees_with_status("report")


@pytest.mark.slow
def test_a_job_records_on_the_instance_that_launched_it(staged, tmp_path):
    shutil.rmtree(staged.root / "dagster" / "history")
    (tmp_path / "theirs").mkdir()
    with dg.DagsterInstance.local_temp(str(tmp_path / "theirs")) as theirs:
        assert UI(theirs).launch("refresh").success
        assert [run.job_name for run in theirs.get_runs()] == ["refresh"]
        assert len(UI(theirs).assert_agrees_with_status()["daily_sentiment"].having("FRESH")) == 9
    assert not (staged.root / "dagster" / "history").exists()
