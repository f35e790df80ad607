import shutil

import pytest

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames

SMALL = {
    "names": ["elm"],
    "folds": 2,
    "lstm": {"units": 4, "dimensions": 8, "max_epochs": 1},
    "rnn": {"units": 4, "max_epochs": 2},
}


@pytest.fixture(scope="session")
def sample():
    return synthetic.market(tickers=2, sessions=70, accuracy=0.9)


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory, sample):
    lake = Lake.open(tmp_path_factory.mktemp("trained")).configure({"models": SMALL})
    last = sample.prices["session"].unique().sort()[-4]
    posts = sample.posts.filter(sample.posts["created_at"].dt.date() < last)
    ingest_frames(lake, "history", posts, sample.prices.filter(sample.prices["session"] <= last))
    build(lake, stages=["predictions"])
    return lake


@pytest.fixture
def trained(trained_once, tmp_path):
    """A moved lake with a fitted ELM, which lacks the sample's last three sessions."""
    return Lake.open(shutil.copytree(trained_once.root, tmp_path / "lake"))
