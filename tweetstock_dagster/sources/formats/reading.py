"""A table with its columns matched to fields: what the post, label and price readers start from."""

from dataclasses import dataclass

import polars as pl

from tweetstock_dagster.sources.files.table import (
    CONTENT,
    CONTENT_CHARACTERS,
    FAULT,
    FILE_ID,
    LINE,
    Table,
)
from tweetstock_dagster.sources.formats.exports import Format
from tweetstock_dagster.sources.options import Options

_BARE_CLOCK = r"(?i)^(?:1899-12-3\d )?(\d\d?:\d\d[\d:.]*\s*[a-z +\d:-]*)$"


@dataclass(frozen=True)
class Reading:
    table: Table
    fields: dict[str, list[str]]
    format: Format
    options: Options

    def cells(self, field: str) -> list[pl.Expr]:
        """The field's columns, trimmed, with null for an empty cell."""
        places = map(self.table.rows.get_column_index, self.fields.get(field, []))
        trimmed = (pl.nth(place).str.strip_chars() for place in places)
        return [pl.when(cell != "").then(cell) for cell in trimmed]

    def value(self, field: str) -> pl.Expr:
        return pl.coalesce(self.cells(field) or pl.lit(None, pl.String))

    def select(self, **columns: pl.Expr) -> pl.DataFrame:
        rows = self.table.rows.lazy().select(**columns, file_id=FILE_ID, line=LINE)
        return rows.collect(engine="in-memory")

    def values(self, *fields: str) -> pl.DataFrame:
        return self.select(**{field: self.value(field) for field in fields})

    def stamps(self) -> pl.Series:
        """The time field as text, with a separate time of day joined to its date."""
        if "clock" not in self.fields:
            return self.values("time")["time"]

        def spelled(field: str) -> list[pl.Expr]:
            return [c.str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3") for c in self.cells(field)]

        stamp = pl.coalesce(pl.when(~c.str.contains(_BARE_CLOCK)).then(c) for c in spelled("time"))
        clock = pl.coalesce(cell.str.extract(_BARE_CLOCK) for cell in spelled("clock"))
        day = stamp.str.replace(r"[ T]00:00:00(\.0+)?$", "")
        joined = pl.when(~day.str.contains(r":|^\d{9}")).then(day + " " + clock)
        return self.select(stamp=pl.coalesce(joined, stamp))["stamp"]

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
