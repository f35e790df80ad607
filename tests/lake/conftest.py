import shutil

import pytest

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.training import issuing


@pytest.fixture(scope="session")
def source_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    synthetic.write_files(synthetic.market(tickers=2, sessions=70, accuracy=0.9), folder)
    return folder


@pytest.fixture(scope="session")
def whole(tmp_path_factory, source_files):
    """A lake made from files, with a fitted model and issued forecasts. Never change it."""
    lake = Lake.open(tmp_path_factory.mktemp("whole"))
    lake = lake.configure({"models": {"names": ["glm"], "folds": 2}})
    ingest(lake, [source_files])
    build(lake, "features", ["predictions"])
    assert issuing.issue(lake) == 2
    return lake


@pytest.fixture
def used(whole, tmp_path):
    """A copy of `whole`, in the default lake's place."""
    return Lake.open(shutil.copytree(whole.root, tmp_path / "lake"))
