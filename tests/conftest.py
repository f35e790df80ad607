import gc
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests import commands
from tweetstock_dagster import pulse
from tweetstock_dagster.lake.store import Lake

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# As in the command: imports make millions of lasting objects, which the default keeps scanning.
gc.set_threshold(200_000, 50, 100)
# What a test is told must not depend on the machine's speed.
pulse.SECONDS = 3600


def pytest_collection_modifyitems(items):
    """A folder's tests go to one worker, so that the lakes which they share are built once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(autouse=True)
def no_default_lake(tmp_path, monkeypatch):
    monkeypatch.setenv("TWEETSTOCK_LAKE", str(tmp_path / "lake"))


@pytest.fixture
def lake(tmp_path):
    return Lake.open(tmp_path / "lake")


@pytest.fixture(scope="session")
def shared():
    """The real data beside the checkout."""
    path = Path(__file__).parents[2] / "shared"
    if not (path / "data").is_dir():
        pytest.skip("needs the real data in ../shared")
    return path


@pytest.fixture
def tweetstock(request):
    """Runs a command, by default on the `lake` fixture's folder.

    It gets a process of its own in a slow test, or with any option of `subprocess.run`.
    """

    def call(*arguments, status=0, **options):
        if options or request.node.get_closest_marker("slow"):
            return commands.in_a_process(*arguments, status=status, **options)
        return commands.here(*arguments, status=status)

    return call


@pytest.fixture(scope="session")
def small_lake_template(tmp_path_factory):
    from tests.support import feature_lake

    return feature_lake(tmp_path_factory.mktemp("small"), tickers=3, sessions=120, noise=True)


@pytest.fixture
def small_lake(small_lake_template, tmp_path):
    """A copy, in the default lake's place, of six synthetic months built through `features`."""
    return Lake.open(shutil.copytree(small_lake_template.root, tmp_path / "lake"))
