"""A label column as -1, 0 and 1. Words explain themselves; numbers need a stated meaning."""

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.formats import numbers
from tweetstock_dagster.sources.formats.exports import LABEL_WORDS
from tweetstock_dagster.sources.formats.reading import Reading


def read_labels(reading: Reading) -> pl.Series | pl.Expr:
    """Each row's label; null where it has none that is known."""
    if "label" not in reading.fields:
        return pl.lit(None, pl.Int8)
    stated = {**reading.format.labels, **reading.options.labels}
    meanings = LABEL_WORDS | {k.strip().lower(): LABEL_WORDS[v.lower()] for k, v in stated.items()}
    cell = reading.value("label").str.normalize("NFKC").str.to_lowercase()
    cell = cell.str.replace(r"[.,]0*$", "")
    values = reading.select(label=pl.when(~numbers.is_missing(cell)).then(cell))["label"]
    labels = values.replace_strict(meanings, default=None, return_dtype=pl.Int8)
    unknown = values.filter(labels.is_null()).drop_nulls().unique().sort()
    # Beside dated posts, a column of scores or topics is just another column.
    codes = "time" not in reading.fields or unknown.str.contains(r"^[+-]?\d$").all()
    if len(unknown) and codes and not labels.count():
        raise UserError(
            f"The column {reading.fields['label'][0]!r} has labels like "
            f"{', '.join(map(repr, unknown.head(5)))}. State what they mean, such as "
            "--labels 0=bearish,1=bullish,2=neutral, or ignore the column with --map label=."
        )
    return labels
