import shutil

import polars as pl
import pytest

from tests.orchestration.ui import UI
from tests.support import bars, posts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.orchestration.instance import open_instance
from tweetstock_dagster.orchestration.partitions import register_tickers
from tweetstock_dagster.sources.ledger.frames import ingest_frames

POSTS = posts(
    ("2021-03-15T14:00:00", "$A and $B look great"),
    ("2021-04-30T22:00:00", "$A looks awful"),
    ("2021-05-20T14:00:00", "$C looks fine"),
)


@pytest.fixture(scope="package")
def staged_once(tmp_path_factory):
    """With a warehouse and Dagster's databases, which are slow to create."""
    lake = Lake.open(tmp_path_factory.mktemp("staged"))
    ingest_frames(lake, "test", POSTS, pl.concat(bars(ticker, [5, 6]) for ticker in "ABC"))
    with open_instance(lake):
        publish(lake)
    return lake.configure({"models": {"names": ["nb"]}, "operations": {"landing_quiet_seconds": 0}})


@pytest.fixture
def staged(staged_once, tmp_path):
    """Three posts and three tickers' prices, in the default lake's place, with no run yet."""
    return Lake.open(shutil.copytree(staged_once.root, tmp_path / "lake", dirs_exist_ok=True))


@pytest.fixture
def ui(staged):
    with open_instance(staged) as instance:
        register_tickers(instance, list("ABC"))
        yield UI(instance)
