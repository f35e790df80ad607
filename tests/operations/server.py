"""`tweetstock ui`, for the tests of the real web server and daemon."""

import subprocess
import time
from contextlib import contextmanager

import dagster as dg
import psutil
import requests

from tests.operations.faults import TWEETSTOCK
from tests.support import free_port
from tweetstock_dagster.orchestration.instance import open_instance

PATIENCE = 400
NEVER = "0 0 29 2 *"
QUIET = {"backfill_cron": NEVER, "training_cron": NEVER}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(1)
    return found


@contextmanager
def serving(lake):
    port = free_port()
    server = subprocess.Popen([*TWEETSTOCK, "ui", "--port", str(port), "--lake", lake.root])
    url = f"http://127.0.0.1:{port}"

    def is_up():
        assert server.poll() is None
        try:
            return requests.get(f"{url}/server_info", timeout=30).ok
        except requests.ConnectionError:
            return False

    try:
        eventually(is_up)
        yield url, psutil.Process(server.pid)
    finally:
        server.terminate()
        server.wait()


def runs(lake, **filters):
    with open_instance(lake) as instance:
        return [record.dagster_run for record in instance.get_run_records(dg.RunsFilter(**filters))]


def finished(lake, job, count=1):
    """The job's latest run, once that many have finished."""

    def look():
        found = [run for run in runs(lake, job_name=job) if run.is_finished]
        return len(found) >= count and found[0]

    return eventually(look)


def graphql(url, query):
    return requests.post(f"{url}/graphql", json={"query": query}, timeout=PATIENCE).text
