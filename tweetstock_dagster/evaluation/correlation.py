"""The LSTM paper's correlation study: daily sentiment against direction, at each delay."""

from itertools import product

import numpy as np
import polars as pl
from scipy import stats

from tweetstock_dagster.evaluation.bootstrap import DateBootstrap, sessions_needed
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.lake.columns import ALL_TICKERS, KEPT, KEY
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.settings import targets
from tweetstock_dagster.settings.evaluation import EvaluationSettings

# The column of `labels` for each delay.
DIRECTIONS = {0: "past_direction_1d"} | {
    targets.BY_NAME[name].horizon: name for name in targets.DIRECTIONS
}
WEIGHTINGS = {"plain": "mean", "reposts": "weighted_mean", "supplied_reposts": "supplied_mean"}
MIN_ROWS = 3
SHAPIRO_LIMIT = 5000


def with_supplied_means(
    daily: pl.DataFrame, session_tweets: pl.LazyFrame, raw_tweets: pl.LazyFrame
) -> pl.DataFrame:
    """Adds means weighted by the export's repost counts, as in the paper, unless all are 0."""
    reposted = raw_tweets.select("post_id", "reposts").filter(pl.col("reposts") > 0).collect()
    if reposted.is_empty():
        return daily
    kept = session_tweets.filter(KEPT)
    weight = 1 + pl.col("reposts").fill_null(0)
    # Sorted, so that the sums round the same way on every run.
    means = (
        ((pl.col(name) * weight).sort().sum() / weight.sum()).alias(f"{name}_supplied_mean")
        for name in SCORERS
    )
    supplied = kept.join(reposted.lazy(), "post_id", "left").group_by(KEY).agg(*means)
    return daily.join(supplied.collect(), KEY, "left")


def correlate(
    daily: pl.DataFrame, outcomes: pl.DataFrame, settings: EvaluationSettings
) -> list[Record]:
    """Each mean in `daily` against each direction, on the sessions that have posts."""
    panel = daily.join(outcomes.select(*KEY, *DIRECTIONS.values()), KEY).sort(KEY)
    records = []
    for scorer, (weighting, suffix) in product(SCORERS, WEIGHTINGS.items()):
        if (column := f"{scorer}_{suffix}") not in panel.columns:
            continue
        scored = panel.select(*KEY, *DIRECTIONS.values(), score=column).drop_nulls("score")
        groups = {ticker: rows for (ticker,), rows in scored.group_by("ticker")}
        normality = {t: _normality(rows["score"]) for t, rows in groups.items()}
        normality[ALL_TICKERS] = _normality(scored["score"])
        for delay, direction in DIRECTIONS.items():
            names = {"scorer": scorer, "weighting": weighting, "delay": delay}
            rows = scored.select(*KEY, "score", up=direction).drop_nulls()
            records += [
                names | record | {"normality_p": normality[record["ticker"]]}
                for record in _by_ticker(rows, max(delay, 1), settings)
            ]
    return records


def _by_ticker(rows: pl.DataFrame, horizon: int, settings: EvaluationSettings) -> list[Record]:
    """Each ticker's correlation, then all pooled.

    Values are centred on their ticker's mean, so that a well-liked ticker which happened to rise
    adds nothing to the pooled figure.
    """
    if rows.is_empty():
        return []
    values = pl.col("score", "up").cast(pl.Float64)
    centred = rows.with_columns((values - values.mean().over("ticker")).round(12))
    groups = centred.partition_by("ticker", as_dict=True) | {(ALL_TICKERS,): centred}
    return [
        {"ticker": ticker, "rows": group.height} | _point_biserial(group, horizon, settings)
        for (ticker,), group in groups.items()
    ]


def _point_biserial(centred: pl.DataFrame, horizon: int, settings: EvaluationSettings) -> Record:
    score, up = centred["score"].to_numpy(), centred["up"].to_numpy()
    scale = np.linalg.norm(score) * np.linalg.norm(up)
    if centred.height < MIN_ROWS or scale == 0:
        return {}
    shares = score * up / scale
    if centred["session"].n_unique() < sessions_needed(horizon, settings):
        return {"correlation": float(np.clip(shares.sum(), -1, 1))}
    bootstrap = DateBootstrap(centred["session"], horizon, settings)
    draws = bootstrap.plain_total(shares)
    one_sided = bootstrap.p_value(draws)
    return bootstrap.estimate("correlation", draws, low=-1) | {
        "p_value": 2 * min(one_sided, 1 - one_sided)
    }


def _normality(scores: pl.Series) -> float | None:
    """Shapiro-Wilk's p-value, on an even sample where there are more scores than it can take."""
    sample = scores.gather_every(len(scores) // SHAPIRO_LIMIT + 1).round(12)
    if len(sample) < MIN_ROWS or sample.n_unique() == 1:
        return None
    return float(stats.shapiro(sample.to_numpy()).pvalue)
