import json

import numpy as np
import polars as pl
import pytest

from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.stage import Scope
from tweetstock_dagster.evaluation import stocknet
from tweetstock_dagster.evaluation.audit import lstm_paper, planted, sswn_paper
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.stages.evidence import leakage_audit
from tweetstock_dagster.training import dataset

CHEAP = {"models": {"names": ["glm", "nb"]}}


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    """An 80% signal. Each ticker's day has a word of its own, as news gives real days."""
    lake = Lake.open(tmp_path_factory.mktemp("market")).configure(CHEAP)
    sample = synthetic.market(tickers=3, sessions=200, posts=20)
    day = (pl.col("created_at") + pl.duration(hours=3)).dt.ordinal_day().cast(pl.String)
    topic = day.str.replace_many(list("0123456789"), list("bcdfghjklm"))
    posts = sample.posts.with_columns(text=pl.format("{} topic{}", "text", topic))
    ingest_frames(lake, "synthetic", posts, sample.prices)
    build(lake, stages=["evaluations", "correlations", "granger_tests", "backtests"])
    return lake


def accuracies(records):
    return {(record["protocol"], record["variant"]): record["accuracy"] for record in records}


def test_a_planted_signal_shows_in_every_table(market):
    verdicts = market.read("evaluations", ["model", "verdict", "verdict_vs_prices"])
    assert verdicts.rows() == [("glm", "skill", "skill"), ("nb", "skill", "skill")]
    pooled = market.read("correlations").filter(ticker="(all)", scorer="sswn", weighting="plain")
    assert pooled.sort("correlation")["delay"][-1] == 1
    assert set(market.read("granger_tests").filter(scorer="sswn")["verdict"]) == {"significant"}
    returns = dict(market.read("backtests").filter(model="glm")["strategy", "total_return"].rows())
    assert returns["long_short"] > returns["buy_and_hold"]


def test_shuffled_subsets_learn_placebo_labels(market):
    found = accuracies(lstm_paper.study(market, dataset.load(market)))
    assert found["paper", "placebo"] > 0.75
    assert found["walk_forward", "placebo"] < 0.62
    assert found["walk_forward", "real"] > 0.65


def test_the_same_days_bar_needs_no_posts(market):
    found = accuracies(sswn_paper.study(market, dataset.load(market)))
    assert found["paper", "no_posts"] > 0.8
    assert found["walk_forward", "no_posts"] < 0.58


def test_planting_replaces_the_real_signal_and_skips_silent_sessions(market):
    silent = pl.col("ticker") == "ZZAA"
    rows = dataset.load(market).with_columns(post_count=pl.when(silent).then(0).otherwise(5))
    rows = planted.plant(rows, 0.6, np.random.default_rng(0))
    assert rows["vader_mean"].count() == rows.filter(silent)["sswn_mean"].count() == 0
    right = (rows["sswn_mean"] > 0) == (rows["direction_1d"] == 1)
    assert right.mean() == pytest.approx(0.6, abs=0.06)


@pytest.mark.parametrize("sessions", [0, 6])
@pytest.mark.slow
def test_every_stage_runs_on_next_to_nothing(lake, sessions):
    lake = lake.override(CHEAP)
    if sessions:
        sample = synthetic.market(tickers=1, sessions=sessions, posts=1)
        ingest_frames(lake, "six", sample.posts, sample.prices)
    build(lake, stages=[n for n, s in Catalog(lake).stages.items() if s.group == "evidence"])
    assert lake.read("evaluations")["verdict"].to_list() == ["too little data"] * 2
    assert lake.read("leakage_audit").is_empty()
    assert "needs" in leakage_audit.compute(lake, Scope()).metadata["note"]


@pytest.mark.slow
def test_the_audit_command(market, tweetstock):
    before = market.read("evaluations")
    assert "placebo" in tweetstock("audit", "--lake", market.root).stdout
    detected = dict(market.read("planted_signals", ["planted_accuracy", "detected"]).rows())
    assert (detected[0.5], detected[0.7]) == (0, planted.TRIALS)
    assert market.read("evaluations").equals(before)
    refusal = tweetstock("audit", "--stocknet-split", "--lake", market.root, status=1)
    assert "fetch stocknet" in refusal.stderr


@pytest.mark.slow
def test_the_audit_with_the_lstm_itself(market):
    small = {"units": 16, "dimensions": 16, "max_epochs": 6, "learning_rate": 0.01}
    lake = market.override({"evaluation": {"audit_text_model": "lstm"}, "models": {"lstm": small}})
    records = lstm_paper.study(lake, dataset.load(lake).head(300))
    assert {record["model"] for record in records} == {"LSTM"}
    assert accuracies(records)["paper", "real"] > 0.6


@pytest.mark.slow
def test_a_file_of_the_models_forecasts_gets_their_figures(market, tweetstock, tmp_path):
    market.read("fold_predictions").write_csv(tmp_path / "mine.csv")
    done = tweetstock("evaluate", tmp_path / "mine.csv", "--format", "json", "--lake", market.root)
    for mine, theirs in zip(
        json.loads(done.stdout), market.read("evaluations").to_dicts(), strict=True
    ):
        for column in ("model", "accuracy", "auc_low", "verdict", "verdict_vs_prices"):
            assert mine[column] == theirs[column]
    assert "usually a leak" in done.stderr
    assert "no row" in tweetstock("evaluate", tmp_path / "mine.csv", status=1).stderr


@pytest.mark.slow
def test_stocknet_shows_both_leaks_and_its_standard_split(lake, shared):
    lake = lake.override({"models": {"names": ["glm"]}})
    ingest(lake, [shared / "data" / "stocknet-dataset.tar.xz"])
    build(lake, "features")
    rows = dataset.load(lake)
    text, bars = (accuracies(paper.study(lake, rows)) for paper in (lstm_paper, sswn_paper))
    assert min(text["paper", "real"], text["paper", "placebo"]) > 0.62
    assert bars["paper", "no_posts"] > 0.84
    assert max(text["walk_forward", "real"], bars["walk_forward", "real"]) < 0.57
    split = pl.DataFrame(stocknet.standard_split(lake)).filter(model="glm")
    assert split["sessions"].to_list() == [61, 61]  # Of 64: the feed was down for three.
    assert split["rows"][0] < split["rows"][1]
    assert (split["accuracy_low"] < 0.53).all()
