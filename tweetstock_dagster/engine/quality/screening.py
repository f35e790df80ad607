"""Finds the rows that fail probes, with as few expectations as can be."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from tweetstock_dagster.engine.quality import ENGINE
from tweetstock_dagster.lake.rule import Probe, never
from tweetstock_dagster.workers import LIBRARIES, call

_ANY_FLAG = "any flag"


def unexpected_rows(columns: pl.DataFrame, probes: Sequence[Probe]) -> dict[str, list[int]]:
    """The positions of the rows that fail, by the column of each probe that has any.

    An expectation costs milliseconds however few the rows. So a first pass takes all flags as one
    and asks only for yes or no, and a second lists the rows of what failed.
    """
    columns = columns.with_columns(pl.col(pl.Boolean).fill_null(False))
    flags = [probe for probe in probes if columns.schema[probe.column] == pl.Boolean]
    numbers = [probe for probe in probes if columns.schema[probe.column] != pl.Boolean]
    screen = list(numbers)
    if flags:
        screen.append(never(_ANY_FLAG, pl.col(_ANY_FLAG)))
        columns = columns.with_columns(pl.any_horizontal(pl.col(pl.Boolean)).alias(_ANY_FLAG))
    failed = _failures(columns, screen, "BOOLEAN_ONLY")
    if not failed:
        return {}
    suspects = [p for p in numbers if p.column in failed] + (flags if _ANY_FLAG in failed else [])
    listed = _failures(columns, suspects, "COMPLETE")
    return {column: result["unexpected_index_list"] for column, result in listed.items()}


def _failures(columns: pl.DataFrame, probes: Sequence[Probe], detail: str) -> dict[str, Any]:
    arrays = {probe.column: columns[probe.column].to_numpy() for probe in probes}
    configurations = tuple(probe.configuration for probe in probes)
    return LIBRARIES.call(call, ENGINE, "failures", arrays, configurations, detail)
