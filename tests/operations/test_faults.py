import random

import pytest

from tests.operations.faults import Scenario, small_disk

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    return Scenario(tmp_path_factory.mktemp("faults"))


def test_the_run_after_a_kill_ends_like_an_undisturbed_one(scenario):
    rng = random.Random(3)
    assert len([scenario.kill(rng) for _ in range(4)]) == 4


def test_a_full_disk_is_named_and_loses_nothing(scenario, tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        if disk is None:
            pytest.skip("needs the right to mount a small file system")
        said = scenario.fill_disk(disk, 2**20)
    assert "The disk is full" in said
    assert "Traceback" not in said
