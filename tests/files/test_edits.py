"""An edited X post is one post, and its words are never dated before they were written."""

import json
from datetime import datetime, timedelta

import polars as pl
import pytest

from tests.files.support import V1, posts, take
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.sources.formats.times import TWITTER_EPOCH_MS
from tweetstock_dagster.sources.ledger import staging
from tweetstock_dagster.sources.ledger.ingest import ingest, ingest_bytes


def id_at(time):
    return str((int(time.timestamp() * 1000) - TWITTER_EPOCH_MS) << 22)


def version(first, minutes, text, dated=None):
    time = first + timedelta(minutes=minutes)
    history = list(dict.fromkeys([id_at(first), id_at(time)]))
    created = (dated or time).isoformat()
    return {
        "id": id_at(time),
        "created_at": created,
        "text": text,
        "edit_history_tweet_ids": history,
    }


def poll(lake, *found):
    return ingest_bytes(lake, "page", json.dumps({"data": found}).encode()).taken["posts"]


@pytest.mark.parametrize("start", ["2023-03-15T19:50Z", "2023-03-31T23:50Z"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_the_earliest_known_version_is_the_post(lake, start, order):
    first = datetime.fromisoformat(start)
    versions = [version(first, 15 * n, "$A " + "up" * (n + 1)) for n in range(3)]
    for count, number in enumerate(order, 1):
        assert poll(lake, versions[number]).duplicates == (count > 1)
        build(lake, stages=["raw_tweets"])
        earliest = min(order[:count])
        assert lake.read("raw_tweets", ["post_id", "created_at", "text"]).rows() == [
            (id_at(first), first + timedelta(minutes=15 * earliest), versions[earliest]["text"])
        ]


def test_an_edit_that_bears_the_first_versions_time_counts_from_its_own(lake):
    first = datetime.fromisoformat("2023-03-15T19:50Z")
    poll(lake, version(first, 20, "$A closed up", dated=first))
    assert posts(lake)["created_at"].to_list() == [first + timedelta(minutes=20)]


def test_edits_in_a_twitter_v1_file(lake):
    first = json.loads(V1.read_text("utf-8").splitlines()[0])
    history = {"initial_tweet_id": first["id_str"]}
    edit = first | {"id_str": str(first["id"] + 2**40), "text": "x" * 99, "edit_history": history}
    take(lake, "a.jsonl", f"{json.dumps(edit)}\n{json.dumps(first)}\n")
    assert posts(lake)["text"].to_list() == [first["text"]]


def test_rows_that_were_staged_without_the_newer_columns(lake):
    ingest(lake, [V1])
    for path in staging.folder(lake).glob("*/posts_*"):
        staging.write(pl.read_parquet(path).drop("edit_id"), path)
    poll(lake, version(datetime.fromisoformat("2021-03-15T19:50Z"), 5, "$A up"))
    assert len(posts(lake)) == 7
