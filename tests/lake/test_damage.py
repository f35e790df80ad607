"""A damaged lake says so and can be mended, and only what it made is ever deleted."""

import json
import os
import re
import shutil
import time
from contextlib import nullcontext

import duckdb
import polars as pl
import pytest
from deltalake import write_deltalake

from tests.support import FEATURE_TABLES, assert_same_tables, bars
from tweetstock_dagster.engine.cleanup import clean_up
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.orphans import drop_removed
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.verification import findings
from tweetstock_dagster.errors import Damaged, UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.sources.ledger.undo import undo
from tweetstock_dagster.stages.sources.prices import PRICES
from tweetstock_dagster.training import saved


def update(lake):
    build(lake, "features", ["predictions"])


def problems(lake):
    return [finding.problem for finding in findings(lake)]


def delete(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


def empty(path):
    os.truncate(path, 0)


def scramble(path):
    path.write_bytes(path.read_bytes()[::-1])


def last(lake, pattern):
    return max(lake.root.glob(pattern))


def age(folder, days=60):
    then = time.time() - days * 86400
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (then, then))


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("tables/daily_sentiment/_delta_log", delete),
        ("tables/daily_sentiment/_delta_log/*.json", halve),
        ("tables/sswn_lexicon/_delta_log/*.json", empty),
        ("tables/raw_tweets/part=*/*.parquet", delete),
        ("tables/prices/*.parquet", halve),
        ("tables/labels", delete),
        ("tables/fold_predictions/part=*/*.parquet", delete),
        ("tables/ingested_files", delete),
        ("tables/ingested_files/*.parquet", halve),
        ("tables/issued_forecasts/_delta_log", delete),
        ("tables/quality_results/_delta_log/*.json", delete),
        ("state/clean_tweets.parquet", halve),
        ("fits/*final*", halve),
    ],
)
@pytest.mark.slow
def test_verify_finds_it_and_a_plain_run_mends_it(used, whole, pattern, harm):
    harm(last(used, pattern))
    assert len(problems(used)) == 1
    publish(used)
    update(used)
    assert problems(used) == []
    assert_same_tables(used, whole, (*FEATURE_TABLES, "predictions", "issued_forecasts"))
    assert used.read("ingested_files").equals(whole.read("ingested_files"))


def test_lost_notes_are_worked_out_again(used):
    publish(used)
    for path in (*used.root.glob("state/*.json"), *used.root.glob("staged/*/manifest.json")):
        halve(path)
    halve(used.root / "lake.json")
    lake = Lake.open(used.root)
    assert publish(lake).exists()
    assert not Planner(lake).is_behind(Planner(lake).catalog.stages["daily_sentiment"])
    assert problems(lake) == []


def test_with_no_copy_left_the_message_names_the_file_and_the_way_back(used):
    delete(used.root / "spare")
    halve(last(used, "tables/issued_forecasts/part=*/*.parquet"))
    with pytest.raises(Damaged, match=r"issued_forecasts.*parquet is damaged.*backup"):
        used.read("issued_forecasts")
    halve(used.root / "lake.json")
    with pytest.raises(Damaged, match=r"lake\.json") as error:
        Lake.open(used.root)
    (used.root / "lake.json").write_text(re.search("{.*}", str(error.value))[0])
    assert len(Lake.open(used.root).read("prices")) == 140


def test_a_damaged_table_gives_no_partial_answer(used):
    gone = last(used, "tables/prices/*.parquet")
    gone.unlink()
    with pytest.raises(Damaged, match=gone.name):
        used.read("prices")
    with duckdb.connect(publish(used), read_only=True) as connection:
        assert connection.sql("select count(*) > 0 from raw_tweets").fetchall() == [(True,)]
        for query in ("count(*) from prices", "close from prices", "* from prices where close > 1"):
            with pytest.raises(duckdb.Error, match="verify --repair"):
                connection.sql(f"select {query}").fetchall()


