import pytest

from tests.desk.market import lake_until
from tweetstock_dagster.explorer import server
from tweetstock_dagster.training import issuing


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """The planted market, with a model whose last forecasts are issued. Copy it to change it."""
    lake = lake_until(tmp_path_factory.mktemp("planted"), stages=("predictions", "evaluations"))
    issuing.issue(lake)
    return lake


@pytest.fixture(scope="module")
def site(planted):
    """The address of the explorer of `planted`."""
    with server.listen(0) as listener, server.serving(planted, listener) as address:
        yield address
