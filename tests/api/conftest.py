import shutil

import pytest

from benchmarks.markets import reactive_market
from tests.support import built
from tweetstock_dagster import open_lake
from tweetstock_dagster.lake.store import Lake


@pytest.fixture(scope="session")
def priced_template(tmp_path_factory):
    lake = Lake.open(tmp_path_factory.mktemp("priced"))
    prices = reactive_market(0, 12, 200).prices
    return built(lake, None, prices, ["labels", "activity", "price_features"])


@pytest.fixture
def said():
    return []


@pytest.fixture
def priced(priced_template, tmp_path, said):
    """Twelve tickers' prices, and no posts, in the default lake's place."""
    return open_lake(shutil.copytree(priced_template.root, tmp_path / "lake"), progress=said.append)