def test_a_table_that_lost_its_last_commit_is_not_up_to_date(used):
    ingest_frames(used, "more", prices=bars("NEW", [5, 6]))
    build(used, stages=["prices"])
    delete(last(used, "tables/prices/_delta_log/*.json"))
    with pytest.raises(Damaged, match="lost commits"):
        used.read("prices")
    build(used, stages=["prices"])
    assert len(used.read("prices").filter(ticker="NEW")) == 2


def test_rows_whose_stamps_were_lost_still_go_with_their_source(used, whole):
    ingest_frames(used, "more", prices=bars("NEW", [5, 6]))
    build(used, stages=["prices"])
    undo(used, ["more"])
    delete(used.root / "state")
    build(used, stages=["prices"])
    assert_same_tables(used, whole, ["prices"])


@pytest.mark.parametrize("pattern", ["staged", "staged/*/prices_*"])
def test_without_its_staged_rows_a_table_keeps_its_own(used, whole, source_files, pattern):
    delete(last(used, pattern))
    ingest_frames(used, "one bar", prices=bars("ZZAA", [50], "2021-04-16"))
    with pytest.raises(UserError, match=r"ZZAA.*Ingest that file again"):
        build(used, stages=["prices"])
    assert_same_tables(used, whole, ["prices"])
    assert any(re.match("Ingest .*ZZAA.csv again", problem) for problem in problems(used))

    ingest(used, source_files.rglob("ZZAA.csv"))
    build(used, stages=["prices"])
    assert len(used.read("prices")) == 141
    ingest(used, [source_files])
    assert problems(used) == []
    mended = used.read("ingested_files").remove(file="one bar").drop("batch").sort("file")
    assert mended.equals(whole.read("ingested_files").drop("batch").sort("file"))


def test_a_file_that_is_gone_for_good_can_be_taken_out(used, source_files):
    delete(used.root / "staged")
    undo(used, [source_files])
    build(used, "features")
    assert problems(used) == []
    assert used.read("prices").is_empty()


@pytest.mark.parametrize("is_spare_lost", [False, True])
def test_a_lost_ledger_is_never_taken_for_an_empty_lake(used, whole, is_spare_lost):
    delete(used.root / "tables" / "ingested_files")
    if is_spare_lost:
        delete(used.root / "spare")
    age(used.root / "staged")
    before = set(used.root.glob("staged/*/*"))
    for command in (clean_up, update, lambda lake: ingest_frames(lake, "a", None, bars("A", [1]))):
        with pytest.raises(UserError, match="backup") if is_spare_lost else nullcontext():
            command(used)
    assert before and before <= set(used.root.glob("staged/*/*"))
    assert_same_tables(used, whole, ["raw_tweets", "prices"])


def test_undo_takes_out_the_lost_version_of_a_file_that_was_saved_over(lake):
    ingest_frames(lake, "A.csv", prices=bars("A", [1]))
    delete(lake.root / "staged")
    ingest_frames(lake, "A.csv", prices=bars("A", [1, 1.1]))
    undo(lake, ["A.csv"])
    build(lake, stages=["prices"])
    assert len(lake.read("prices")) == 2


@pytest.mark.parametrize("pattern", ["staged/*/prices_*", "tables/issued_forecasts/part=*/*"])
def test_verify_sees_a_changed_value_in_what_cannot_be_made_again(used, pattern):
    path = last(used, pattern)
    content = path.read_bytes()
    path.write_bytes(content.replace(b"ZZAA", b"ZZAX"))
    assert path.read_bytes() != content
    assert any(path.name in problem for problem in problems(used))


@pytest.mark.parametrize("table", ["prices", "predictions", "quality_results"])
def test_a_lake_that_was_damaged_before_its_upgrade_opens(used, table):
    for name in ("spare", "tables/issued_forecasts", "state/tables"):
        delete(used.root / name)
    scramble(used.files(table)[0])
    (used.root / "lake.json").write_text('{"format": 2, "synthetic": false}')
    lake = Lake.open(used.root)
    assert publish(lake).exists()
    assert table in next(findings(lake)).problem


