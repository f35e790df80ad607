import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tweetstock_dagster.lake.store import Lake

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def tweetstock():
    """Runs the installed command, by default on the `lake` fixture's folder."""

    def call(*arguments, status=0, **options):
        command = [Path(sys.executable).with_name("tweetstock"), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return call


@pytest.fixture(scope="session")
def small_lake_template(tmp_path_factory):
    from tests.support import feature_lake

    return feature_lake(tmp_path_factory.mktemp("small"), tickers=3, sessions=120, noise=True)


@pytest.fixture
def small_lake(small_lake_template, tmp_path):
    """A copy, in the default lake's place, of six synthetic months built through `features`."""
    return Lake.open(shutil.copytree(small_lake_template.root, tmp_path / "lake"))
