import polars as pl
import pytest

from tests.orchestration.ui import UI
from tests.support import bars, posts
from tweetstock_dagster.orchestration.instance import open_instance
from tweetstock_dagster.orchestration.partitions import register_tickers
from tweetstock_dagster.sources.ledger.frames import ingest_frames

POSTS = posts(
    ("2021-03-15T14:00:00", "$A and $B look great"),
    ("2021-04-30T22:00:00", "$A looks awful"),
    ("2021-05-20T14:00:00", "$C looks fine"),
)


@pytest.fixture
def staged(lake):
    ingest_frames(lake, "test", POSTS, pl.concat(bars(ticker, [5, 6]) for ticker in "ABC"))
    return lake.configure({"models": {"names": ["nb"]}, "operations": {"landing_quiet_seconds": 0}})


@pytest.fixture
def ui(staged):
    with open_instance(staged) as instance:
        register_tickers(instance, list("ABC"))
        yield UI(instance)