def test_the_users_own_files_outlive_runs_and_cleanups(used):
    (used.root / "dbt_like_sql").mkdir()
    (model := used.root / "dbt_like_sql" / "mine.sql").write_text("select 1 as one")
    build(used, stages=["mine"])
    names = ("tables/own/a.csv", "tables/prices/a.csv", "tables/mine/a.csv", "staged/own/a.csv")
    own = [used.root / name for name in (*names, "fits/own.pickle")]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    for number in (1, 2):
        write_deltalake(used.root / "tables/delta", pl.DataFrame({"a": [number]}), mode="overwrite")
    own += used.root.glob("tables/delta/*.parquet")
    age(used.root)
    model.unlink()
    drop_removed(Planner(used))
    clean_up(used)
    assert all(path.exists() for path in own)
    assert used.version("mine") is None


def test_a_fit_that_cannot_be_loaded_is_stale(used, whole):
    file = used.read("trained_models").filter(pl.col("fold").is_null())["file"].item()
    (used.root / file).write_bytes(b"csklearn.removed_module\nEstimator\n.")
    with pytest.raises(Damaged, match="`tweetstock run` trains it again"):
        saved.load(used, file)
    assert Planner(used).backlog()["trained_models"] == "glm"
    update(used)
    assert saved.load(used, file).classes_.tolist() == [0, 1]
    assert "trained_models" not in Planner(used).backlog()


def test_a_fit_from_other_libraries_is_stale(used, monkeypatch):
    monkeypatch.setattr(saved, "libraries", lambda: {"scikit-learn": "99"})
    assert Planner(used).backlog()["trained_models"] == "glm"


@pytest.mark.parametrize(("hours", "is_kept"), [(720, True), (168, False)])
def test_superseded_files_stay_as_long_as_the_settings_say(lake, hours, is_kept):
    lake = lake.override({"operations": {"keep_versions_hours": hours}})
    lake.write(PRICES, bars("A", [1]))
    (old,) = lake.files("prices")
    lake.write(PRICES, bars("A", [2]))
    age(lake.root / "tables" / "prices")
    commit = last(lake, "tables/prices/_delta_log/*.json")
    actions = list(map(json.loads, commit.read_text().splitlines()))
    for action in (action for action in actions if "remove" in action):
        action["remove"]["deletionTimestamp"] -= 10 * 86_400_000
    commit.write_text("\n".join(map(json.dumps, actions)))
    for _ in range(2):
        clean_up(lake)
    assert old.exists() == is_kept
    assert lake.read("prices")["close"].to_list() == [2]


@pytest.mark.parametrize("name", ["a%20b", "what?", "lake [copy]", "a|b"])
def test_a_path_that_reads_as_a_url_is_refused_after_a_move_too(lake, tmp_path, name):
    for path in (tmp_path / "new" / name, lake.root.rename(tmp_path / name)):
        with pytest.raises(UserError, match="Use a path without it"):
            Lake.open(path)
    assert not (tmp_path / "new").exists()


def test_the_command_repairs_what_only_reading_shows(used, whole, tweetstock, tmp_path):
    lake = Lake.open(used.root.rename(tmp_path / "it's #1, {100%} (é) *x*"))
    assert "sound" in tweetstock("verify", "--lake", lake.root).stdout
    for pattern in ("tables/labels/*.parquet", "spare/issued_forecasts/part=*/*.parquet"):
        scramble(last(lake, pattern))
    lake.write(PRICES, bars("ZZAA", [1]), where=pl.col("ticker") == "ZZAA")
    (lake.root / "dagster" / "history").mkdir(exist_ok=True)
    (lake.root / "dagster" / "history" / "runs.db").write_text("not a database" * 99)
    found = tweetstock("verify", "--lake", lake.root, status=1).stdout
    assert all(name in found for name in ("labels", "spare", "rows of prices", "runs.db"))
    assert "sound" in tweetstock("verify", "--repair", "--lake", lake.root).stdout
    assert_same_tables(lake, whole)
    assert "140" in tweetstock("sql", "select count(*) from prices", "--lake", lake.root).stdout
