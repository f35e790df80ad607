import subprocess
from concurrent.futures import ThreadPoolExecutor

import duckdb
import polars as pl
import pytest
from deltalake import DeltaTable

from tests.operations.faults import TWEETSTOCK
from tests.support import assert_same_tables
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.sources import synthetic

QUERIES = {
    "raw_tweets": "select count(*), sum(length(text)) from {}",
    "session_tweets": "select count(*), count(exclusion_reason) from {}",
    "daily_sentiment": "select count(*), sum(post_count) from {}",
    "feature_panel": "select count(*), sum(post_count) from {}",
}


def committed_answers(lake, table):
    answers = set()
    for version in range(lake.version(table) + 1):
        files = DeltaTable(lake.root / "tables" / table, version=version).file_uris()
        answers.add(duckdb.execute(QUERIES[table].format("read_parquet(?)"), [files]).fetchone())
    return answers


@pytest.mark.slow
def test_an_analyst_sees_only_committed_versions_while_two_runs_and_an_ingest_write(lake, tmp_path):
    market = {"tickers": 3, "sessions": 120, "noise": True}
    sample = synthetic.market(**market)
    for part in range(3):
        share = pl.row_index() * 3 // pl.len() == part
        posts = synthetic.Market(sample.posts.filter(share), sample.prices)
        synthetic.write_files(posts, tmp_path / f"part-{part}")
    run, warehouse = ["run", "--until", "features"], publish(lake)

    def in_turn(*commands):
        for command in commands:
            done = subprocess.run([*TWEETSTOCK, *command], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr

    in_turn(["ingest", tmp_path / "part-0"], run, ["ingest", tmp_path / "part-2"])
    seen, asked = {table: set() for table in QUERIES}, 0
    with ThreadPoolExecutor(3) as pool:
        writers = [
            pool.submit(in_turn, run, run),
            pool.submit(in_turn, run, run),
            pool.submit(in_turn, ["ingest", tmp_path / "part-1"]),
        ]
        while asked < 1000 or not all(writer.done() for writer in writers):
            with duckdb.connect(warehouse, read_only=True) as analyst:
                for table in [*QUERIES] * 3:
                    seen[table].add(analyst.execute(QUERIES[table].format(table)).fetchone())
                    asked += 1
    for writer in writers:
        writer.result()

    for table, answers in seen.items():
        assert len(answers) > 1
        assert answers <= committed_answers(lake, table)
    in_turn(run)
    at_once = Lake.open(tmp_path / "at_once")
    in_turn(
        ["ingest", *tmp_path.glob("part-*"), "--lake", at_once.root], [*run, "--lake", at_once.root]
    )
    assert_same_tables(lake, at_once)
