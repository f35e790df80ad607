"""The rows that models learn from: one per ticker and session, in date order."""

from datetime import date
from pathlib import Path

import polars as pl

from tweetstock_dagster.lake.columns import KEY, LAG_SESSIONS
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.training import own_columns, subsets

GLOVE_DOWNLOAD = "downloads/glove.twitter.27B.zip"
# An outage is missing data, not silence, so it is neither trained nor tested on.
USABLE = pl.col("has_price") & ~pl.col("feed_down")


def load(lake: Lake, text: bool = False, since: date = date.min) -> pl.DataFrame:
    """`feature_panel`, `labels` and the user's features; with `text`, the LSTM's `subsets`.

    `feed_down` is set in every session of `feed_gaps`.
    """
    recent = pl.col("session") >= since
    rows = lake.scan("feature_panel").filter(recent).collect()
    rows = rows.with_columns(feed_down=pl.col("feed_down") | in_gap(lake))
    outcomes = lake.scan("labels").select(*KEY, pl.exclude(rows.columns)).collect()
    rows = rows.join(outcomes, KEY, "left")
    for feature in lake.settings.models.features:
        rows = rows.join(own_feature(lake, feature), KEY, "left")
    if text:
        rows = subsets.attach(rows, lake.scan("training_sets").filter(recent).collect())
    return rows.sort("session", "ticker")


def in_gap(lake: Lake) -> pl.Expr:
    """Whether a row's session had no feed."""
    return pl.col("session").is_in(lake.read("feed_gaps")["session"].implode())


def settings_for(lake: Lake) -> Settings:
    """The lake's settings, with the GloVe file that applies as an absolute path."""
    named = lake.settings.models.lstm.glove_file
    path = lake.root / Path(named or GLOVE_DOWNLOAD).expanduser()
    if not named and not path.is_file():
        return lake.settings
    return lake.settings.override({"models": {"lstm": {"glove_file": str(path)}}})


def glove_identity(lake: Lake) -> tuple[int, int] | None:
    """The GloVe file's size and time, which stand for its gigabytes of content."""
    file = settings_for(lake).models.lstm.glove_file
    if file is None or not Path(file).is_file():
        return None
    status = Path(file).stat()
    return status.st_size, int(status.st_mtime)


def own_feature(lake: Lake, feature: str) -> pl.DataFrame:
    """A column of the user's SQL model, and its two lags for the RNN."""
    values = own_columns.read(lake, feature, "models.features")
    every_session = lake.read("feature_panel", KEY).join(values, KEY, "left").sort(KEY)
    return every_session.with_columns(
        pl.col(feature).shift(lag).over("ticker").alias(f"{feature}_lag{lag}")
        for lag in LAG_SESSIONS
    )
