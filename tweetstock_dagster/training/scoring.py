"""Forecasts from saved fits, with no outcome and no retraining."""

import json
from typing import Any

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import KEY, LAG_SESSIONS, MOMENT_KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings.targets import Moment
from tweetstock_dagster.training import hours, own_columns, panels, saved
from tweetstock_dagster.training.latest import PRICED_SESSIONS
from tweetstock_dagster.training.walk_forward import forecast

RECENT_POSTS = pl.sum_horizontal("post_count", "post_count_lag1", "post_count_lag2")


def predictions(lake: Lake, model: str) -> list[pl.DataFrame]:
    """The model's walk-forward test rows, then the final fit's for every later session."""
    tested = lake.read("fold_predictions", parts=[model]).filter(features="posts")
    return [_flagged(lake, own_columns.of_present_targets(lake, tested)), live(lake, model)]


def live(lake: Lake, model: str) -> pl.DataFrame:
    """The final fits' forecasts, for sessions that follow everything they were trained on."""
    fits = lake.read("trained_models", parts=[model]).filter(pl.col("fold").is_null())
    fits = own_columns.of_present_targets(lake, fits)
    if fits.is_empty():
        return pl.DataFrame()
    # A fit reads the features that it was trained with, whatever the settings say today.
    features = json.loads(fits["settings"][0])["features"]
    as_fitted = lake.override({"models": {"features": features}})
    load = panels.loader(as_fitted, model, since=fits["test_from"].sort()[0])
    try:
        rows = {
            target: _recently_priced(lake, load(target), target) for target in {*fits["target"]}
        }
    except UserError:
        if dropped := sorted(set(features) - set(lake.settings.models.features)):
            raise UserError(
                f"The saved {model} fit needs {', '.join(dropped)}, which is no longer a feature. "
                "`tweetstock run` retrains it."
            ) from None
        raise
    scored = (_score(lake, fit, rows[fit["target"]]) for fit in fits.iter_rows(named=True))
    return _flagged(lake, pl.concat(scored, how="diagonal"))


def _recently_priced(lake: Lake, rows: pl.DataFrame, target: str) -> pl.DataFrame:
    """Without prices a model sees only its defaults, and gives a number that means nothing."""
    if not lake.settings.models.target(target).is_class_of_session:
        # These forecasts are mostly their price model's, which needs the very last bar.
        return rows.filter("has_price")
    priced = pl.col("has_price").cast(pl.Int8).rolling_max(PRICED_SESSIONS, min_samples=1)
    panel = lake.read("feature_panel", [*KEY, "has_price"])
    panel = panel.filter(priced.over("ticker", order_by="session") == 1)
    return rows.join(panel, KEY, "semi", maintain_order="left")


def _score(lake: Lake, fit: dict[str, Any], rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.filter(pl.col("session") >= fit["test_from"])
    if fit["ticker"]:
        rows = rows.filter(ticker=fit["ticker"])
    is_continuous = lake.settings.models.target(fit["target"]).is_continuous
    forecasts = forecast(saved.load(lake, fit["file"]), rows, is_continuous)
    return forecasts.with_columns(pl.lit(fit[c]).alias(c) for c in ("model", "target", "fit_id"))


def _flagged(lake: Lake, forecasts: pl.DataFrame) -> pl.DataFrame:
    flagged = [
        _with_flags(lake, rows, lake.settings.models.target(target).moment)
        for (target,), rows in forecasts.group_by("target")
    ]
    if not flagged:
        return pl.DataFrame()
    return pl.concat(flagged, how="diagonal").sort("target", *MOMENT_KEY)


def _with_flags(lake: Lake, forecasts: pl.DataFrame, moment: Moment) -> pl.DataFrame:
    if moment == "close":
        panel = lake.scan("feature_panel").select(
            *KEY,
            "cutoff",
            stale_posts=pl.col("feed_down") | (RECENT_POSTS == 0),
            stale_prices=~pl.col("has_price"),
        )
        return forecasts.drop("cutoff").join(panel.collect(), KEY)
    if moment == "hour":
        rows, posts, is_down = hours.load(lake), pl.col("hour_posts"), pl.col("feed_down")
    else:
        rows, posts = lake.read("overnight_sentiment"), pl.col("overnight_posts")
        is_down = posts.is_null()
    place = pl.col("session").rank("dense").cast(pl.Int64)
    last_heard = pl.when(posts > 0).then(place).forward_fill()
    is_quiet = (place - last_heard > max(LAG_SESSIONS)).over("ticker", order_by="cutoff")
    flags = rows.select(
        *MOMENT_KEY, stale_posts=is_down | is_quiet.fill_null(True), stale_prices=False
    )
    return forecasts.join(flags, MOMENT_KEY)
