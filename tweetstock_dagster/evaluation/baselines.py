"""Outcomes and the naive forecasts, joined to the rows that a model forecast."""

from collections.abc import Mapping

import polars as pl

from tweetstock_dagster.lake.columns import KEY, MOMENT_KEY
from tweetstock_dagster.settings.targets import BY_NAME, Target


def key_of(target: str, defined: Mapping[str, Target] = BY_NAME) -> tuple[str, ...]:
    return MOMENT_KEY if defined[target].moment == "hour" else KEY


def with_baselines(
    forecasts: pl.DataFrame,
    outcomes: pl.DataFrame,
    target: str,
    defined: Mapping[str, Target] = BY_NAME,
) -> pl.DataFrame:
    """The forecasts whose outcome is known, with `outcome`, `move` and a column for each baseline.

    The rates count the `outcomes` that were settled before the row's `fold` began: what the
    model could have learned from. `move` is what the rank IC ranks.
    """
    about, key = defined[target], key_of(target, defined)
    # For a continuous target the rates are means, and 0 stands for knowing nothing.
    prior = 0 if about.is_continuous else 0.5
    known = outcomes.sort(key).select(
        *key,
        outcome=pl.col(target).cast(pl.Float64 if about.is_continuous else pl.Int8),
        move=pl.col(about.move or target).cast(pl.Float64),
        persistence=pl.col(f"past_{target}").cast(pl.Float64),
        settled=pl.col("session").shift(-about.horizon).over("ticker"),
    )
    history = known.drop_nulls(["outcome", "settled"])
    rows = (
        forecasts.with_columns(start=pl.col("session").min().over("fold"))
        .join(known.drop("settled").drop_nulls("outcome"), key)
        .sort("start")
    )
    pooled = _settled_before(rows, history, by=[])
    own = _settled_before(rows, history, by=["ticker"])
    majority = (pooled["ups"] + prior) / (pooled["seen"] + 1)
    return rows.with_columns(
        majority=majority,
        # One imagined outcome at the pooled rate covers a ticker with no history.
        base_rate=(own["ups"] + majority) / (own["seen"] + 1),
        persistence=pl.col("persistence").fill_null(majority),
    ).sort(*key[1:], "ticker")


def _settled_before(rows: pl.DataFrame, history: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """For each row, the outcomes of its group `seen` before its `start`, and the `ups` in them."""
    running = (
        history.group_by(*by, "settled")
        .agg(ups=pl.col("outcome").sum(), seen=pl.len())
        .sort("settled")
        .with_columns(pl.col("ups", "seen").cum_sum().over(by or pl.lit(0)))
    )
    matched = rows.select(*by, "start").join_asof(
        running,
        left_on="start",
        right_on="settled",
        by=by or None,
        allow_exact_matches=False,
        check_sortedness=False,
    )
    return matched.select("ups", "seen").fill_null(0)
