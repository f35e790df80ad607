import gc

import polars as pl

from tests.support import bars, posts
from tweetstock_dagster.orchestration import runner
from tweetstock_dagster.sources.ledger.frames import ingest_frames


def test_a_recorded_run_leaves_no_posts_for_the_garbage_collector(lake):
    ingest_frames(lake, "test", posts(("2021-03-01T15:00:00", "$A up")), bars("A", [1, 2]))
    gc.collect()
    gc.disable()
    try:
        runner.run(lake, stages=["clean_tweets"])
        held = [o for o in gc.get_objects() if type(o) is pl.DataFrame and "body" in o.columns]
    finally:
        gc.enable()
    assert held == []
