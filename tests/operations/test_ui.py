"""The real UI, in a browser."""

from datetime import date

import dagster as dg
import pytest
from playwright.sync_api import expect

from tests.browser import browser, page  # noqa: F401
from tests.operations.server import PATIENCE, QUIET, eventually, finished, graphql, serving
from tests.support import posts
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames

pytestmark = pytest.mark.slow


def test_materialising_late_posts_cancelling_and_re_executing(lake, page, tweetstock):  # noqa: F811
    sample = synthetic.market(tickers=3, sessions=80)
    ingest_frames(lake, "sample", sample.posts, sample.prices)
    lake.configure({"operations": QUIET, "models": {"names": ["nb"]}})
    page.set_default_timeout(PATIENCE * 1000)
    expect.set_options(timeout=PATIENCE * 1000)

    def open_partition():
        page.goto(f"{url}/assets/daily_sentiment?view=partitions&partition=2021-02-01|ZZAB")
        expect(page.get_by_text("Latest materialization").first).to_be_visible()
        return page.get_by_text("Unsynced")

    def stale_status():
        node = 'assetNodeOrError(assetKey: {path: ["daily_sentiment"]})'
        field = 'staleStatus(partition: "2021-02-01|ZZAB")'
        return graphql(url, "{" + node + " {... on AssetNode {" + field + "}}}")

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
        page.goto(f"{url}/runs/{finished(lake, '__ASSET_JOB').run_id}")
        expect(page.get_by_text("Success", exact=True).first).to_be_visible()
        page.goto(f"{url}/assets/daily_sentiment?view=checks")
        expect(page.get_by_text("Passed").first).to_be_visible()
        made = lake.read("daily_sentiment")
        assert set(made["ticker"]) == {"ZZAB"}
        assert made["session"].min() == date(2021, 2, 1)
        assert made["session"].max() == date(2021, 3, 31)
        assert made["post_count"].min() > 0

        late = posts(("2021-02-10T14:00:00", "$ZZAB a late post"), post_id=["1359500000000000000"])
        ingest_frames(lake, "late", late)
        eventually(lambda: "STALE" in stale_status())
        expect(open_partition().first).to_be_visible()

        # The job has to wait for its turn at this stage, so it is still running when it is stopped.
        with lake.lock("stage-raw_tweets"):
            page.goto(f"{url}/locations/tweetstock/jobs/backfill/playground")
            page.get_by_role("button", name="Launch Run").click()
            expect(page.get_by_text("Waiting for another run").first).to_be_visible()
            page.get_by_role("button", name="Terminate").click()
            page.get_by_role("button", name="Terminate 1 run").click()
            cancelled = finished(lake, "backfill")
        assert cancelled.status == dg.DagsterRunStatus.CANCELED
        page.goto(f"{url}/runs/{cancelled.run_id}")
        page.get_by_role("button", name="Re-execute").first.click()
        assert finished(lake, "backfill", count=2).is_success
        assert "FRESH" in stale_status()
        expect(open_partition()).to_have_count(0)
        mine = lake.read("daily_sentiment").join(made, ["ticker", "session"], "semi")
        assert mine["post_count"].sum() == made["post_count"].sum() + 1

        (lake.root / "dbt_like_sql").mkdir()
        (model := lake.root / "dbt_like_sql" / "mine.sql").write_text("select no_such_column")
        tweetstock("run", "--only", "mine", status=1)
        model.write_text("select 42 as answer")
        page.goto(f"{url}/runs/{finished(lake, 'run').run_id}")
        page.get_by_role("button", name="Re-execute").first.click()
        assert finished(lake, "run", count=2).is_success
        assert lake.read("mine").item() == 42
