"""A table with its columns matched to fields: what the post, label and price readers start from."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from tweetstock_dagster.sources.files.table import (
    CONTENT,
    CONTENT_CHARACTERS,
    FAULT,
    FILE_ID,
    LINE,
    Table,
)
from tweetstock_dagster.sources.formats.exports import Format, plain
from tweetstock_dagster.sources.formats.times import CLOCK
from tweetstock_dagster.sources.options import Options

_BARE_CLOCK = r"(?i)^(?:1899-12-3\d )?(\d\d?:\d\d[\d:.]*\s*[a-z +\d:-]*)$"


@dataclass(frozen=True)
class Reading:
    """`notes` counts what its reader did to rows that the user should hear of."""

    table: Table
    fields: dict[str, list[str]]
    format: Format
    options: Options
    notes: Counter[str] = field(default_factory=Counter)

    @property
    def files(self) -> pl.Series:
        """Each row's file."""
        return self.table.rows[FILE_ID]

    def cells(self, field: str) -> list[pl.Expr]:
        """The field's columns, trimmed, with null for an empty cell."""
        places = map(self.table.rows.get_column_index, self.fields.get(field, []))
        trimmed = [pl.nth(place).str.strip_chars() for place in places]
        if field == "text" and self.format.byline:
            trimmed = list(map(self._without_page_parts, trimmed))
        return [pl.when(cell != "").then(cell) for cell in trimmed]

    def _without_page_parts(self, text: pl.Expr) -> pl.Expr:
        """A scraper of X's pages takes a post's heading and its counts along with its words."""
        for name in self.table.columns:
            if plain(name) in self.format.trailing_counts.split():
                shorter = text.str.replace(r"\s*\n\d[\d.,]*[KM]?$", "")
                text = pl.when(pl.col(name).is_null()).then(text).otherwise(shorter)
        return pl.when(~text.str.contains(self.format.byline)).then(text)

    def value(self, field: str) -> pl.Expr:
        return pl.coalesce(self.cells(field) or pl.lit(None, pl.String))

    def select(self, **columns: pl.Expr) -> pl.DataFrame:
        rows = self.table.rows.lazy().select(**columns, file_id=FILE_ID, line=LINE)
        return rows.collect(engine="in-memory")

    def values(self, *fields: str) -> pl.DataFrame:
        return self.select(**{field: self.value(field) for field in fields})

    def stamps(self) -> pl.Series:
        """The time field as text. A time of day with no date takes that of the row above it."""
        stamps = self._with_clock() if "clock" in self.fields else self.values("time")["time"]
        if not stamps.str.contains(_BARE_CLOCK).any():
            return stamps
        stamp = pl.col("stamp")
        is_bare = stamp.str.contains(_BARE_CLOCK)
        # The date of a row that could not be read is unknown, and so is that of those below it.
        day = pl.when(~is_bare.fill_null(False)).then(stamp.str.replace(CLOCK, "").fill_null("?"))
        dated = day.forward_fill().over("file_id", order_by="line") + " " + stamp
        rows = self.select(stamp=pl.lit(stamps))
        return rows.select(pl.when(is_bare).then(dated).otherwise(stamp)).to_series()

    def _with_clock(self) -> pl.Series:
        def spelled(field: str) -> list[pl.Expr]:
            return [c.str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3") for c in self.cells(field)]

        stamp = pl.coalesce(pl.when(~c.str.contains(_BARE_CLOCK)).then(c) for c in spelled("time"))
        clock = pl.coalesce(cell.str.extract(_BARE_CLOCK) for cell in spelled("clock"))
        day = stamp.str.replace(r"[ T]00:00:00(\.0+)?$", "")
        joined = pl.when(~day.str.contains(r":|^\d{9}")).then(day + " " + clock)
        return self.select(stamp=pl.coalesce(joined, stamp, self.value("time")))["stamp"]

    def set_aside(self, rows: pl.DataFrame, reason: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Splits `rows`, which parallel the table's, into the sound and the rejected."""
        source = self.table.rows
        rows = rows.with_columns(reason=pl.coalesce(source[FAULT], reason))
        bad = rows["reason"].is_not_null()
        if not bad.any():
            return rows, rows.clear()
        cells = [pl.nth(source.get_column_index(name)) for name in self.table.columns]
        content = pl.coalesce(CONTENT, pl.concat_str(cells, separator=",", ignore_nulls=True))
        shown = source.filter(bad).select(content=content.str.head(CONTENT_CHARACTERS))
        return rows.filter(~bad), rows.filter(bad).with_columns(shown)
