"""Forecasts at the end of each hour, on real bars with synthetic posts."""

from datetime import timedelta

import polars as pl
import pytest

from tests.market.hours import intraday_bars
from tests.report.lakes import parse, words
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models.registry import MODELS
from tweetstock_dagster.report import page
from tweetstock_dagster.settings import targets
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.training import hours, issuing, latest, own_columns, panels, walk_forward

GLM = Request(models=("glm",))


def real_bars(shared):
    """The files' stamps are the bars' starts, and a session's last bar ends at its close."""
    bars = pl.concat(
        pl.read_csv(file, try_parse_dates=True)
        .rename(str.lower)
        .with_columns(ticker=pl.lit(file.stem.removesuffix("_1h")))
        for file in sorted((shared / "data" / "intraday").glob("*_1h.csv"))
    )
    hours = intraday_bars("2023-12-21", "2025-11-21").select("starts_at", "ends_at")
    return hours.join(bars, left_on="starts_at", right_on="datetime").sort("ticker", "starts_at")


def posts_about(bars, ahead):
    """Posts late in each bar. Their mood and number follow the bar that is `ahead` of it."""
    volume = pl.col("volume").log()
    surprise = volume - volume.median().over("ticker", pl.col("starts_at").dt.hour())
    about = bars.with_columns(
        rose=(pl.col("close") > pl.col("open")).shift(-ahead).over("ticker"),
        number=(4 * surprise.exp()).clip(1, 20).shift(-ahead).over("ticker").cast(pl.Int64),
    ).drop_nulls()
    is_bullish = pl.col("rose") == (pl.row_index().hash() % 10 < 8)
    rows = about.with_columns(
        word=pl.when(is_bullish).then(pl.lit("bullish")).otherwise(pl.lit("bearish")),
        n=pl.int_ranges("number"),
    ).explode("n")
    return rows.select(
        post_id=(pl.row_index() + 10**18).cast(pl.String),
        created_at=pl.col("ends_at") - pl.duration(seconds=1 + pl.col("n")),
        text=pl.format("${} {}", "ticker", "word"),
    )


def trained(path, bars, ahead):
    lake = Lake.open(path)
    ingest_frames(lake, "hours", posts_about(bars, ahead), intraday=bars)
    build(lake, stages=["predictions", "evaluations", "backtests"], request=GLM)
    return lake


def verdicts(lake):
    rows = lake.read("evaluations").filter(model="glm", moment="hour")
    assert set(rows["target"]) == set(targets.HOURLY)
    return {*rows["verdict"], *rows["verdict_vs_prices"]}


@pytest.mark.slow
@pytest.mark.parametrize(("ahead", "verdict"), [(1, "skill"), (0, "no evidence")])
def test_on_real_bars_only_posts_that_foretell_the_next_one_get_skill(
    shared, tmp_path, ahead, verdict
):
    assert verdicts(trained(tmp_path / "lake", real_bars(shared), ahead)) == {verdict}


@pytest.fixture(scope="module")
def hourly(tmp_path_factory):
    bars = pl.concat(
        intraday_bars(last="2021-07-14", ticker=ticker, seed=seed)
        for seed, ticker in enumerate(["ZZAA", "ZZAB"])
    )
    return trained(tmp_path_factory.mktemp("hourly"), bars, ahead=1)


def test_intraday_bars_alone_get_hourly_verdicts_by_default(hourly):
    assert verdicts(hourly) == {"skill"}
    report = parse(page.render(hourly))
    assert "help to predict the next hour's direction" in words(report, "h1")
    assert "the next hour's volume" in words(report, "#amounts")
    assert "Called up" in words(report, "#models")


def test_a_users_hourly_target_has_each_hours_outcome_and_the_last_of_the_day_before(hourly):
    mine = {"column": "hourly_panel.direction_1h", "moment": "hour", "horizon": 1}
    lake = hourly.override({"models": {"custom_targets": {"mine": mine}, "targets": ["mine"]}})
    rows = own_columns.with_outcome(lake, panels.loader(lake, "glm")("mine"), "mine")
    assert rows["mine"].to_list() == rows["direction_1h"].to_list()
    known = hours.outcomes(lake).filter(ticker="ZZAA").sort("cutoff").drop_nulls("mine")
    days = known.group_by("session", maintain_order=True).agg(
        pl.last("mine"), pl.first("past_mine")
    )
    assert days["past_mine"].to_list() == days["mine"].shift().to_list()


def test_the_latest_forecast_is_of_the_last_hour_that_has_ended_and_has_a_next(hourly):
    cutoffs = hourly.read("predictions")["cutoff"].unique().sort()
    assert cutoffs[-1] == hourly.read("hourly_panel")["cutoff"].max() - timedelta(minutes=30)

    def present(minutes):
        rows = latest.forecasts(hourly, cutoffs[-1] + timedelta(minutes=minutes))
        assert len(rows) == 4 and not rows["stale_posts"].any()
        return rows, set(rows["cutoff", "stale_prices"].rows())

    assert present(-1)[1] == {(cutoffs[-2], False)}
    assert present(0)[1] == present(300)[1] == {(cutoffs[-1], False)}
    assert present(24 * 60)[1] == {(cutoffs[-1], True)}
    assert [issuing.issue(hourly, present(minutes)[0]) for minutes in (-1, 0, 5)] == [4, 4, 0]


@pytest.mark.slow
@pytest.mark.parametrize("model", [name for name in MODELS if name != "lstm"])
def test_every_model_of_features_forecasts_the_next_hour(hourly, model):
    settings = hourly.settings.override({"models": {"folds": 1, "rnn": {"max_epochs": 8}}})
    rows = panels.loader(hourly, model)("direction_1h")
    made = walk_forward.predict(rows, model, "direction_1h", settings)
    made = made.join(rows, ["ticker", "cutoff"])
    assert ((made["probability"] > 0.5) == made["direction_1h"]).mean() > 0.62
