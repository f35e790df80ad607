"""A lake that the released code wrote opens whole."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.training import dataset, saved

RELEASES = ["24232ef"]
SETTINGS = """[models]
folds = 2
lstm = {units = 4, dimensions = 8, max_epochs = 1}
rnn = {units = 4, max_epochs = 2}
"""


def released_command(commit, folder):
    archive = subprocess.run(
        ["git", "archive", commit], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip("needs the project's git history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")

    def call(*arguments):
        command = [sys.executable, "-m", "tweetstock_dagster", *map(str, arguments)]
        env = {**os.environ, "PYTHONPATH": str(folder)}
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)

    return call


def stored(root, table):
    return pl.read_delta(root / "tables" / table).drop("part", strict=False)


def assert_has(lake, table, rows):
    assert len(rows)
    assert_frame_equal(lake.read(table, rows.columns), rows, check_row_order=False)


@pytest.mark.slow
@pytest.mark.parametrize("commit", RELEASES)
def test_a_released_lake_opens_whole(commit, source_files, tweetstock, tmp_path):
    released, root = released_command(commit, tmp_path / "code"), tmp_path / "lake"
    assert released("ingest", source_files).returncode == 0
    (root / "tweetstock.toml").write_text(SETTINGS)
    assert released("run", "--until", "models").returncode == 0
    names = ("raw_tweets", "prices", "ingested_files", "trained_models", "predictions")
    before = {table: stored(root, table) for table in names}

    lake = Lake.open(root)
    for table, rows in before.items():
        assert_has(lake, table, rows)
    live = before["predictions"].filter(pl.col("fold").is_null())
    live = live.select("model", "target", "ticker", "session", "fit_id", forecast="probability")
    assert_has(lake, "issued_forecasts", live)
    features = dataset.load(lake, text=True)
    final_fits = before["trained_models"].filter(pl.col("fold").is_null())
    assert len(final_fits) == 10
    for fit_id, file in final_fits.select("fit_id", "file").rows():
        rows = live.filter(fit_id=fit_id).join(features, on=["ticker", "session"])
        again = saved.load(lake, file).predict_proba(rows)[:, 1]
        assert again == pytest.approx(rows["forecast"].to_numpy(), abs=1e-6)

    assert "`tweetstock run` makes them again" in tweetstock("today", status=1).stderr
    assert "sound" in tweetstock("verify").stdout
    tweetstock("predict")
    # Today's rules may revise a forecast, which is then another row.
    assert live.join(lake.read("issued_forecasts"), on=live.columns, how="anti").is_empty()
    tweetstock("run", "--models", "glm")
    assert "direction_1d: " in tweetstock("today").stdout
    for table in ("raw_tweets", "prices"):
        assert_has(lake, table, before[table])
        assert len(pd.read_parquet(lake.files(table)[0]))
    assert "Upgrade tweetstock" in released("status").stderr
