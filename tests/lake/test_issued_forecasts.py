"""Forecasts are a record."""

import shutil
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tests.support import bars, posts
from tweetstock_dagster.engine.cleanup import clean_up
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.ledger.undo import undo
from tweetstock_dagster.training import issuing, latest, saved


def issued(lake):
    return lake.read("issued_forecasts").sort("issued_at", "ticker")


def test_no_fit_forecasts_from_a_feature_that_was_redefined_since(used):
    (model := used.root / "dbt_like_sql" / "mine.sql").parent.mkdir(exist_ok=True)
    model.write_text("select ticker, session, post_count as x from {{ ref('feature_panel') }}")
    lake = used.configure({"models": {"features": ["mine.x"]}})
    build(lake, stages=["predictions"])
    model.write_text("-- A remark.\n" + model.read_text())
    build(lake, stages=["predictions"], skip=["trained_models"], force=True)

    model.write_text(model.read_text().replace("post_count", "-100 * post_count"))
    with pytest.raises(UserError, match=r"trained before a change to mine\.sql"):
        build(lake, stages=["predictions"], skip=["trained_models"])
    assert "predictions" in build(lake, stages=["predictions"])


def test_late_posts_add_a_row_and_nothing_changes_an_earlier_one(used, source_files, tweetstock):
    first = issued(used)
    done = tweetstock("predict")
    assert "2 of these 2 forecasts were issued after" in done.stderr
    assert str(round(first["forecast"][0], 4)) in done.stdout
    assert issued(used).equals(first)

    moment = used.read("predictions")["cutoff"].max() - timedelta(hours=1)
    texts = [(f"{moment:%FT%T}", f"$ZZAA will crash, selling {n} puts") for n in range(2)]
    ingest_frames(used, "late", posts(*texts, post_id=["7", "8"]))
    printed = pl.read_csv(tweetstock("predict", "--format", "csv").stdout.encode())
    (added,) = issued(used).slice(2).iter_rows(named=True)
    assert added["forecast"] == printed.filter(ticker="ZZAA")["probability"].item()
    assert added["forecast"] != first["forecast"][0] and added["fit_id"] == first["fit_id"][0]

    before = issued(used)
    retrained = used.configure({"models": {"features": ["price_features.diff_5d"]}})
    build(retrained, stages=["predictions"])
    assert issuing.issue(retrained) == 2
    undo(retrained, [source_files, "late"])
    build(retrained, stages=["predictions"])
    shutil.rmtree(used.root / "tables" / "issued_forecasts")
    clean_up(retrained)
    assert issuing.issue(retrained) == 0
    assert issued(used).head(3).equals(before) and len(issued(used)) == 5


def test_a_ticker_without_present_prices_gets_no_forecast(used, tweetstock):
    prices = [bars("VOD.L", [5, 6] * 35, "2021-01-04"), bars("GONE", [5, 6] * 20, "2021-01-04")]
    ingest_frames(used, "others", prices=pl.concat(prices))
    lake = used.configure({"market": {"tickers": ["NONE"]}})
    assert "no forecast for GONE, NONE, VOD.L" in tweetstock("predict").stderr
    assert set(issued(lake)["ticker"]) == {"ZZAA", "ZZAB"}
    assert set(lake.read("predictions")["ticker"]) == {"ZZAA", "ZZAB"}


def test_posts_that_go_on_long_after_all_prices_get_no_forecast(used):
    days = [(f"2021-05-{day}T15:00:00", f"$ZZAA is back on day {day}") for day in range(17, 22)]
    ingest_frames(used, "later", posts(*days))
    build(used, stages=["predictions"], skip=["trained_models"])
    assert latest.forecasts(used, datetime.now(UTC)).is_empty()


@pytest.mark.parametrize("day", ["2021-04-27", "2021-08-20"])
def test_a_stray_post_after_the_end_changes_no_forecast(used, day):
    before = latest.forecasts(used, datetime.now(UTC))
    ingest_frames(used, "stray", posts((f"{day}T15:00:00", "$ZZAA is back")))
    build(used, stages=["predictions"], skip=["trained_models"])
    assert len(before) == 2 and latest.forecasts(used, datetime.now(UTC)).equals(before)


def test_a_test_folds_row_is_never_issued(used):
    tested = used.read("predictions").drop_nulls("fold")
    assert latest.forecasts(used, tested["cutoff"].max()).is_empty()


def test_cleanup_keeps_the_fits_that_issued_a_forecast(used):
    def files():
        return set(used.read("trained_models")["file"])

    def issuers():
        return set(used.read("trained_models").filter(pl.col("fold").is_null())["file"])

    first, kept = files(), issuers()
    each = used.override({"models": {"per_ticker": True}})
    build(each, stages=["predictions"])
    assert issuing.issue(each) == 2
    kept |= issuers()
    build(
        used.override({"models": {"folds": 1, "features": ["activity.gap"]}}),
        stages=["predictions"],
    )
    assert saved.delete_unnamed(used, timedelta(0)) > 0
    left = {f"fits/{path.name}" for path in (used.root / "fits").iterdir()}
    assert left == files() | kept and first - left
