"""The real daemon."""

import re

import polars as pl
import psutil
import pytest
import requests

from tests.operations.server import PATIENCE, QUIET, eventually, finished, graphql, runs, serving
from tests.orchestration.ui import UI
from tests.postgres import postgres  # noqa: F401
from tests.support import bars, posts
from tweetstock_dagster.orchestration.instance import open_instance
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames

pytestmark = pytest.mark.slow


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def counted(lake):
    daily = lake.read("daily_sentiment").filter(pl.col("post_count") > 0)
    return {(row["ticker"], str(row["session"])) for row in daily.to_dicts()}


def test_the_daemon_outlives_a_mistake_takes_in_a_file_and_dies_with_its_command(lake):
    lake.configure(
        {"operations": QUIET | {"landing_quiet_seconds": 1}, "models": {"names": ["nb"]}}
    )
    with serving(lake) as (url, command):
        (lake.root / "dbt_like_sql").mkdir()
        (model := lake.root / "dbt_like_sql" / "bad.sql").write_text("from {{ ref('nope') }}")
        reload = 'reloadRepositoryLocation(repositoryLocationName: "tweetstock")'
        state = "... on WorkspaceLocationEntry {locationOrLoadError {__typename}}"
        assert "PythonError" in graphql(url, "mutation {" + reload + "{" + state + "}}")
        model.unlink()

        dropped = posts(("2021-03-10T14:00:00", "$NEW is flying"), author=["a"])
        synthetic.write_files(synthetic.Market(dropped, bars("NEW", [5, 6])), lake.root / "landing")
        assert eventually(lambda: counted(lake)) == {("NEW", "2021-03-10")}
        assert finished(lake, "ingest_landing").is_success
        node = 'assetNodeOrError(assetKey: {path: ["daily_sentiment"]})'
        query = "{" + node + " {... on AssetNode {partitionKeys}}}"
        eventually(lambda: "2021-03-01|NEW" in graphql(url, query))

        link = "metadataEntries {... on UrlMetadataEntry {url}}"
        shown = graphql(url, "{" + node + " {... on AssetNode {" + link + "}}}")
        explorer = re.search(r"http://127\.0\.0\.1:\d+", shown)[0]
        screen = requests.get(explorer, timeout=PATIENCE).text
        assert 'data-ticker="NEW"' in screen
        assert f'href="{url}"' in screen

        family = command.children(recursive=True)
        command.kill()
        eventually(lambda: not any(map(is_alive, family)))
        with pytest.raises(requests.ConnectionError):
            requests.get(explorer, timeout=PATIENCE)


def test_a_schedule_fills_a_gap_on_postgresql(lake, postgres):  # noqa: F811
    with (lake.root / "dagster" / "dagster.yaml").open("a") as settings:
        settings.write(postgres)
    every_minute = QUIET | {"backfill_cron": "* * * * *"}
    lake.configure({"operations": every_minute, "models": {"names": ["nb"]}})
    ingest_frames(lake, "gap", posts(("2021-03-10T14:00:00", "$NEW sank")), bars("NEW", [5, 6]))
    with serving(lake):
        run = finished(lake, "backfill")
        assert (run.is_success, run.tags["dagster/schedule_name"]) == (True, "fill_gaps")
        eventually(lambda: all(run.is_finished for run in runs(lake)))
    assert counted(lake) == {("NEW", "2021-03-10")}
    assert not (lake.root / "dagster" / "history").exists()
    with open_instance(lake) as instance:
        shown = UI(instance).assert_agrees_with_status()
    assert shown["daily_sentiment"].partitions == {"2021-03-01|NEW": "FRESH"}
