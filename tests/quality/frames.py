"""Small valid frames for the tests to spoil."""

from datetime import UTC, date, datetime, timedelta

import polars as pl

from tweetstock_dagster.engine.quality.checks import validate
from tweetstock_dagster.engine.quality.results import record_all
from tweetstock_dagster.lake.contract import Column
from tweetstock_dagster.lake.registry import contracts

# Monday to Friday of a week with no holiday.
WEEK = [date(2021, 3, 1) + timedelta(days) for days in range(5)]


def _valid_values(column: Column, days):
    count = len(days)
    if column.values:
        return [column.values[0] if column.required else None] * count
    if column.dtype == pl.String:
        return ["AAPL" if column.name == "ticker" else str(row) for row in range(count)]
    if column.dtype == pl.Date:
        return days
    if column.dtype == pl.Datetime:
        return [datetime(d.year, d.month, d.day, 21, tzinfo=UTC) for d in days]
    if column.dtype == pl.Boolean:
        return [False] * count
    if column.dtype == pl.List:
        return [[]] * count
    if column.low is None and column.high is None:
        return list(range(count))
    return [column.high if column.high is not None else column.low + 10] * count


def valid(table, days=WEEK, **changes):
    """A row for each day that keeps the table's contract, but for the columns in `changes`."""
    contract = contracts()[table]
    columns = {column.name: _valid_values(column, days) for column in contract.columns}
    return pl.DataFrame(columns | changes, strict=False).cast(dict(contract.schema))


def record(lake, table, frame, scope):
    record_all(lake, [(table, scope, validate(lake, contracts()[table], frame).checks)])


def failed(lake, table, frame):
    """The failed checks, by name."""
    checks = validate(lake, contracts()[table], frame).checks
    return {check.name: check for check in checks if not check.passed}
