import json
import os
import signal
import subprocess

import pytest
from distributed import Client, LocalCluster

from tests.commands import in_a_process
from tests.operations.faults import TWEETSTOCK
from tests.support import assert_same_tables
from tweetstock_dagster.lake.store import Lake

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stocknet(shared, tmp_path_factory):
    lake = Lake.open(tmp_path_factory.mktemp("stocknet"))
    in_a_process("ingest", shared / "data" / "stocknet-dataset.tar.xz", "--lake", lake.root)
    in_a_process("run", "--until", "models", "--models", "elm", "--lake", lake.root)
    return lake


def test_stocknet_loads_whole_and_the_elm_is_near_chance(stocknet, tweetstock):
    query = """select
        (select count(*) from raw_tweets) as posts,
        (select count(distinct ticker) from prices) as tickers,
        (select accuracy from evaluations where model = 'elm') as accuracy"""
    (found,) = json.loads(
        tweetstock("sql", query, "--format", "json", "--lake", stocknet.root).stdout
    )
    assert found == {"posts": 96_826, "tickers": 88, "accuracy": pytest.approx(0.5, abs=0.03)}
    again = tweetstock("run", "--until", "models", "--models", "elm", "--lake", stocknet.root)
    assert "Nothing to do" in again.stderr


def test_a_cluster_that_loses_a_worker_gives_the_same_features(stocknet, shared, lake, tweetstock):
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        lake.configure({"operations": {"dask_address": cluster.scheduler_address}})
        tweetstock("ingest", shared / "data" / "stocknet-dataset.tar.xz")
        assert client.run(lambda dask_worker: dask_worker.state.executed_count > 0)
        pids = client.run(os.getpid)
        command = [*TWEETSTOCK, "run", "--until", "features"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
            busy = None
            while busy is None and run.poll() is None:
                busy = next(
                    (worker for worker, tasks in client.processing().items() if tasks), None
                )
            os.kill(pids[busy], signal.SIGKILL)
            errors = run.communicate()[1]
        assert run.returncode == 0, errors
    assert_same_tables(lake, stocknet)
