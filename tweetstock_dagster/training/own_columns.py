"""Columns of the user's SQL models: their features, and their targets' outcomes."""

import json

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import KEY, MOMENT_KEY
from tweetstock_dagster.lake.contract import UTC
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings.targets import BY_NAME, Moment


def read(lake: Lake, named: str, setting: str, key: tuple[str, ...] = KEY) -> pl.DataFrame:
    """The key, and the column that a `setting` has `named` as `sql_model.column`, as numbers."""
    table, _, column = named.partition(".")
    source = lake.scan(table)
    schema = source.collect_schema()
    problem = f"{setting} names {named}, but {table}"
    if missing := [name for name in (*key, column) if name not in schema]:
        raise UserError(f"{problem} has no column {missing[0]}. Add it, or fix the setting.")
    if not (schema[column].is_numeric() or schema[column] == pl.Boolean):
        raise UserError(f"{problem}.{column} is {schema[column]}. Cast it to a number.")
    if (schema["ticker"], schema["session"]) != (pl.String, pl.Date):
        raise UserError(f"{problem} needs its ticker as text and its session as a DATE.")
    if "cutoff" in key and schema["cutoff"] != UTC:
        raise UserError(f"{problem} needs its cutoff as a TIMESTAMPTZ, as hourly_panel has it.")
    values = source.select(*key, pl.col(column).cast(pl.Float64).alias(named)).collect()
    if values.select(key).is_duplicated().any():
        raise UserError(f"{problem} has several rows for one ticker and {key[-1]}. Aggregate them.")
    return values


def with_outcome(lake: Lake, rows: pl.DataFrame, target: str) -> pl.DataFrame:
    """The rows with the target's column, if it is the user's. Ours are there already."""
    if target not in lake.settings.models.custom_targets:
        return rows
    return _joined(rows, outcomes(lake, target).drop(f"past_{target}"), target)


def with_all_outcomes(lake: Lake, rows: pl.DataFrame, *moments: Moment) -> pl.DataFrame:
    """With each of the user's targets of those moments, and as `past_` its last known outcome."""
    for name, target in lake.settings.models.listed_targets.items():
        if target.moment in moments:
            rows = _joined(rows, outcomes(lake, name), name)
    return rows


def of_present_targets(lake: Lake, rows: pl.DataFrame) -> pl.DataFrame:
    """Fits or forecasts, without those of a user's target that was dropped or redefined since."""
    if rows["target"].is_in(list(BY_NAME)).all():
        return rows
    now = {
        name: target.model_dump() for name, target in lake.settings.models.listed_targets.items()
    }
    fits = lake.scan("trained_models").select("model", "settings").unique().collect()
    still_stands = [
        (pl.col("model") == model) & (pl.col("target") == name)
        for model, settings in fits.rows()
        for name, then in json.loads(settings).get("custom_targets", {}).items()
        if then == now.get(name)
    ]
    return rows.filter(pl.any_horizontal(pl.col("target").is_in(list(BY_NAME)), *still_stands))


def outcomes(lake: Lake, name: str) -> pl.DataFrame:
    """The key, the target's outcome, and as `past_` the last one known at its moment."""
    target = lake.settings.models.custom_targets[name]
    key, setting = MOMENT_KEY if target.moment == "hour" else KEY, f"The target {name}"
    value = pl.col(target.column)
    rows = read(lake, target.column, setting, key).select(
        *key, pl.when(value.is_finite()).then(value).alias(name)
    )
    others = rows.filter(~pl.col(name).is_in([0.0, 1.0]))[name]
    if len(others) and not target.continuous:
        raise UserError(
            f"{setting} must be 0 or 1, but {target.column} has {others[0]:g}. Set "
            "continuous = true, or make a target of 0 or 1 for each class."
        )
    # With a cutoff before the close, what ends at that close is not known yet.
    is_early = target.moment == "close" and lake.settings.market.minutes_before_close > 0
    later = pl.col("session").shift(-target.horizon - int(is_early))
    days = lake.read("sessions", ["session"]).sort("session").with_columns(later=later)
    past = rows.drop_nulls(name).sort(key).unique(KEY, keep="last").join(days, "session")
    past = past.select("ticker", pl.col(name).alias(f"past_{name}"), session="later")
    return rows.join(past, KEY, "left")


def _joined(rows: pl.DataFrame, known: pl.DataFrame, name: str) -> pl.DataFrame:
    """Under the name of a feature, the outcome would be read as that feature."""
    if name in rows.columns or name in MOMENT_KEY:
        raise UserError(f"The target {name} has the name of a built-in column. Rename it.")
    key = [column for column in MOMENT_KEY if column in known.columns]
    return rows.join(known, key, "left", maintain_order="left")
