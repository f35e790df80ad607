"""The LSTM paper's correlation study."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.columns import ALL_TICKERS
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings.evaluation import EvaluationSettings
from tweetstock_dagster.stages.evidence.columns import SCORER, choice, count, estimate, share
from tweetstock_dagster.stages.evidence.inputs import statistics_settings
from tweetstock_dagster.training import dataset

CORRELATIONS = Contract(
    "correlations",
    "One row per scorer, weighting, ticker and delay: daily sentiment against direction.",
    (
        SCORER,
        choice(
            "weighting",
            "How a session's posts are averaged. `supplied_reposts` uses the export's counts, "
            "which were read after the cutoff, and appears only if the export has some.",
            ("plain", "reposts", "supplied_reposts"),
        ),
        Column(
            "ticker", pl.String, f"The symbol, or `{ALL_TICKERS}` for all pooled.", required=True
        ),
        Column(
            "delay",
            pl.Int64,
            "Sessions ahead. 0 is the same day: no forecast.",
            required=True,
            low=0,
        ),
        count("rows", "Ticker-sessions with posts and a known direction."),
        *estimate("correlation", "The point-biserial correlation.", -1),
        share("p_value", "Two-sided, allowing for overlapping horizons; null on too few rows."),
        share("p_holm", "After Holm's correction over the pooled rows, or over all the others."),
        share("normality_p", "Shapiro-Wilk on the daily scores: under 0.05, they are not normal."),
    ),
    key=("scorer", "weighting", "ticker", "delay"),
)


def correlations(
    daily: pl.DataFrame, outcomes: pl.DataFrame, settings: EvaluationSettings
) -> pl.DataFrame:
    from tweetstock_dagster.evaluation.bootstrap import holm
    from tweetstock_dagster.evaluation.correlation import correlate

    table = CORRELATIONS.from_records(correlate(daily, outcomes, settings)).sort(CORRELATIONS.key)
    is_pooled = pl.col("ticker") == ALL_TICKERS
    return table.with_columns(p_holm=holm("p_value", pl.col("p_value").count()).over(is_pooled))


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.evaluation.correlation import with_supplied_means

    daily = lake.read("daily_sentiment").remove(dataset.in_gap(lake))
    daily = with_supplied_means(daily, lake.scan("session_tweets"), lake.scan("raw_tweets"))
    found = correlations(daily, lake.read("labels"), lake.settings.evaluation)
    return Output({"correlations": found})


STAGE = Stage(
    name="correlations",
    step="report",
    compute=compute,
    tables=(CORRELATIONS,),
    deps=("daily_sentiment", "feed_gaps", "session_tweets", "raw_tweets", "labels"),
    inputs=statistics_settings,
)
