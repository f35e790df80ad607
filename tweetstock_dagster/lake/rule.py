"""A quality rule, as plain data: declaring one does not import Great Expectations."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from tweetstock_dagster.lake.store import Lake


@dataclass(frozen=True)
class Probe:
    """A column of numbers or flags, and what Great Expectations should expect of it.

    Strings and lists never cross into pandas, which is what makes the checks cheap. `shown` are
    the table's columns that explain a failure. Where the fault is in rows that are not there,
    `absent_rows` gives their keys, so that a failure names those and not their neighbours.
    """

    column: str
    values: pl.Expr | Callable[[Lake, pl.DataFrame], pl.Expr]
    expectation: str
    arguments: dict[str, Any]
    shown: tuple[str, ...] = ()
    absent_rows: Callable[[Lake, pl.DataFrame], pl.DataFrame] | None = None

    def expression(self, lake: Lake, frame: pl.DataFrame) -> pl.Expr:
        values = self.values if isinstance(self.values, pl.Expr) else self.values(lake, frame)
        return values.alias(self.column)

    @property
    def configuration(self) -> str:
        """The expectation as JSON, in Great Expectations' own form."""
        return json.dumps(
            {"type": self.expectation, "kwargs": {"column": self.column, **self.arguments}}
        )


@dataclass(frozen=True)
class Rule:
    """One asset check. It passes when all its probes do.

    A failure of a `blocking` rule stops the commit; other failures are warnings. The rows that
    fail a `quarantine` rule are set aside, and the rest goes on. A `timely` rule flags the age
    of the data, so its outcome can change while the table does not.
    """

    name: str
    description: str
    probes: tuple[Probe, ...]
    blocking: bool = False
    quarantine: bool = False
    timely: bool = False


def never(
    column: str, flag: pl.Expr | Callable[[Lake, pl.DataFrame], pl.Expr], *shown: str
) -> Probe:
    """Expects that `flag` is true in no row."""
    return Probe(column, flag, "expect_column_values_to_be_in_set", {"value_set": [False]}, shown)


def between(
    column: str,
    values: pl.Expr | Callable[[Lake, pl.DataFrame], pl.Expr],
    low: float | None,
    high: float | None,
    *shown: str,
) -> Probe:
    """Expects that `values` are null or within the bounds, both included."""
    bounds = {"min_value": low, "max_value": high}
    return Probe(column, values, "expect_column_values_to_be_between", bounds, shown)
