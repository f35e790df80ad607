"""Continuous targets, and forecasts before the open."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from benchmarks.markets import reactive_market
from tests.report.lakes import parse, words
from tests.support import built
from tweetstock_dagster.cli.results import print_results
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.evaluation.verdicts import planned
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models.registry import MODELS
from tweetstock_dagster.report import page
from tweetstock_dagster.settings import Settings, targets
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.training import issuing, latest, outcomes, panels, walk_forward

KEY = ["ticker", "session"]
GLM = Request(models=("glm",))


@pytest.fixture(scope="module")
def market():
    """The posts echo past prices. Some more come in the night before a day of heavy trading."""
    sample = reactive_market(0, tickers=12, sessions=160)
    volume = pl.col("volume").log()
    busy = sample.prices.filter((volume - volume.shift(1)).over("ticker") > 0.2)
    tips = busy.join(pl.DataFrame({"n": range(12)}), how="cross").select(
        created_at=pl.col("session").cast(pl.Datetime("us", "UTC")) + timedelta(hours=11),
        text=pl.format("${} news", "ticker"),
        post_id=pl.format("tip{}", pl.row_index()),
    )
    return pl.concat([sample.posts, tips]), sample.prices


@pytest.fixture(scope="module")
def evening(tmp_path_factory, market):
    """A default lake with GLM trained, on the evening before the market's last session."""
    posts, prices = market
    last = prices["session"].max()
    lake = Lake.open(tmp_path_factory.mktemp("evening"))
    early = posts.filter(pl.col("created_at").dt.date() < last)
    ingest_frames(lake, "history", early, prices.filter(pl.col("session") < last))
    build(lake, stages=["predictions", "evaluations", "backtests"], request=GLM)
    return lake


def test_the_default_plan_and_what_a_user_asks_for():
    def plan(**models):
        return set(planned(Settings().override({"models": models})))

    extra = {(model, target) for model in ("glm", "flm") for target in ("day_volume", "day_range")}
    assert plan() == {(model, "direction_1d") for model in MODELS} | extra
    assert plan(names=["glm"]) == {("glm", "direction_1d")}
    assert plan(targets=["direction_1d"]) == plan() - extra
    assert {model for model, _ in plan(targets=["next_range"])} == set(MODELS) - {"lstm", "nb"}


def test_posts_that_foretell_volume_get_skill_and_each_kind_has_its_own_column(evening):
    row = evening.read("evaluations").filter(model="glm", target="day_volume").row(0, named=True)
    assert (row["verdict"], row["verdict_vs_prices"]) == ("skill", "skill")
    assert (row["moment"], row["method"], row["auc"]) == ("pre_open", "across tickers", None)
    assert row["r2"] > row["prices_r2"] > row["baseline_r2"]
    for table in ("predictions", "fold_predictions"):
        rows = evening.read(table)
        is_direction = rows["target"] == "direction_1d"
        assert rows["probability"].is_not_null().equals(is_direction)
        assert rows["forecast"].is_null().equals(is_direction)
    assert set(evening.read("backtests")["target"]) == {"direction_1d"}


def test_the_report_and_the_closing_table_keep_the_kinds_apart(evening, capsys):
    report = parse(page.render(evening))
    assert words(report, "h1") == "No evidence that the posts predict the next session's direction"
    assert "improve on prices at forecasting the coming day's volume" in words(report, "#amounts")
    assert "day_volume" not in words(report, "#models")
    print_results(evening, ["evaluations"])
    first, second = capsys.readouterr().out.split("continuous targets")
    assert "day_volume" not in first and "prices_r2" in second and "direction_1d" not in second


def test_outcomes_are_the_right_sessions_and_returns_are_net_of_the_market(evening):
    prices = evening.read("prices").sort(KEY)
    volume, close = pl.col("volume").log(), pl.col("adj_close")
    expected = prices.select(
        *KEY,
        day_volume=(volume - volume.shift().rolling_mean(20)).over("ticker"),
        forward_return_3d=(close.shift(-3) / close - 1).over("ticker"),
        open_to_close=pl.col("close") / pl.col("open") - 1,
    ).with_columns(
        pl.col("forward_return_3d") - pl.mean("forward_return_3d").over("session"),
        next_volume=pl.col("day_volume").shift(-1).over("ticker"),
        past_day_volume=pl.col("day_volume").shift().over("ticker"),
    )
    expected = expected.drop_nulls()
    found = outcomes.daily(evening).join(expected, KEY, "semi").sort(KEY)
    for name in expected.columns[2:]:
        assert found[name].to_numpy() == pytest.approx(expected[name].to_numpy(), abs=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(name, marks=[pytest.mark.slow] if model.reads_sequences else [])
        for name, model in MODELS.items()
        if model.regresses
    ],
)
def test_every_regression_form_beats_its_twin_where_the_posts_tell(evening, model):
    settings = evening.settings.override({"models": {"folds": 1, "rnn": {"max_epochs": 8}}})
    rows, errors = panels.loader(evening, model)("day_volume"), {}
    for features in ("posts", "prices"):
        made = walk_forward.predict(rows, model, "day_volume", settings, features).join(rows, KEY)
        errors[features] = ((made["forecast"] - made["day_volume"]) ** 2).mean()
    assert errors["posts"] < 0.95 * errors["prices"]


@pytest.mark.parametrize("target", ["forward_return_7d", "next_range", "open_to_close"])
@pytest.mark.parametrize("per_ticker", [False, True])
def test_other_continuous_targets_are_forecast(evening, target, per_ticker):
    settings = evening.settings.override({"models": {"folds": 1, "per_ticker": per_ticker}})
    rows = panels.at(evening, targets.BY_NAME[target].moment)
    made = walk_forward.predict(rows, "glm", target, settings, "swn")
    assert made.height > 800 and made["forecast"].is_finite().all()


def test_a_users_feature_reaches_the_open_only_from_the_close_before(evening):
    lake = evening.override({"models": {"features": ["activity.day_volume"]}})
    rows = panels.at(lake, "pre_open").drop_nulls("last_day_volume")
    assert rows["activity.day_volume"].equals(rows["last_day_volume"])


@pytest.mark.slow
def test_the_night_forecasts_a_session_with_no_bar_and_the_day_does_not_change_that(
    evening, market, tmp_path, tweetstock
):
    lake = Lake.open(shutil.copytree(evening.root, tmp_path / "lake"))
    posts, prices = market
    last = prices["session"].max()
    moment = lake.read("sessions").filter(session=last)["opens_at"].item() - timedelta(minutes=5)

    def volume(now):
        build(lake, stages=["predictions"], request=GLM, skip=["trained_models"])
        return latest.forecasts(lake, now).filter(target="day_volume")

    built(lake, posts.filter(pl.col("created_at") <= moment))
    assert (volume(moment - timedelta(seconds=1))["session"] < last).all()
    night = volume(moment)
    flags = night["session", "cutoff", "stale_posts", "stale_prices"]
    assert flags.rows() == [(last, moment, False, False)] * 12

    printed = json.loads(tweetstock("predict", "--format", "json").stdout)
    printed = [row["forecast"] for row in printed if row["target"] == "day_volume"]
    issued = lake.read("issued_forecasts").filter(target="day_volume").sort("ticker")
    assert printed == issued["forecast"].to_list() == night["forecast"].to_list()
    assert set(issued["cutoff"]) == {moment}

    built(lake, posts, prices)
    assert volume(moment)["forecast"].to_numpy() == pytest.approx(printed, abs=1e-9)
    assert issuing.issue(lake, night.with_columns(cutoff=datetime.now(UTC) + timedelta(1))) == 0
