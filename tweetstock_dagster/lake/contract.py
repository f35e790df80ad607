"""A table's contract: the one source of its schema, its checks and its descriptions."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC as UTC_ZONE
from datetime import date, datetime, time
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

if TYPE_CHECKING:
    from tweetstock_dagster.lake.rule import Rule

UTC = pl.Datetime("us", "UTC")
TIME_COLUMNS = ("session", "day", "hour", "created_at", "ends_at")
# The session that is under way, and the one before, whose bar may still be to come.
UNSETTLED_DAYS = 2


def time_column(schema: pl.Schema) -> str | None:
    """The column that places a table's rows in time, if it has one."""
    return next((name for name in TIME_COLUMNS if schema.get(name) in (pl.Date, UTC)), None)


def instants(first: date, last: date) -> tuple[datetime, datetime]:
    """The ends of some UTC days. A scan skips rows by these, but not by a time cast to its day."""
    return datetime.combine(first, time.min, UTC_ZONE), datetime.combine(last, time.max, UTC_ZONE)


@dataclass(frozen=True)
class Column:
    """A column. Delta has no unsigned integers, enums or nanoseconds."""

    name: str
    dtype: pl.DataType | type[pl.DataType]
    description: str
    required: bool = False
    low: float | None = None
    high: float | None = None
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Contract:
    """A table.

    `key` is unique. `files_by` is "month" or "year" (of the `dated_by` column), or the name of the
    column whose values each get their own files. An `inferred` contract is a SQL model's: it
    describes some columns, and the query's result gives their list and their types. `rules` are
    its checks, beyond those that follow from the key and the columns. No stage can make a record
    again, so the lake keeps a spare copy of it. The next day's data may change the rows of the last
    `unsettled_days`.
    """

    name: str
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    files_by: Literal["month", "year", "model"] | None = None
    dated_by: str | None = None
    inferred: bool = False
    is_record: bool = False
    unsettled_days: int = field(default=UNSETTLED_DAYS, repr=False)
    rules: tuple[Rule, ...] = field(default=(), compare=False, repr=False)

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: column.dtype for column in self.columns})

    @property
    def day(self) -> pl.Expr:
        """The date that places a row in a date partition."""
        return pl.col(str(self.dated_by)).cast(pl.Date)

    @property
    def timed_by(self) -> str | None:
        return time_column(self.schema)

    def is_between(self, first: date, last: date) -> pl.Expr:
        """Whether `day` is, both ends included."""
        name = str(self.dated_by)
        ends = instants(first, last) if self.schema[name] == UTC else (first, last)
        return pl.col(name).is_between(*ends)

    def part_of(self, day: date) -> str:
        """The month or year whose files hold a day."""
        return f"{day:%Y}" if self.files_by == "year" else f"{day:%Y-%m}"

    def parts_between(self, first: date, last: date) -> set[str] | None:
        """None for a table that has no parts."""
        if not self.files_by:
            return None
        return set(map(self.part_of, pl.date_range(first.replace(day=1), last, "1mo", eager=True)))

    def fitted_to(self, frame: pl.DataFrame) -> Contract:
        """The contract with an inferred schema filled in."""
        if not self.inferred:
            return self
        notes = {column.name: column.description for column in self.columns}
        columns = tuple(
            Column(name, dtype, notes.get(name, ""), required=name in self.key)
            for name, dtype in frame.schema.items()
        )
        return replace(self, columns=columns, inferred=False)

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)

    def from_records(self, records: list[dict[str, Any]]) -> pl.DataFrame:
        """The contract's columns of some records, with null for what is absent or undefined."""
        return pl.DataFrame(records, schema=self.schema).fill_nan(None)

    def concat(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat([self.empty(), *map(self.conform, frames)])

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Exactly the contract's columns and types. An absent optional column is null."""
        if frame.is_empty():
            return self.empty()
        absent = [c.name for c in self.columns if not c.required and c.name not in frame.columns]
        return frame.with_columns(pl.lit(None).alias(name) for name in absent).select(
            pl.col(column.name).cast(column.dtype) for column in self.columns
        )
