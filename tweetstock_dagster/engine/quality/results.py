"""Keeps the checks' outcomes in `quality_results`.

A failure is stored against the very key and day at fault, so a later validation of that day
supersedes it, whatever its range. A pass is about some keys, and all their days with no failure.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.quality.checks import Check, Fault, describe, rule_of_test, summary
from tweetstock_dagster.engine.quality.table import QUALITY_RESULTS
from tweetstock_dagster.engine.stage import Scope
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.sql_models import load_queries
from tweetstock_dagster.lake.store import Lake

_FIRST_DAY, _LAST_DAY = pl.col("first_day"), pl.col("last_day")


@dataclass(frozen=True)
class _Extent:
    """A scope as it is stored, with None for no limit."""

    keys: list[str] | None
    first: date | None
    last: date | None

    @classmethod
    def of(cls, scope: Scope) -> _Extent:
        return cls(
            None if scope.keys == ("",) else list(scope.keys),
            None if scope.first == date.min else scope.first,
            None if scope.last == date.max else scope.last,
        )

    def has_keys(self, keys: pl.Expr) -> pl.Expr:
        if self.keys is None:
            return pl.lit(True)
        return keys.list.eval(pl.element().is_in(self.keys)).list.all()

    def has_days(self, first: pl.Expr, last: pl.Expr) -> pl.Expr:
        starts = first >= self.first if self.first else pl.lit(True)
        return starts & (last <= self.last if self.last else pl.lit(True))

    def columns(self) -> dict[str, pl.Expr]:
        return {
            "keys": pl.lit(self.keys, pl.List(pl.String)),
            "first_day": pl.lit(self.first, pl.Date),
            "last_day": pl.lit(self.last, pl.Date),
        }


def record_all(lake: Lake, validations: Iterable[tuple[str, Scope, list[Check]]]) -> None:
    """Stores the checks of several validations, in order, in one commit."""
    with lake.lock():
        results = lake.read(QUALITY_RESULTS.name)
        for table, scope, checks in validations:
            extent = _Extent.of(scope)
            results = pl.concat(
                [results.remove(_superseded(table, extent, checks)), *_rows(table, extent, checks)]
            )
            if any(check.blocking and not check.passed for check in checks):
                _expire(lake, table, scope)
        lake.write(QUALITY_RESULTS, results)


def repeat_passes(lake: Lake, validations: Iterable[tuple[str, Scope, list[Check]]]) -> bool:
    """Whether storing them would change nothing but the time at which their tables were checked."""
    stored = lake.read(QUALITY_RESULTS.name, ["table_name", "check_name", "expectation", "passed"])
    for table, _, checks in validations:
        passes = {(c.name, probe.configuration, True) for c in checks for probe in c.rule.probes}
        before = set(stored.filter(table_name=table).drop("table_name").rows())
        if before != passes or not all(check.passed for check in checks):
            return False
    return True


def note_checked(lake: Lake, tables: Collection[str]) -> None:
    """Gives the tables' passes the present time, in one commit."""
    is_repeated = pl.col("table_name").is_in(list(tables)) & pl.col("passed")
    checked_at = pl.when(is_repeated).then(datetime.now(UTC)).otherwise("checked_at")
    with lake.lock():
        results = lake.read(QUALITY_RESULTS.name)
        lake.write(QUALITY_RESULTS, results.with_columns(checked_at=checked_at))


def _expire(lake: Lake, table: str, scope: Scope) -> None:
    """Makes a blocked scope out of date until it has been checked again.

    Otherwise, taking back the change that failed would leave the old rows up to date, and no run
    would ever clear the failure.
    """
    stage = Catalog(lake).maker(table)
    blocked = pl.col("key").is_in(scope.keys) & pl.col("day").is_between(scope.first, scope.last)
    made = stamps.read(lake, stage)
    if made.filter(blocked).height:
        stamps.write(lake, stage, made.with_columns(inputs=pl.when(~blocked).then("inputs")))


def forget_outside(lake: Lake, table: str, scope: Scope | None) -> None:
    """Drops failures at keys and days that the table no longer has, as after an undo.

    `scope` is all that it has now, or None for nothing. No later validation would clear them.
    """
    gone = (pl.col("table_name") == table) & ~pl.col("passed")
    if scope is not None:
        extent = _Extent.of(scope)
        gone &= ~(extent.has_keys(pl.col("keys")) & extent.has_days(_FIRST_DAY, _LAST_DAY))
    if len(lake.scan(QUALITY_RESULTS.name).filter(gone).collect()):
        lake.write(QUALITY_RESULTS, QUALITY_RESULTS.empty(), where=gone)


def take(lake: Lake, source: Lake, tables: list[str], key: str | None) -> None:
    """Gives tables, or one key of them, the outcomes that their rows had in other results."""
    theirs = pl.col("table_name").is_in(tables)
    if key:
        theirs &= pl.col("keys").list.contains(key)
    lake.write(QUALITY_RESULTS, source.read(QUALITY_RESULTS.name).filter(theirs), where=theirs)


