"""The SSWN paper's causality test."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.evaluation import NO_EVIDENCE, TOO_LITTLE
from tweetstock_dagster.lake.columns import TICKER
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.stages.evidence.columns import SCORER, choice, count, share
from tweetstock_dagster.stages.evidence.inputs import statistics_settings
from tweetstock_dagster.training import dataset

GRANGER_TESTS = Contract(
    "granger_tests",
    "One row per scorer and ticker: whether three sessions of sentiment help three of returns "
    "to explain the next return.",
    (
        SCORER,
        TICKER,
        count("rows", "Sessions in the regression."),
        Column("f_statistic", pl.Float64, "Granger's F statistic.", low=0),
        share("p_value", "The larger of the F test's and the heteroskedasticity-robust test's."),
        share("p_holm", "`p_value` after Holm's correction over the table."),
        choice("verdict", "The result.", ("significant", NO_EVIDENCE, TOO_LITTLE)),
    ),
    key=("scorer", "ticker"),
)


def granger_tests(
    panel: pl.DataFrame, outcomes: pl.DataFrame, settings: EvaluationSettings
) -> pl.DataFrame:
    from tweetstock_dagster.evaluation.bootstrap import holm
    from tweetstock_dagster.evaluation.granger import by_ticker

    verdict = (
        pl.when(pl.col("p_holm").is_null())
        .then(pl.lit(TOO_LITTLE))
        .when(pl.col("p_holm") <= settings.alpha)
        .then(pl.lit("significant"))
        .otherwise(pl.lit(NO_EVIDENCE))
    )
    return (
        GRANGER_TESTS.from_records(by_ticker(panel, outcomes, settings))
        .with_columns(p_holm=holm("p_value", pl.col("p_value").count()))
        .with_columns(verdict=verdict)
    )


def compute(lake: Lake, scope: Scope) -> Output:
    panel = lake.read("feature_panel").remove(dataset.in_gap(lake))
    found = granger_tests(panel, lake.read("labels"), lake.settings.evaluation)
    return Output({"granger_tests": found})


STAGE = Stage(
    name="granger_tests",
    step="report",
    compute=compute,
    tables=(GRANGER_TESTS,),
    deps=("feature_panel", "feed_gaps", "labels"),
    inputs=statistics_settings,
)
