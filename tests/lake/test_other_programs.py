"""What the lake writes can be read by what people use, and does no harm in a terminal."""

import json

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.support import built, posts
from tweetstock_dagster.lake import warehouse


def test_every_parquet_file_opens_in_pandas_and_has_no_view_type(whole):
    paths = list(whole.root.rglob("*.parquet"))
    assert len(paths) > 40
    for path in paths:
        assert len(pd.read_parquet(path)) == pq.read_metadata(path).num_rows
        assert "view" not in str(pq.read_schema(path).types), path


def test_the_warehouse_is_in_the_format_of_duckdb_1_and_an_earlier_one_is_renewed(
    used, monkeypatch
):
    def storage():
        with duckdb.connect(warehouse.publish(used), read_only=True) as connection:
            query = "select tags['storage_version'] from duckdb_databases() where not internal"
            return connection.sql(query).fetchall()[0][0]

    with monkeypatch.context() as patch:
        patch.setattr(warehouse, "STORAGE", "latest")
        assert storage().startswith("v2")
    assert storage() == "v1.0.0+"


@pytest.mark.parametrize("style", ["table", "csv", "json"])
def test_a_posts_escape_codes_reach_no_terminal(lake, tweetstock, style):
    text = "$A \x1b]0;title\x07 \x9b2J \r up"
    built(lake, posts(("2021-03-01T15:00:00", text)), stages=["raw_tweets"])
    query = "select text, [text] as listed from raw_tweets"
    shown = tweetstock("sql", query, "--format", style).stdout
    error = tweetstock("sql", "select text::int from raw_tweets", status=1).stderr
    assert "title" in shown and "title" in error
    assert not set(shown + error) & set("\x1b\x07\x9b")
    assert style != "json" or json.loads(shown)[0]["text"] == text