def _superseded(table: str, extent: _Extent, checks: list[Check]) -> pl.Expr:
    timely = pl.col("check_name").is_in([check.name for check in checks if check.rule.timely])
    days = timely | pl.col("passed") | extent.has_days(_FIRST_DAY, _LAST_DAY)
    return (pl.col("table_name") == table) & extent.has_keys(pl.col("keys")) & days


def _rows(table: str, extent: _Extent, checks: list[Check]) -> Iterator[pl.DataFrame]:
    now, passes = datetime.now(UTC), []
    for check in checks:
        faults = {fault.probe.column: fault for fault in check.faults}
        for probe in check.rule.probes:
            about = {
                "table_name": table,
                "check_name": check.name,
                "passed": probe.column not in faults,
                "blocking": check.blocking,
                "expectation": probe.configuration,
                "checked_at": now,
            }
            if fault := faults.get(probe.column):
                same = (pl.lit(value).alias(name) for name, value in about.items())
                yield QUALITY_RESULTS.conform(_places(fault, extent).with_columns(same))
            else:
                passes.append(about | {"keys": extent.keys, "bad_rows": 0})
    yield QUALITY_RESULTS.from_records(passes)


def _places(fault: Fault, extent: _Extent) -> pl.DataFrame:
    """A row for each key and day at fault. One that lies outside the scope is put down to all."""
    key, day, whole = pl.concat_list("key"), pl.col("day"), extent.columns()
    has_key = pl.col("key").is_not_null() & extent.has_keys(key)
    has_day = day.is_not_null() & extent.has_days(day, day)
    return (
        fault.rows.group_by("key", "day", maintain_order=True)
        .agg(pl.first("detail"), bad_rows=pl.len())
        .with_columns(
            keys=pl.when(has_key).then(key).otherwise(whole["keys"]),
            first_day=pl.when(has_day).then(day).otherwise(whole["first_day"]),
            last_day=pl.when(has_day).then(day).otherwise(whole["last_day"]),
        )
    )


def current(lake: Lake) -> pl.DataFrame:
    """`quality_results`, without deleted SQL tests, and with the feeds' freshness as of now.

    A feed that stops changes no table, so no validation would ever see it go stale.
    """
    results = lake.read(QUALITY_RESULTS.name).filter(_still_exists(lake))
    everything = _Extent(None, None, None)
    for table, contract in contracts().items():
        if checks := _timely_checks(lake, contract):
            stored = pl.col("check_name").is_in([check.name for check in checks])
            results = pl.concat([results.remove(stored), *_rows(table, everything, checks)])
    return results


def _still_exists(lake: Lake) -> pl.Expr:
    """False for the results of a SQL model or a SQL test whose file is gone."""
    queries = load_queries(lake.root)
    models = [query.name for query in queries if not query.is_test]
    tests = [query.name for query in queries if query.is_test]
    (probe,) = rule_of_test("").probes
    is_test = pl.col("expectation") == probe.configuration
    has_table = pl.col("table_name").is_in(
        [*contracts(), *models, *lake.settings.scorers.all_tables]
    )
    return has_table & (pl.col("check_name").is_in(tests) | ~is_test)


def _timely_checks(lake: Lake, contract: Contract) -> list[Check]:
    rules = [rule for rule in contract.rules if rule.timely]
    if not rules or (frame := lake.read(contract.name)).is_empty():
        return []
    checks = []
    for rule in rules:
        (probe,) = rule.probes
        flags = frame.select(probe.expression(lake, frame)).to_series()
        fault = describe(contract, probe, frame, flags, flags.arg_true().to_list())
        checks.append(Check(rule, (fault,) if flags.any() else ()))
    return checks


def by_check(lake: Lake) -> pl.DataFrame:
    """One row per check as it stands now: what `status`, the report and the Data Docs all show.

    Its columns are `table_name`, `check_name`, `blocking`, `passed`, `bad_rows` and, for a failure,
    the sentence `detail`. Blocking checks come first.
    """
    checks = (
        current(lake)
        .sort("first_day", "detail")
        .group_by("table_name", "check_name", "blocking")
        .agg(pl.all("passed"), pl.sum("bad_rows"), pl.col("detail").drop_nulls().last())
        .sort(~pl.col("blocking"), "table_name", "check_name")
    )
    details = [
        None if passed else summary(bad_rows, detail)
        for passed, bad_rows, detail in checks.select("passed", "bad_rows", "detail").iter_rows()
    ]
    return checks.with_columns(detail=pl.Series(details, dtype=pl.String))


def failing(lake: Lake) -> pl.DataFrame:
    """The rows of `by_check` that fail, without the column `passed`."""
    return by_check(lake).remove("passed").drop("passed")


def blocking(lake: Lake) -> pl.DataFrame:
    """The `table_name` and `check_name` of each failure that stops runs."""
    failed = lake.read(QUALITY_RESULTS.name).filter("blocking", ~pl.col("passed"))
    if len(failed):  # Otherwise a mistake in a SQL file would stop a reader for nothing.
        failed = failed.filter(_still_exists(lake))
    return failed.select("table_name", "check_name").unique().sort(pl.all())
