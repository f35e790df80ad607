"""The ledger: each file once, undo, interruptions, and several ingests at a time."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from queue import SimpleQueue

import polars as pl
import pytest

from tests.files.support import (
    SAMPLES,
    V1,
    YAHOO,
    bars,
    expected_posts,
    posts,
    refusal,
    rejected,
    take,
    write,
)
from tweetstock_dagster import pulse
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import staging, tasks
from tweetstock_dagster.sources.ledger.batch import Batch
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.ledger.ingest import ingest, ingest_bytes
from tweetstock_dagster.sources.ledger.undo import undo
from tweetstock_dagster.sources.options import Options


def test_the_ledger_describes_a_file_and_knows_its_copies(lake):
    ingest(lake, [V1], Options(ticker="AAPL"))
    entry, times = staging.ledger(lake).row(0, named=True), expected_posts()["created_at"]
    assert entry["post_days"] == times.dt.date().unique().sort().to_list()
    assert (entry["first_post_at"], entry["last_post_at"]) == (times.min(), times.max())
    assert (entry["posts"], entry["prices"], entry["named_ticker"]) == (6, 0, "AAPL")
    again = ingest(lake, [V1, write(lake, "b.json", V1.read_bytes())], Options(ticker="AAPL"))
    assert (again.known, again.taken, lake.version("ingested_files")) == (2, {}, 0)


def test_undo_takes_out_a_folder_and_sweep_frees_its_space(lake):
    path = write(lake, "prices/AAPL.csv", YAHOO.read_bytes())
    ingest(lake, [path])
    ingest(lake, [V1])
    assert undo(lake, [path.parent]) == [str(path)]
    assert bars(lake).is_empty() and rejected(lake) == []
    assert staging.delete_unlisted(lake, timedelta(hours=1)) == 0
    assert staging.delete_unlisted(lake, timedelta(0)) > 0
    assert len(posts(lake)) == 6
    with pytest.raises(UserError, match="Nothing was taken in"):
        undo(lake, [path])
    ingest(lake, [path])
    assert len(bars(lake)) == 6 and len(rejected(lake)) == 1


def test_undo_takes_out_a_reused_names_last_version_only(lake, tweetstock):
    for day in (10, 11):
        path = write(lake, "today.csv", f"time,text\n2021-03-{day}T15:00Z,$AAPL up\n")
        ingest(lake, [path])
    assert "An earlier version" in tweetstock("ingest", "--undo", path).stdout
    assert posts(lake)["created_at"].dt.day().to_list() == [10]
    assert "earlier" not in tweetstock("ingest", "--undo", path).stdout
    assert posts(lake).is_empty()


NAIVE = "time,author,text\n2021-03-10 09:00,ann,$AAPL up\n"


def test_a_reading_with_no_sound_row_replaces_nothing(lake):
    take(lake, "a.csv", NAIVE, timezone="UTC")
    assert refusal(lake, "a.csv", NAIVE, timezone="UTC", columns={"time": "author"})
    assert len(posts(lake)) == 1


def test_other_options_replace_a_reading_whatever_its_tickers(lake):
    take(lake, "a.csv", NAIVE, timezone="UTC")
    take(lake, "a.csv", NAIVE, timezone="America/New_York", ticker="AAPL")
    take(lake, "a.csv", NAIVE, timezone="America/New_York", ticker="MSFT")
    found = posts(lake).select(pl.col("created_at").dt.hour(), "source_tickers")
    assert found.rows() == [(14, ["AAPL", "MSFT"])]
    for column in ("Name", "Code"):
        table = "Date,Name,Code,Close\n2021-03-10,APPLE,AAPL,5\n"
        take(lake, "m.csv", table, columns={"ticker": column})
    assert bars(lake)["ticker"].to_list() == ["AAPL"]


@pytest.mark.parametrize("table", ["ingested_files", "rejected_rows"])
def test_a_rerun_repairs_an_interrupted_ingest(lake, monkeypatch, table):
    paths, real_write = [V1, write(lake, "AAPL.csv", YAHOO.read_bytes())], Lake.write

    def full_disk(self, contract, frame):
        if contract.name == table:
            raise OSError(28, "No space left on device")
        real_write(self, contract, frame)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Lake, "write", full_disk)
        ingest(lake, paths)
    assert len(posts(lake)) == (0 if table == "ingested_files" else 6)
    ingest(lake, paths)
    assert (len(posts(lake)), len(bars(lake)), rejected(lake)) == (6, 6, [(2, "no close")])


def test_ingests_at_the_same_time_lose_and_repeat_nothing(lake):
    paths = [write(lake, f"{ticker}.csv", YAHOO.read_bytes()) for ticker in "ABC"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda path: ingest(lake, [path, paths[0]]), paths))
    assert (len(staging.ledger(lake)), len(bars(lake)), len(rejected(lake))) == (3, 18, 3)


def test_each_long_step_says_that_it_goes_on(lake, monkeypatch):
    said = SimpleQueue()

    def slow(function, words):
        def once_said(*arguments, **named):
            assert any(said.get(timeout=60).startswith(words) for _ in range(10_000))
            return function(*arguments, **named)

        return once_said

    monkeypatch.setattr(pulse, "SECONDS", 0.01)
    monkeypatch.setattr(tasks, "run", slow(tasks.run, "Reading: 0 files done, 0 MB staged ("))
    monkeypatch.setattr(Batch, "commit", slow(Batch.commit, "Listing the files"))
    assert ingest(lake, [V1], say=said.put).taken["posts"].rows == 6


def test_frames_and_api_pages(lake):
    frame = expected_posts().select("post_id", "created_at", "text")
    assert [ingest_frames(lake, "mine", frame) for _ in range(2)] == [True, False]
    for empty in (b'{"meta": {"result_count": 0}}\n', b'{"cursor": {}, "messages": []}'):
        assert not ingest_bytes(lake, "page", empty).failed
    pages = (SAMPLES / "posts/x_v2_pages.jsonl").read_bytes().replace(b'"users"', b'"polls"')
    assert ingest_bytes(lake, "pages", pages).taken["posts"].duplicates == 6
    assert posts(lake)["text"].equals(frame["text"])


@pytest.mark.slow
def test_on_dask_workers(lake):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = lake.override({"operations": {"dask_address": cluster.scheduler_address}})
        ingest(remote, [V1, write(lake, "AAPL.csv", YAHOO.read_bytes())])
    assert (len(posts(lake)), len(bars(lake))) == (6, 6)


@pytest.mark.slow
def test_stocknet(lake, shared):
    summary = ingest(lake, [shared / "data/stocknet-dataset.tar.xz"])
    assert not summary.failed and summary.rejected == {"no close": 3}
    skipped = {name.rpartition("/")[2] for name in summary.skipped}
    assert skipped == {"LICENSE", "README.md", "StockTable"}
    assert (len(posts(lake)), bars(lake)["ticker"].n_unique()) == (96_826, 88)
