import shutil

import polars as pl
import pytest

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames

CHEAP = {"models": {"names": ["elm", "nb"], "folds": 1}, "evaluation": {"draws": 200}}


@pytest.fixture(scope="package")
def sample():
    return synthetic.market(tickers=2, sessions=100, accuracy=0.9)


@pytest.fixture(scope="package")
def judged_once(tmp_path_factory, sample):
    lake = Lake.open(tmp_path_factory.mktemp("judged")).configure(CHEAP)
    last = sample.prices["session"].unique().sort()[-6]
    posts = sample.posts.filter(pl.col("created_at").dt.date() < last)
    ingest_frames(lake, "history", posts, sample.prices.filter(pl.col("session") <= last))
    build(lake, stages=["evaluations"])
    return lake


@pytest.fixture
def judged(judged_once, tmp_path):
    """A copy of a lake with verdicts on two models, which lacks the sample's last sessions."""
    return Lake.open(shutil.copytree(judged_once.root, tmp_path / "lake"))
