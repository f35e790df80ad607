import json
from datetime import timedelta

import polars as pl
import pytest

from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.engine.progress import Progress
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.engine.stage import Scope
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.stages.models import trained_models
from tweetstock_dagster.training import dataset, latest, saved, scoring

KEY = ("ticker", "session")


def with_models(lake, **changes):
    return lake.override({"models": changes})


def test_training_sets_hold_every_kept_post_also_across_a_month_end(trained):
    build(trained, stages=["training_sets"])
    kept = trained.read("session_tweets").filter(pl.col("exclusion_reason").is_null())
    assert (kept["created_at"].dt.month() != kept["session"].dt.month()).any()
    counts = trained.read("training_sets").group_by(KEY).agg(pl.sum("posts")).sort(KEY)
    assert counts.rows() == kept.group_by(KEY).len().sort(KEY).rows()


def test_training_sets_are_made_for_the_lstm_alone_and_a_month_at_a_time(trained):
    assert trained.version("training_sets") is None
    lake = with_models(trained, names=["elm", "lstm"])
    request = Request(models=("elm",))
    assert build(lake, stages=["predictions"], request=request) == ["training_sets"]
    assert build(trained, stages=["predictions"]) == []

    post = trained.read("raw_tweets").sort("created_at").tail(1)
    post = post.with_columns(text=pl.col("text") + " and one more thing", post_id=pl.lit("new"))
    ingest_frames(lake, "late", post)
    said = []
    build(lake, stages=["training_sets"], progress=Progress(said.append))
    (line,) = (line for line in said if line.startswith("training_sets"))
    assert line.startswith(f"training_sets ({post['created_at'].item():%Y-%m}-01 to")


def test_every_forecast_names_a_saved_fit_that_ended_before_it(trained):
    fits, forecasts = trained.read("trained_models"), trained.read("predictions")
    both = forecasts.join(fits, "fit_id")
    assert both.height == forecasts.height > 0
    assert (both["session"] > both["train_until"] + timedelta(1)).all()
    assert set(forecasts["fold"]) == {1, 2, None}
    assert json.loads(fits["table_versions"][0])["labels"] == trained.version("labels")

    fit = fits.filter(fold=2, features="posts").row(0, named=True)
    made = forecasts.filter(fit_id=fit["fit_id"]).join(dataset.load(trained), KEY)
    again = saved.load(trained, fit["file"]).predict_proba(made)[:, 1]
    assert again == pytest.approx(made["probability"].to_numpy())


def test_a_fit_of_another_scikit_learn_is_refused_and_then_trained_again(trained, monkeypatch):
    monkeypatch.setattr("sklearn.base.__version__", "99.0")
    with pytest.raises(UserError, match=r"other libraries.*tweetstock run"):
        build(trained, stages=["predictions"], skip=["trained_models"], force=True)
    assert build(trained, stages=["predictions"]) == ["trained_models", "predictions"]


def train(lake, model):
    output = trained_models.compute(lake, Scope((model,)))
    return *output.tables.values(), output.metadata.get("note")


def test_twins_and_the_swn_form_forecast_the_same_rows(trained):
    targets = ["direction_5d", "range_above_median"]
    lake = with_models(trained, compare_swn=True, targets=targets, min_train_sessions=10)
    fits, forecasts, reasons = train(lake, "glm")
    assert not reasons
    assert set(forecasts.group_by("target", *KEY).len()["len"]) == {3}
    inputs = {features: set(names) for features, names in fits["features", "inputs"].rows()}
    assert "swn_mean" in inputs["swn"] - inputs["posts"]
    assert inputs["prices"] < inputs["posts"] & inputs["swn"]


@pytest.mark.parametrize("model", ["elm", "dt"])
def test_training_again_gives_the_same_fits(trained, model):
    first, second = (train(trained, model)[1].sort("fit_id", *KEY) for _ in range(2))
    assert first.equals(second)


def test_new_sessions_are_scored_by_the_saved_fit_and_flagged_without_a_price(trained, sample):
    fits, last = trained.read("trained_models"), sample.prices["session"].max()
    ingest_frames(trained, "later", sample.posts, sample.prices.filter(pl.col("session") < last))
    build(trained, "features")
    live = scoring.live(trained, "elm")
    assert live["session"].n_unique() == 4
    assert set(live["fit_id"]) == set(fits.filter(pl.col("fold").is_null())["fit_id"])
    assert live["stale_prices"].equals(live["session"] == last)


def test_the_latest_forecast_is_of_a_closed_session_and_grows_stale(trained):
    cutoffs = trained.read("predictions")["cutoff"].unique().sort()
    during, at, after = (
        latest.forecasts(trained, cutoffs[-1] + timedelta(hours=hours)) for hours in (-1, 0, 120)
    )
    assert during.is_empty()  # The final fit starts at the last session, which has not closed.
    assert at["cutoff", "stale_posts", "stale_prices"].rows() == [(cutoffs[-1], False, False)] * 2
    assert after["stale_posts", "stale_prices"].rows() == [(True, True)] * 2


