"""Numbers as files spell them: `$1,234.50`, `1.234,50`, `81.25M`."""

import polars as pl

from tweetstock_dagster.sources.formats import guesses

_MISSING = r"(?i)^(|null|none|nan|n/?a|#n/a|[-–—.]+)$"
_DECORATION = r"[\s'’\p{Sc}]|USD|EUR|GBP"
_UNITS = {"K": 1e3, "M": 1e6, "B": 1e9}
MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def is_missing(value: pl.Expr) -> pl.Expr:
    """Whether a cell says that there is no value."""
    return value.str.strip_chars().str.contains(_MISSING).fill_null(True)


def parse_numbers(values: pl.Series, decimal: str | None = None) -> pl.Series:
    """Floats; null where unreadable. `decimal` is "point" or "comma", else the values show it."""
    return values.to_frame().select(number(pl.first(), decimal or decimal_mark(values))).to_series()


def decimal_mark(
    values: pl.Series, usual: str | None = "point", files: pl.Series | None = None
) -> str:
    """The mark that most values need. `usual` decides where all dots could be either mark."""
    rows = guesses.by_file(files, bare=values.str.replace_all(_DECORATION, ""))
    bare = pl.col("bare")
    either = bare.str.contains(_EITHER_WAY)
    point, comma = ((~either & bare.str.contains(_pattern(mark))).sum() for mark in MARKS)
    needed = pl.when(point > comma).then(pl.lit("point")).when(point < comma).then(pl.lit("comma"))
    if mark := guesses.agreed(rows, needed):
        return mark
    has_comma = bare.str.contains(",").any().over("file_id")
    guesses.refuse(
        rows.filter(either).filter(has_comma | (usual is None)),
        lambda row: (
            f"In numbers like {row['bare']!r} the mark could be for decimals or for thousands. "
            "State the decimal mark with --decimal point or --decimal comma."
        ),
    )
    return usual or "point"


def number(value: pl.Expr, decimal: str) -> pl.Expr:
    mark, grouping = MARKS[decimal]
    bare = (
        value.str.normalize("NFKC")
        .str.replace_all(_DECORATION, "")
        .str.to_uppercase()
        .str.replace("−", "-")
    )
    digits = bare.str.strip_chars_end("KMB").str.replace_all(grouping, "").str.replace(mark, ".")
    unit = bare.str.tail(1).replace_strict(_UNITS, default=1.0)
    parsed = digits.cast(pl.Float64, strict=False) * unit
    return pl.when(bare.str.contains(_pattern(decimal)) & parsed.is_finite()).then(parsed)


def count(value: pl.Expr) -> pl.Expr:
    """A whole number, in which three digits after either mark are thousands."""
    grouped = value.str.strip_chars().str.extract(r"^[1-9]\d{0,2}(?:[.,]\d{3})+$", 0)
    whole = pl.coalesce(grouped.str.replace_all("[.,]", ""), value)
    return pl.coalesce(number(whole, mark) for mark in MARKS).round().cast(pl.Int64, strict=False)


def _pattern(decimal: str) -> str:
    mark, grouping = MARKS[decimal]
    whole = rf"(\d*|[1-9]\d{{0,2}}({grouping}\d{{2,3}})*{grouping}\d{{3}})"
    return rf"(?i)^[+-]?{whole}({mark}\d*)?(E[+-]?\d+|[KMB])?$"
