"""A user's own forecasts, judged by the rules that the models get."""

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.settings.targets import BY_NAME, CONTINUOUS, HOURLY
from tweetstock_dagster.sources.formats.exports import plain
from tweetstock_dagster.sources.formats.numbers import parse_numbers
from tweetstock_dagster.sources.formats.tickers import in_cells
from tweetstock_dagster.sources.formats.times import parse_dates

HEADERS = {
    "ticker": ("ticker", "symbol"),
    "session": ("session", "date"),
    "probability": ("probability", "prob", "prediction"),
    "forecast": ("forecast", "prediction"),
    "model": ("model",),
    "target": ("target",),
    "features": ("features",),
}
REQUIRED = ("ticker", "session", "probability")
TARGETS = tuple(name for name in BY_NAME if name not in HOURLY)
FORECAST_KEY = ("model", "target", "features", *KEY)


def parse(table: pl.DataFrame, model: str, target: str, date_order: str | None) -> pl.DataFrame:
    """Rows shaped like `fold_predictions`, from a file's text columns.

    `model` and `target` apply where the file names none. When its models were refitted is unknown,
    so each session is a fold: the baselines know all that its author could have known.
    """
    if table.is_empty():
        raise UserError("The file has no rows. It needs one for each ticker and session.")
    text = _named_columns(table, {"model": model, "target": target, "features": "posts"})
    rows = text.with_columns(
        ticker=in_cells(text["ticker"]),
        session=parse_dates(text["session"], date_order),
        probability=parse_numbers(text["probability"]),
        forecast=parse_numbers(text["forecast"]),
    )
    is_continuous = pl.col("target").is_in(CONTINUOUS)
    rules = {
        "ticker": (pl.col("ticker").is_not_null(), "a symbol such as AAPL"),
        "session": (pl.col("session").is_not_null(), "a date such as 2024-03-15"),
        "target": (pl.col("target").is_in(TARGETS), f"one of {', '.join(TARGETS)}"),
        "probability": (
            is_continuous | pl.col("probability").is_between(0, 1),
            "a number from 0 to 1",
        ),
        "forecast": (~is_continuous | pl.col("forecast").is_finite(), "a number"),
        "features": (pl.col("features").is_in(["posts", "prices", "swn"]), "posts, prices or swn"),
    }
    for name, (is_sound, wanted) in rules.items():
        if (row := _first(rows, ~is_sound.fill_null(False))) is not None:
            found = text[name][row] or ""
            raise UserError(f"Row {row + 1} has {found!r} as its {name}. Write {wanted}.")
    if (row := _first(rows, ~pl.struct(FORECAST_KEY).is_first_distinct())) is not None:
        raise UserError(
            f"Row {row + 1} forecasts {rows['ticker'][row]} on {rows['session'][row]} again. "
            "Keep one forecast, or tell them apart with a model or target column."
        )
    return rows.with_columns(fold="session")


def unmatched(forecasts: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """The forecasts whose outcome the lake does not know."""
    return pl.concat(
        rows.join(labels.drop_nulls(target), KEY, "anti", maintain_order="left")
        for (target,), rows in forecasts.group_by("target", maintain_order=True)
    )


def _named_columns(table: pl.DataFrame, defaults: dict[str, str]) -> pl.DataFrame:
    present = {plain(name): name for name in table.columns}
    columns = {}
    for field, headers in HEADERS.items():
        found = [table[present[name]].str.strip_chars() for name in headers if name in present]
        is_replaced = field == "probability" and "forecast" in present
        if field in REQUIRED and not (found or is_replaced):
            raise UserError(
                f"The file has no {field} column. It needs {', '.join(REQUIRED)}, "
                f"and has {', '.join(table.columns)}."
            )
        columns[field] = pl.coalesce(*found[:1], pl.lit(defaults.get(field), pl.String))
    return table.select(**columns)


def _first(rows: pl.DataFrame, condition: pl.Expr) -> int | None:
    return rows.select(condition.arg_true().first()).item()
