"""A user's own forecasts, read into the shape in which the models' are judged."""

from collections.abc import Mapping

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.evaluation import own_rows
from tweetstock_dagster.evaluation.baselines import key_of
from tweetstock_dagster.lake.columns import MOMENT_KEY
from tweetstock_dagster.lake.contract import UTC
from tweetstock_dagster.settings.targets import Target
from tweetstock_dagster.sources.formats.numbers import parse_numbers
from tweetstock_dagster.sources.formats.times import parse_times

HEADERS = {
    "probability": ("probability", "prob", "prediction", "forecast"),
    "forecast": ("forecast", "prediction"),
    "model": ("model",),
    "target": ("target",),
    "features": ("features",),
    "cutoff": ("cutoff",),
}
FORECAST_KEY = ("model", "target", "features", *MOMENT_KEY)


def parse(
    table: pl.DataFrame,
    model: str,
    target: str,
    date_order: str | None,
    targets: Mapping[str, Target],
) -> pl.DataFrame:
    """Rows shaped like `fold_predictions`, with each session as it was `written`.

    `model` and `target` apply where the table names none. When its models were refitted is unknown,
    so each session is a fold: the baselines know all that its author could have known.
    """
    table = _without_repeated_headers(table)
    keys = own_rows.keys(table, date_order)
    text = _named_columns(table, {"model": model, "target": target, "features": "posts"})
    is_continuous = text["target"].is_in([name for name, t in targets.items() if t.is_continuous])
    is_hourly = text["target"].is_in([name for name, t in targets.items() if t.moment == "hour"])
    chances = text["probability"].str.to_lowercase().replace(own_rows.FLAGS)
    rows = keys.hstack(text).with_columns(
        probability=parse_numbers(chances.set(is_continuous, None)),
        forecast=parse_numbers(text["forecast"].set(~is_continuous, None)),
        cutoff=parse_times(text["cutoff"].set(~is_hourly, None), order=date_order)
        if is_hourly.any()
        else pl.lit(None, UTC),
    )
    rules = {
        "target": (rows["target"].is_in(list(targets)), f"one of {', '.join(targets)}"),
        "probability": (
            is_continuous | rows["probability"].is_between(0, 1),
            "a number from 0 to 1, or name a continuous target with --target",
        ),
        "forecast": (
            ~is_continuous | (rows["forecast"].abs() <= own_rows.LARGEST),
            "a finite number",
        ),
        "cutoff": (~is_hourly | rows["cutoff"].is_not_null(), "the end of its hour, with a zone"),
        "features": (rows["features"].is_in(["posts", "prices", "swn"]), "posts, prices or swn"),
    }
    for name, (is_sound, wanted) in rules.items():
        own_rows.require(is_sound, text[name], name, wanted)
    # `predict` gives a forecast again each time, until there is a newer one.
    is_new = pl.struct(*FORECAST_KEY, "probability", "forecast").is_first_distinct()
    clashes = is_new & ~pl.struct(FORECAST_KEY).is_first_distinct()
    for row in rows.select(clashes.arg_true().head(1)).to_series():
        raise UserError(
            f"Row {row + 1} forecasts {rows['ticker'][row]} on {rows['session'][row]} again. "
            "Keep one forecast, or tell them apart with a model or target column."
        )
    return rows.filter(is_new).with_columns(fold="session")


def unmatched(
    forecasts: pl.DataFrame,
    daily: pl.DataFrame,
    hourly: pl.DataFrame,
    targets: Mapping[str, Target],
) -> pl.DataFrame:
    """The forecasts whose outcome the lake does not know."""
    unknown = []
    for (target,), rows in forecasts.group_by("target", maintain_order=True):
        known = (hourly if targets[target].moment == "hour" else daily).drop_nulls(target)
        unknown.append(rows.join(known, key_of(target, targets), "anti", maintain_order="left"))
    return pl.concat(unknown)


def _without_repeated_headers(table: pl.DataFrame) -> pl.DataFrame:
    """A file to which `predict` was appended day after day has its header each time."""
    if not table.width or set(table.dtypes) != {pl.String}:
        return table
    return table.remove(
        pl.all_horizontal(own_rows.as_text(column) == column.name for column in table)
    )


def _named_columns(table: pl.DataFrame, defaults: dict[str, str]) -> pl.DataFrame:
    if own_rows.named(table, HEADERS["probability"]) is None:
        raise UserError(
            "The table has no probability column, nor a forecast of a continuous target. "
            f"It has the columns {', '.join(table.columns)}."
        )
    columns = {}
    for field, headers in HEADERS.items():
        name = own_rows.named(table, headers)
        given = [] if name is None else [own_rows.as_text(table[name])]
        columns[field] = pl.coalesce(*given, pl.lit(defaults.get(field), pl.String))
    return table.select(**columns)
