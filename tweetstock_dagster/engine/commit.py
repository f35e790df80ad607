"""Checks what a stage computed, and commits it with its stamps."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain
from typing import Self

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.quality import checks, results
from tweetstock_dagster.engine.stage import Earlier, Output, Scope, Stage
from tweetstock_dagster.engine.stamps import CELL
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.calendar import month_end


class CheckFailed(UserError):
    """A blocking check failed, so the piece was not committed."""


@dataclass(frozen=True)
class Commit:
    """A piece as it was committed: the rows that passed their checks, and its months' stamps."""

    piece: Scope
    output: Output
    stamps: pl.DataFrame


@dataclass
class Outcome:
    """What a scope's pieces added up to. `warnings` has the detail of each failed check."""

    rows: Counter[str] = field(default_factory=Counter)
    metadata: dict[str, object] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)


class Committer:
    """Commits a stage's pieces, and on leaving stores all their checks' outcomes at once.

    If they only passed again, it adds the tables to `passed_again`, to be stored with others.
    """

    def __init__(self, lake: Lake, stage: Stage, passed_again: set[str] | None = None) -> None:
        self.outcome, self._passed_again = Outcome(), passed_again
        self._lake, self._stage = lake, stage
        self._checked: list[tuple[str, Scope, list[checks.Check]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._passed_again is not None and results.repeat_passes(self._lake, self._checked):
            self._passed_again.update(table for table, _, _ in self._checked)
        elif self._checked:
            results.record_all(self._lake, self._checked)

    def commit(self, piece: Scope, cells: pl.DataFrame, output: Output) -> Commit:
        tables = self._check(piece, output)
        frames = {contract.name: frame for contract, frame in tables.items()}
        earlier = output.earlier
        made = stamps.with_content(self._stage, cells, frames, earlier.content)
        if output.unfinished:
            made = made.with_columns(inputs=stamps.UNKNOWN)
        else:
            self.outcome.rows.update(
                {name: earlier.rows + len(frame) for name, frame in frames.items()}
            )
            self.outcome.metadata |= output.metadata
        made = self._write(piece, tables, made, earlier).filter(pl.col("key").is_in(piece.keys))
        if self._stage.dated:
            months = piece.first.replace(day=1), month_end(piece.last)
            made = made.filter(pl.col("day").is_between(*months))
        return Commit(piece, replace(output, tables=frames), made)

    def _check(self, piece: Scope, output: Output) -> dict[Contract, pl.DataFrame]:
        tables, blocked = {}, []
        tests = [checks.of_test(name, output.failed_tests.get(name)) for name in self._stage.tests]
        for table in self._stage.tables:
            frame = output.tables[table.name]
            contract = table.fitted_to(frame)
            for rows in chain(_spans(output.earlier), [frame]):
                validation = checks.validate(self._lake, contract, contract.conform(rows))
                if any(check.blocking and not check.passed for check in validation.checks):
                    break
            self._checked.append((table.name, piece, validation.checks + tests))
            for check in validation.checks + tests:
                if check.passed:
                    continue
                if check.blocking:
                    blocked.append(f"{table.name} failed its check {check.name}: {check.detail}")
                else:
                    self.outcome.warnings.setdefault(check.name, check.detail)
            tables[contract] = validation.frame
        if blocked:
            raise CheckFailed(f"{' '.join(blocked)} These rows were not committed.")
        return tables

    def _write(
        self,
        piece: Scope,
        tables: dict[Contract, pl.DataFrame],
        made: pl.DataFrame,
        earlier: Earlier,
    ) -> pl.DataFrame:
        """Returns all the stage's stamps."""
        lake, stage = self._lake, self._stage
        with lake.lock():
            before = stamps.read(lake, stage)
            others = before.join(made, on=CELL, how="anti")
            if len(made.join(before, on=[*CELL, "content"], how="anti")):
                # Without stamps while the rows change, a kill leaves them missing and not wrong.
                stamps.write(lake, stage, others)
                for contract, frame in tables.items():
                    where, parts = _place(stage, contract, piece, earlier.kept_before)
                    lake.write(contract, frame, where, parts, _spans(earlier))
            after = pl.concat([others, made.select(others.columns)])
            stamps.write(lake, stage, after)
        return after


def _spans(earlier: Earlier) -> Iterator[pl.DataFrame]:
    return (pl.read_parquet(file, glob=False, hive_partitioning=False) for file in earlier.spans)


def _place(
    stage: Stage, table: Contract, piece: Scope, kept_before: date | None
) -> tuple[pl.Expr | None, Collection[str] | None]:
    """The rows and the files that a piece replaces."""
    if kept_before:
        return pl.col(str(table.timed_by)).cast(pl.Date) >= kept_before, None
    has_key = pl.col(stage.key_column).is_in(piece.keys) if stage.key_column else pl.lit(True)
    if stage.dated:
        is_in_range = table.is_between(piece.first, piece.last)
        return has_key & is_in_range, table.parts_between(piece.first, piece.last)
    if not stage.key_column:
        return None, None
    return has_key, piece.keys if table.files_by else None
