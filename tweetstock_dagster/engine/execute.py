"""Computes a stage's scope in pieces, checks each piece, and commits it."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from typing import Any

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.orphans import drop_orphans
from tweetstock_dagster.engine.planner import Planner, in_scope
from tweetstock_dagster.engine.quality import checks, results
from tweetstock_dagster.engine.request import Request
from tweetstock_dagster.engine.stage import Output, Scope, Stage, Step
from tweetstock_dagster.engine.stamps import CELL
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.parallel import map_tasks
from tweetstock_dagster.sources.ledger import extent

# Small months are computed together, which saves commits; a larger month is computed alone.
PIECE_POSTS = 130_000


@dataclass
class Outcome:
    """What a scope's pieces added up to. `problems` holds the failed checks of each table."""

    rows: Counter[str] = field(default_factory=Counter)
    samples: dict[str, pl.DataFrame] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    problems: dict[tuple[str, str], str] = field(default_factory=dict)
    checked: list[tuple[str, Scope, list[checks.Check]]] = field(default_factory=list)
    filled: list[tuple[Stage, Scope]] = field(default_factory=list)


class CheckFailed(UserError):
    """A blocking check failed, so the piece was not committed."""

    def __init__(self, message: str, outcome: Outcome) -> None:
        super().__init__(message)
        self.outcome = outcome


def build(lake: Lake, until: Step | None = None, stages: Collection[str] = ()) -> None:
    """Brings stages up to date without Dagster, for tests and benchmarks."""
    planner = Planner(lake)
    for stage in planner.catalog.select(until, stages):
        drop_orphans(planner, stage)
        for scope in planner.work(stage, Request()):
            materialize(planner, stage, scope)


def materialize(planner: Planner, stage: Stage, scope: Scope) -> Outcome:
    lake, outcome = planner.lake, Outcome()
    _fill_holes(planner, stage, scope, outcome)
    # Taken before any input is read: if one changes meanwhile, the result counts as stale.
    cells = in_scope(planner.expected(stage, scope.keys), scope)
    pieces = list(_pieces(lake, stage, cells))
    compute = partial(stage.compute, lake)
    shared = stage.dated and (len(pieces) > 1 or lake.settings.operations.dask_address)
    outputs = map_tasks(compute, pieces, lake.settings, 2) if shared else map(compute, pieces)
    try:
        for piece, output in zip(pieces, outputs, strict=True):
            tables = _checked(lake, stage, piece, output, outcome)
            own = in_scope(cells, piece).filter(pl.col("key").is_in(piece.keys))
            frames = {contract.name: frame for contract, frame in tables.items()}
            _commit(lake, stage, piece, tables, stamps.with_content(stage, own, frames))
            outcome.rows.update({name: len(frame) for name, frame in frames.items()})
            outcome.samples |= {name: frame.tail(5) for name, frame in frames.items()}
            outcome.metadata |= output.metadata
    finally:
        if outcome.checked:
            results.record_all(lake, outcome.checked)
    return outcome


def _fill_holes(planner: Planner, stage: Stage, scope: Scope, outcome: Outcome) -> None:
    """Makes the inputs that were never made. Computed from a hole, a count would be a false 0."""
    if not stage.dated:
        return
    needed = replace(scope, first=scope.first - timedelta(stage.reach(planner.lake)))
    for parent in planner.catalog.parents(stage):
        for hole in planner.scopes(
            parent, planner.missing(parent, needed if parent.dated else Scope())
        ):
            outcome.filled += [*materialize(planner, parent, hole).filled, (parent, hole)]


def _pieces(lake: Lake, stage: Stage, cells: pl.DataFrame) -> Iterator[Scope]:
    keys = tuple(cells["key"].unique().sort())
    if stage.key_column == "model":
        yield from (Scope((key,)) for key in keys)
    elif not stage.dated:
        yield Scope(keys)
    else:
        sizes = extent.posts_by_month(lake)
        days: list[date] = []
        posts = 0.0
        for month, group in groupby(cells["day"].unique().sort(), lambda day: day.replace(day=1)):
            if days and posts + sizes.get(month, 0) > PIECE_POSTS:
                yield Scope(keys, days[0], days[-1])
                days, posts = [], 0
            days += group
            posts += sizes.get(month, 0)
        if days:
            yield Scope(keys, days[0], days[-1])


def _checked(
    lake: Lake, stage: Stage, piece: Scope, output: Output, outcome: Outcome
) -> dict[Contract, pl.DataFrame]:
    tables, blocked = {}, []
    for table in stage.tables:
        contract = table.fitted_to(output.tables[table.name])
        validation = checks.validate(lake, contract, contract.conform(output.tables[table.name]))
        tests = [checks.of_test(name, output.failed_tests.get(name)) for name in stage.tests]
        outcome.checked.append((table.name, piece, validation.checks + tests))
        for check in (check for check in validation.checks + tests if not check.passed):
            outcome.problems.setdefault((table.name, check.name), check.detail)
            if check.blocking:
                blocked.append(f"{table.name} failed its check {check.name}: {check.detail}")
        tables[contract] = validation.frame
    if blocked:
        raise CheckFailed(f"{' '.join(blocked)} These rows were not committed.", outcome)
    return tables


def _commit(
    lake: Lake, stage: Stage, piece: Scope, tables: dict[Contract, pl.DataFrame], made: pl.DataFrame
) -> None:
    with lake.lock():
        before = stamps.read(lake, stage)
        others = before.join(made, on=CELL, how="anti")
        if len(made.join(before, on=[*CELL, "content"], how="anti")):
            # Without stamps while the rows change, so that a kill leaves them missing, not wrong.
            stamps.write(lake, stage, others)
            for contract, frame in tables.items():
                lake.write(contract, frame, *_place(stage, contract, piece))
        stamps.write(lake, stage, pl.concat([others, made.select(others.columns)]))


def _place(
    stage: Stage, table: Contract, piece: Scope
) -> tuple[pl.Expr | None, Collection[str] | None]:
    """The rows and the files that a piece replaces."""
    if not stage.dated:
        return None, piece.keys if stage.key_column else None
    where = table.day.is_between(piece.first, piece.last)
    if stage.key_column:
        where &= pl.col(stage.key_column).is_in(piece.keys)
    return where, table.parts_between(piece.first, piece.last)
