import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

from tests.models import planted
from tweetstock_dagster import open_lake
from tweetstock_dagster.engine import versions
from tweetstock_dagster.engine.execute import CheckFailed, build
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.progress import Progress
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models import tuning_trials
from tweetstock_dagster.training import search_space, tuning


def test_the_search_covers_the_papers_grid_and_sweeps_with_no_trial_twice():
    trials = search_space.sweeps_of(planted.settings().models)
    sizes = pl.Series([name for names in trials.values() for name in names]).value_counts()
    assert dict(sizes.rows()) == {
        "current": 1,
        "dropout": 4 * 2,
        "batch_size": 5 * 2,
        "units": 4 * 2,
        "layers": 2,
        "subsets": 12,
        "grid": 4 * 5 * 4 * 2,
    }
    assert len(trials) == 160 + 12 + 1


def test_any_trial_can_become_the_setting():
    for trial in search_space.sweeps_of(planted.settings().models):
        assert search_space.current(planted.settings(**trial.as_settings()).models) == trial


def test_tuning_sees_no_test_session_and_keeps_to_its_budget(trained):
    lake = trained.override({"models": {"tuning": {"minutes": 0}}})
    study, first_test = tuning.Study.of(lake, "code"), lake.read("predictions")["session"].min()
    assert study.posts["session"].max() <= study.rows["session"].max() < first_test
    assert f"with {len(study.sweeps)} trials to go" in tune(lake)[-1]
    assert lake.read("tuning_trials").is_empty()


@pytest.mark.slow
def test_the_report_shows_the_trials_of_a_search_that_was_stopped(trained, monkeypatch):
    report = trained.root / "report.html"
    report.write_text("")
    run = tuning.Study.run

    def stopped_after_one(study, waiting):
        yield from run(study, waiting[:1])
        raise KeyboardInterrupt

    monkeypatch.setattr(tuning.Study, "run", stopped_after_one)
    with pytest.raises(KeyboardInterrupt):
        open_lake(trained.root, progress=False).tune(sweeps="layers")
    assert len(trained.read("tuning_trials")) == 1
    assert "Tuning" in report.read_text()
    assert "come from tuning, which runs on request" not in report.read_text()


def tune(lake):
    said = []
    build(lake, stages=["tuning_trials"], force=True, progress=Progress(said.append))
    return said


def test_each_trial_is_checked_before_it_is_committed(trained, monkeypatch):
    lake = trained.override({"models": {"tuning": {"sweeps": ["layers"]}}})
    run = tuning.Study.run

    def second_is_impossible(study, trials):
        first, second = run(study, trials[:2])
        yield from (first, second | {"validation_accuracy": 7.0})

    monkeypatch.setattr(tuning.Study, "run", second_is_impossible)
    with pytest.raises(CheckFailed, match="validation_accuracy"):
        tune(lake)
    assert len(lake.read("tuning_trials")) == 1
    planner = Planner(lake)
    assert planner.is_behind(planner.catalog.stages["tuning_trials"])

    monkeypatch.undo()
    assert [line.split()[1] for line in tune(lake) if "Trial" in line] == ["2", "3"]
    assert not planner.is_behind(planner.catalog.stages["tuning_trials"])

    spent = lake.override({"models": {"tuning": {"minutes": 0}}})
    tune(spent)
    assert len(lake.read("tuning_trials")) == 3
    edited = versions.of_modules(lake) | {tuning_trials.__name__: "edited"}
    monkeypatch.setattr(versions, "of_modules", lambda lake: edited)
    assert "3 trials to go" in tune(spent)[-1]
    assert lake.read("tuning_trials").is_empty()


@pytest.mark.slow
def test_tuning_resumes_after_a_kill_and_saves_its_winner(trained, tweetstock):
    command = [Path(sys.executable).with_name("tweetstock"), "tune", "--sweeps", "dropout"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and trained.read("tuning_trials").is_empty():
            time.sleep(0.05)
        process.kill()
    before = trained.read("tuning_trials")
    assert 0 < before.height < 9

    tweetstock(*command[1:], "--apply")
    after = trained.read("tuning_trials")
    assert after.height == 9
    assert before.join(after, ["trial_id", "train_seconds"]).height == before.height
    assert search_space.current(Lake.open(trained.root).settings.models) == tuning.winner(after)