def test_too_little_data_is_a_note(trained):
    lake = with_models(trained, min_train_sessions=100)
    output = trained_models.compute(lake, Scope(("elm",)))
    assert output.tables["trained_models"].is_empty()
    assert "needs 104 sessions" in output.metadata["note"]


def test_a_change_to_one_model_retrains_no_other(lake):
    before = trained_models.fit_inputs(with_models(lake, names=["lstm", "glm"]))
    after = trained_models.fit_inputs(with_models(lake, lstm={"units": 5}, names=["lstm"]))
    assert [name for name in before if before[name] != after[name]] == ["lstm"]


def test_a_cleanup_deletes_only_old_files_that_no_row_names(trained):
    orphan = saved.save(trained, "orphan", "an estimator")
    assert saved.delete_unnamed(trained, timedelta(hours=1)) == 0
    assert saved.delete_unnamed(trained, timedelta(0)) == 1
    assert all((trained.root / file).exists() for file in trained.read("trained_models")["file"])
    with pytest.raises(UserError, match="trains it again"):
        saved.load(trained, orphan)


def own_table(lake, frame):
    columns = tuple(Column(name, dtype, "") for name, dtype in frame.schema.items())
    lake.write(Contract("own", "", columns), frame)
    return with_models(lake, features=["own.tip"])


def test_the_users_feature_reaches_the_model_but_not_its_twin(trained):
    labels = trained.read("labels")
    lake = own_table(trained, labels.select(*KEY, tip=pl.col("direction_1d") == 1))
    forecasts = train(lake, "dt")[1].join(labels, KEY)
    right = (pl.col("probability") > 0.5) == pl.col("direction_1d")
    accuracy = dict(forecasts.group_by("features").agg(right.mean()).rows())
    assert accuracy["posts"] == 1 and accuracy["prices"] < 0.75


def test_a_fit_whose_feature_is_gone_asks_to_be_retrained(trained):
    tips = trained.read("feature_panel").select(*KEY, tip="return_1d")
    stage = trained_models.compute(own_table(trained, tips), Scope(("dt",)))
    trained.write(contracts()["trained_models"], stage.tables["trained_models"], parts=["dt"])
    own_table(trained, tips.rename({"tip": "hint"}))
    with pytest.raises(UserError, match=r"needs own\.tip.*retrains"):
        scoring.live(trained, "dt")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop("tip"), "no column tip"),
        (lambda frame: frame.cast({"tip": pl.String}), "Cast it to a number"),
        (lambda frame: pl.concat([frame, frame]), "several rows"),
    ],
)
def test_an_unusable_feature_says_why(trained, change, message):
    lake = own_table(trained, change(trained.read("labels").select(*KEY, tip="adj_close")))
    with pytest.raises(UserError, match=message):
        dataset.load(lake)


@pytest.mark.slow
def test_next_close_errors_stand_beside_those_of_the_last_close(trained):
    build(trained, stages=["next_close"])
    closes = trained.read("close_forecasts").filter(model="elm")
    prices = trained.read("prices").sort(KEY)
    moves = prices.select(*KEY, move=pl.col("adj_close").pct_change().shift(-1).over("ticker"))
    pooled = trained.read("next_close").filter(ticker="(all)").sort("model")
    assert pooled["model"].to_list() == ["elm", "rnn"]
    expected = closes.join(moves, KEY)["move"].abs().mean()
    assert pooled["last_close_mae"].to_list() == pytest.approx([expected] * 2)


@pytest.mark.slow
def test_predict_scores_new_data_without_retraining_or_tensorflow_noise(
    trained, sample, tweetstock
):
    lake = trained.configure({"models": {"names": ["elm", "lstm"]}})
    build(lake, stages=["predictions"])
    version = lake.version("trained_models")
    ingest_frames(lake, "later", sample.posts, sample.prices)
    done = tweetstock("predict", "--format", "json", "--tickers", "zzaa")
    rows = [(row["model"], row["session"]) for row in json.loads(done.stdout)]
    assert rows == [(model, str(sample.prices["session"].max())) for model in ("elm", "lstm")]
    assert lake.version("trained_models") == version
    assert "stale prices" in done.stderr
    assert not any(noise in done.stderr.lower() for noise in ("tensorflow", "cuda", "absl"))


@pytest.mark.slow
def test_predict_without_a_fit_says_what_to_do(small_lake, tweetstock):
    assert "`tweetstock run`" in tweetstock("predict", status=1).stderr
