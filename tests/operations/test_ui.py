"""The real web server and daemon."""

import subprocess
import time
from contextlib import contextmanager
from datetime import date

import dagster as dg
import polars as pl
import psutil
import pytest
import requests
from playwright.sync_api import expect

from tests.browser import browser, page  # noqa: F401
from tests.operations.faults import TWEETSTOCK
from tests.support import bars, free_port, posts
from tweetstock_dagster.orchestration.instance import open_instance
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames

pytestmark = pytest.mark.slow
PATIENCE = 400
NEVER = "0 0 29 2 *"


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


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def runs(lake, **filters):
    with open_instance(lake) as instance:
        return [record.dagster_run for record in instance.get_run_records(dg.RunsFilter(**filters))]


def test_a_ticker_and_dates_are_materialised_from_the_browser(lake, page):  # noqa: F811
    sample = synthetic.market(tickers=3, sessions=80)
    ingest_frames(lake, "sample", sample.posts, sample.prices)
    lake.configure({"operations": {"backfill_cron": NEVER, "training_cron": NEVER}})
    page.set_default_timeout(PATIENCE * 1000)
    with serving(lake) as (url, _):
        page.route("**/*", lambda r: r.continue_() if r.request.url.startswith(url) else r.abort())
        page.goto(f"{url}/assets/daily_sentiment")
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_role("button", name="Confirm").click()
        page.get_by_placeholder("ex: ").fill("[2021-02-01...2021-03-01]")
        page.get_by_text("Select a partition or create one").click()
        page.get_by_text("ZZAB").first.click()
        page.get_by_text("Launch runs to materialize").click()
        page.get_by_role("button", name="Launch backfill").click()

        (run,) = eventually(
            lambda: [r for r in runs(lake, job_name="__ASSET_JOB") if r.is_finished]
        )
        page.goto(f"{url}/runs/{run.run_id}")
        expect(page.get_by_text("Success", exact=True).first).to_be_visible(timeout=PATIENCE * 1000)
        page.goto(f"{url}/assets/daily_sentiment?view=checks")
        expect(page.get_by_text("Passed").first).to_be_visible(timeout=PATIENCE * 1000)
    made = lake.read("daily_sentiment")
    assert set(made["ticker"]) == {"ZZAB"}
    assert (made["session"].min(), made["session"].max()) == (date(2021, 2, 1), date(2021, 3, 31))
    assert made["post_count"].min() > 0


def test_the_daemon_takes_in_a_dropped_file_fills_a_gap_and_dies_with_its_command(lake):
    schedule = {"backfill_cron": "* * * * *", "training_cron": NEVER, "landing_quiet_seconds": 1}
    lake.configure({"operations": schedule, "models": {"names": ["nb"]}})

    def counts():
        daily = lake.read("daily_sentiment").filter(pl.col("post_count") > 0)
        return {(row["ticker"], str(row["session"])) for row in daily.to_dicts()}

    with serving(lake) as (url, command):
        dropped = posts(("2021-03-10T14:00:00", "$NEW is flying"), author=["a"])
        synthetic.write_files(synthetic.Market(dropped, bars("NEW", [5, 6])), lake.root / "landing")
        assert eventually(counts) == {("NEW", "2021-03-10")}
        eventually(
            lambda: runs(lake, job_name="ingest_landing", statuses=[dg.DagsterRunStatus.SUCCESS])
        )

        # Older posts, taken in behind the daemon's back.
        ingest_frames(
            lake,
            "late",
            posts(("2021-01-12T14:00:00", "$NEW sank"), post_id=["1349000000000000000"]),
        )
        eventually(lambda: ("NEW", "2021-01-12") in counts())
        assert runs(lake, job_name="backfill")

        node = 'assetNodeOrError(assetKey: {path: ["daily_sentiment"]})'
        query = "{" + node + " {... on AssetNode {partitionKeys}}}"
        eventually(
            lambda: "2021-01-01|NEW" in requests.post(f"{url}/graphql", json={"query": query}).text
        )

        family = command.children(recursive=True)
        command.kill()
        eventually(lambda: not any(map(is_alive, family)))
