"""A label column as -1, 0 and 1. Words explain themselves; numbers need a stated meaning."""

import polars as pl

from tweetstock_dagster.sources.formats import guesses, numbers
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
    rows = reading.select(value=pl.when(~numbers.is_missing(cell)).then(cell))
    labels = rows["value"].replace_strict(meanings, default=None, return_dtype=pl.Int8)
    unknown = pl.col("value").drop_nulls().unique().sort()
    files = rows.with_columns(label=labels).filter(pl.count("label").over("file_id") == 0)
    files = (
        files.drop_nulls("value")
        .group_by("file_id")
        .agg(unknown.head(5), are_codes=unknown.str.contains(r"^[+-]?\d$").all())
    )
    # Beside dated posts, a column of scores or topics is just another column.
    guesses.refuse(
        files.filter("are_codes") if "time" in reading.fields else files,
        lambda file: (
            f"The column {reading.fields['label'][0]!r} has labels like "
            f"{', '.join(map(repr, file['value']))}. State what they mean, such as "
            "--labels 0=bearish,1=bullish,2=neutral, or ignore the column with --map label=."
        ),
    )
    return labels
