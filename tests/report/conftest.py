import pytest

from tests.report.lakes import hostile_lake


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A lake that has been run through the report. Tests that change it take a copy."""
    return hostile_lake(tmp_path_factory.mktemp("report") / "it's a lake")
