"""The evidence: verdicts, the two studies, backtests, and the audit on request."""

import polars as pl

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables import evaluation as tables
from tweetstock_dagster.pipeline.stage import Output, Scope, Stage

FORECAST = ("model", "target", "ticker", "session", "probability")
STATISTICS = ("evaluation/bootstrap.py", "evaluation/metrics.py")


def _evaluations(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.verdicts import evaluate, planned

    forecasts = lake.read(
        "fold_predictions", (*FORECAST, "features", "fold"), lake.settings.models.names
    )
    # Prices may reach years further back than posts. Baselines learn from what the models did.
    first = lake.read("feature_panel", ["session"])["session"].min()
    labels = lake.scan("labels").filter(pl.col("session") >= pl.lit(first, pl.Date))
    found = evaluate(forecasts, labels.collect(), lake.settings.evaluation, planned(lake.settings))
    verdicts = found[tables.EVALUATIONS.name]["verdict"]
    return Output(found, {name: (verdicts == name).sum() for name in tables.VERDICTS})


def _correlations(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.correlation import correlations, with_supplied_means

    daily = with_supplied_means(
        lake.read("daily_sentiment"), lake.scan("session_tweets"), lake.scan("raw_tweets")
    )
    found = correlations(daily, lake.read("labels"), lake.settings.evaluation)
    return Output({tables.CORRELATIONS.name: found})


def _granger_tests(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.granger import granger_tests

    found = granger_tests(lake.read("feature_panel"), lake.read("labels"), lake.settings.evaluation)
    return Output({tables.GRANGER_TESTS.name: found})


def _backtests(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.backtest import backtest

    forecasts = (
        lake.scan("fold_predictions", lake.settings.models.names)
        .filter(features="posts")
        .select(FORECAST)
    )
    labels = lake.read("labels", ("ticker", "session", "open_return"))
    return Output(backtest(forecasts.collect(), labels, lake.settings.evaluation.cost_bps))


def _leakage_audit(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.audit import audit

    found, skipped = audit(lake)
    return Output(found, {"note": " ".join(skipped)})


def _stocknet_split(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.stocknet import standard_split

    return Output({tables.STOCKNET_SPLIT.name: standard_split(lake)})


def _statistics(lake: Lake) -> object:
    return lake.settings.evaluation.model_dump(exclude={"cost_bps", "audit_text_model"})


def _fitting(lake: Lake) -> object:
    settings = lake.settings
    return settings.evaluation.model_dump(exclude={"cost_bps"}), settings.models, settings.lexicon


STAGES = (
    Stage(
        "evaluations",
        "evidence",
        "models",
        _evaluations,
        (tables.EVALUATIONS, tables.FORECAST_METRICS, tables.TICKER_METRICS, tables.ROC_CURVES),
        deps=("fold_predictions", "labels", "feature_panel"),
        code=(
            *STATISTICS,
            *(f"evaluation/{n}.py" for n in ("baselines", "comparison", "verdicts")),
        ),
        inputs=lambda lake: (
            _statistics(lake),
            lake.settings.models.names,
            lake.settings.models.targets,
        ),
    ),
    Stage(
        "correlations",
        "evidence",
        "report",
        _correlations,
        (tables.CORRELATIONS,),
        deps=("daily_sentiment", "session_tweets", "raw_tweets", "labels"),
        code=(*STATISTICS, "evaluation/correlation.py"),
        inputs=_statistics,
    ),
    Stage(
        "granger_tests",
        "evidence",
        "report",
        _granger_tests,
        (tables.GRANGER_TESTS,),
        deps=("feature_panel", "labels"),
        code=(*STATISTICS, "evaluation/granger.py", "lake/tables/features.py"),
        inputs=_statistics,
    ),
    Stage(
        "backtests",
        "evidence",
        "report",
        _backtests,
        (tables.BACKTESTS, tables.BACKTEST_EQUITY, tables.BACKTEST_POSITIONS),
        deps=("fold_predictions", "labels"),
        code=("evaluation/backtest.py",),
        inputs=lambda lake: (lake.settings.evaluation.cost_bps, lake.settings.models.names),
    ),
    Stage(
        "leakage_audit",
        "evidence",
        None,
        _leakage_audit,
        (tables.LEAKAGE_AUDIT, tables.PLANTED_SIGNALS),
        deps=("feature_panel", "labels", "price_features", "session_tweets", "clean_tweets"),
        code=("evaluation", "models", "training"),
        inputs=_fitting,
    ),
    Stage(
        "stocknet_split",
        "evidence",
        None,
        _stocknet_split,
        (tables.STOCKNET_SPLIT,),
        deps=("feature_panel", "labels", "training_sets"),
        code=("evaluation", "models", "training"),
        inputs=_fitting,
    ),
)
