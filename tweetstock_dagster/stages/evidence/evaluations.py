"""Each model's verdicts, and the figures behind them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, get_args

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.evaluation import NAIVE, NOT_TRAINED, VERDICTS, caveats
from tweetstock_dagster.experiments import counting
from tweetstock_dagster.lake.columns import TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings.targets import Moment
from tweetstock_dagster.stages.evidence.columns import (
    ACCURACY,
    MCC,
    METRICS,
    MODEL,
    PERIOD,
    ROWS,
    SESSIONS,
    TARGET,
    choice,
    count,
    estimate,
    share,
)
from tweetstock_dagster.stages.evidence.inputs import statistics_settings
from tweetstock_dagster.stages.evidence.stale_fits import stale_fits
from tweetstock_dagster.training import dataset, hours, outcomes, own_columns

if TYPE_CHECKING:
    from tweetstock_dagster.evaluation.verdicts import Findings

R2 = Column("r2", pl.Float64, "The share of a continuous outcome's variance explained.", high=1)

EVALUATIONS = Contract(
    "evaluations",
    "One row per model and target: its walk-forward results and verdicts. A continuous target "
    "has R² in place of the scores of calls and probabilities, which are null. The verdicts "
    "count this table's tests. `tweetstock compare` and the report count all the `tries`.",
    (
        MODEL,
        TARGET,
        choice(
            "verdict",
            "Whether it beats every naive baseline, and on a continuous target its twin too.",
            VERDICTS,
        ),
        choice("verdict_vs_prices", "Whether it beats its price-only twin.", VERDICTS),
        Column("reason", pl.String, "The grounds for `verdict`, in a sentence.", required=True),
        Column(
            "stale_fits",
            pl.String,
            "Set when its fits were made from other data, settings or code than the lake has now, "
            "and says which. Such a row cannot be compared with the others.",
        ),
        Column("caveat", pl.String, "Set when most posts were excluded, or many were cut short."),
        ROWS,
        SESSIONS,
        *PERIOD,
        share("up_share", "The share of outcomes that are 1."),
        *METRICS,
        share("baseline_accuracy", "The highest accuracy among the naive baselines."),
        share("baseline_auc", "The highest AUC among the naive baselines."),
        *estimate("auc_gain", "`auc` less `baseline_auc`.", -1),
        share("p_value", "One-sided: the largest of those of the tests that `verdict` needs."),
        share("p_holm", "`p_value` after Holm's correction."),
        share(
            "detectable_gain",
            "The smallest true `auc_gain` found significant 4 times in 5; null if no "
            "possible gain would be.",
        ),
        share("prices_accuracy", "The accuracy of the same model on prices alone."),
        share("prices_auc", "The AUC of the same model on prices alone."),
        *estimate("auc_gain_vs_prices", "`auc` less `prices_auc`: what posts add.", -1),
        share("p_value_vs_prices", "One-sided: the same for `verdict_vs_prices`."),
        share("p_holm_vs_prices", "`p_value_vs_prices` after Holm's correction."),
        count("hypotheses", "The models and targets that Holm's correction covers."),
        choice("moment", "When the forecasts are made.", get_args(Moment)),
        Column("method", pl.String, "How R² is taken: `across tickers` or `along time`."),
        R2,
        Column("baseline_r2", pl.Float64, "The highest R² among the naive baselines."),
        Column("prices_r2", pl.Float64, "The R² of the price model alone."),
        *estimate("r2_gain_vs_prices", "`r2` less `prices_r2`: what posts add.", None, None),
        Column("t_vs_prices", pl.Float64, "Clark and West's t; from `evaluate`, the plain t."),
    ),
    key=("model", "target"),
)

FORECAST_METRICS = Contract(
    "forecast_metrics",
    "One row per model, target and forecaster: the model beside its rivals, on the same rows.",
    (
        MODEL,
        TARGET,
        choice(
            "forecaster",
            "The model proper (`posts`), its price-only twin, its SWN variant, or a baseline.",
            ("posts", "prices", "swn", *NAIVE),
        ),
        ROWS,
        *METRICS,
        *estimate("precision", "The share of calls of a rise that were right."),
        *estimate("recall", "The share of rises that were called."),
        count("true_up", "Rises that were called."),
        count("false_up", "Calls of a rise that were wrong."),
        count("false_down", "Rises that were missed."),
        count("true_down", "Calls of no rise that were right."),
        R2,
    ),
    key=("model", "target", "forecaster"),
)

TICKER_METRICS = Contract(
    "ticker_metrics",
    "One row per model, target and ticker. Descriptive: among many tickers, some are lucky.",
    (
        MODEL,
        TARGET,
        TICKER,
        ROWS,
        ACCURACY[0],
        MCC[0],
        share("base_rate_accuracy", "The accuracy of the ticker's own base rate."),
    ),
    key=("model", "target", "ticker"),
)

ROC_CURVES = Contract(
    "roc_curves",
    "One row per model, target and point on its walk-forward ROC curve.",
    (
        MODEL,
        TARGET,
        share("false_positive_rate", "From 0 to 1, in steps of 0.02."),
        share("true_positive_rate", "The share of rises called at that rate."),
    ),
    key=("model", "target", "false_positive_rate"),
)

TABLES = (EVALUATIONS, FORECAST_METRICS, TICKER_METRICS, ROC_CURVES)


def tables(found: Findings) -> dict[str, pl.DataFrame]:
    return {table.name: table.from_records(rows) for table, rows in zip(TABLES, found, strict=True)}


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.verdicts import judge, planned

    forecasts = lake.read("fold_predictions", parts=lake.settings.models.names)
    forecasts = own_columns.of_present_targets(lake, forecasts)
    # Prices may reach years further back than posts. Baselines learn from what the models did.
    first = lake.read("feature_panel", ["session"]).remove(dataset.in_gap(lake))["session"].min()
    has_feed = pl.col("session") >= pl.lit(first, pl.Date)
    daily, hourly = outcomes.daily(lake).filter(has_feed), hours.outcomes(lake).filter(has_feed)
    family = planned(lake.settings, hours.exist(lake))
    settings, defined = lake.settings.evaluation, lake.settings.models.all_targets
    found = tables(judge(forecasts, daily, settings, family, hourly=hourly, defined=defined))
    doubts = caveats.about_posts(lake.scan("raw_tweets"), lake.scan("clean_tweets"))
    found["evaluations"] = _marked(found["evaluations"], stale_fits(lake), doubts)
    counting.lakes_models(lake, found["evaluations"], forecasts)
    verdicts = found["evaluations"]["verdict"]
    return Output(found, {name: (verdicts == name).sum() for name in VERDICTS})


def _marked(rows: pl.DataFrame, stale: Mapping[str, str], doubts: Sequence[str]) -> pl.DataFrame:
    """Says beside each verdict what it lacks: training, fresh fits or sound posts."""
    model = pl.col("model")
    untrained = model.is_in(list(stale)) & (pl.col("rows") == 0)
    advice = pl.format("It was not trained. `tweetstock run --models {}` trains it.", model)
    verdicts = (
        pl.when(untrained).then(pl.lit(NOT_TRAINED)).otherwise(name).alias(name)
        for name in ("verdict", "verdict_vs_prices")
    )
    staleness = model.replace_strict(stale, default=None, return_dtype=pl.String)
    return rows.with_columns(
        *verdicts,
        reason=pl.when(untrained).then(advice).otherwise("reason"),
        stale_fits=pl.when(~untrained).then(staleness),
        caveat=pl.lit(" ".join(doubts) or None, pl.String),
    )


def _inputs(lake: Lake) -> object:
    models = lake.settings.models
    return (
        statistics_settings(lake),
        models.names,
        models.targets,
        models.listed_targets,
        stale_fits(lake),
    )


STAGE = Stage(
    name="evaluations",
    step="models",
    compute=compute,
    tables=TABLES,
    deps=(
        "fold_predictions",
        *outcomes.TABLES,
        "feature_panel",
        "feed_gaps",
        "hourly_panel",
        "raw_tweets",
        "clean_tweets",
    ),
    reads_own_features=True,
    inputs=_inputs,
)
