"""The lake: a folder of Delta tables, with its settings and its lock."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
from deltalake import ColumnProperties, DeltaTable, WriterProperties, write_deltalake
from deltalake.exceptions import TableNotFoundError
from filelock import BaseFileLock, FileLock

from tweetstock_dagster import settings as config
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake import dagster_home
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.location import MARKER, lake_root
from tweetstock_dagster.lake.registry import contracts

FORMAT = 2
# Delta keeps a partition column out of its files, so it gets a column of its own.
PART = "part"
# DuckDB gives each row group to one thread.
ROW_GROUP = 65_536
SETTINGS_FILE = "tweetstock.toml"
FIRST_SETTINGS = "# This lake's settings. `tweetstock settings` lists them all.\n"


@dataclass(frozen=True)
class Lake:
    """Reads see whole commits only. Picklable, so that workers can read it."""

    root: Path
    settings: config.Settings
    synthetic: bool = False

    @classmethod
    def open(cls, path: Path | str | None = None, *, synthetic: bool = False) -> "Lake":
        """Opens the lake, and creates it on first use."""
        root = lake_root(path)
        marker = root / MARKER
        if not marker.exists():
            if root.is_file():
                raise UserError(f"{root} is a file. A lake is a folder: name one with --lake.")
            if re.search(r"[\[\]|]", str(root)):
                raise UserError(
                    f"Delta tables cannot live in {root}. Use a path without [, ] or |."
                )
            (root / "landing").mkdir(parents=True, exist_ok=True)
            if not (root / SETTINGS_FILE).exists():
                write_text(root / SETTINGS_FILE, FIRST_SETTINGS)
            write_text(marker, json.dumps({"format": FORMAT, "synthetic": synthetic}))
        about = json.loads(marker.read_text())
        if about["format"] > FORMAT:
            raise UserError(
                f"{root} has lake format {about['format']}, and this release reads up to "
                f"{FORMAT}. Upgrade tweetstock."
            )
        dagster_home.prepare(root)
        lake = cls(root, config.load(root / SETTINGS_FILE), about["synthetic"])
        if about["format"] < FORMAT:
            with lake.lock():
                _from_format_1(lake)
                write_text(marker, json.dumps(about | {"format": FORMAT}))
        return lake

    def override(self, changes: Mapping[str, Any]) -> "Lake":
        """The same lake with nested settings changed, in memory only."""
        return replace(self, settings=self.settings.override(changes))

    def configure(self, changes: Mapping[str, Any]) -> "Lake":
        """Saves nested settings to `tweetstock.toml`, keeping the user's comments."""
        import tomlkit

        changed, path = self.override(changes), self.root / SETTINGS_FILE
        with self.lock():
            document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
            write_text(path, tomlkit.dumps(config.merge(document, changes)))
        return changed

    def lock(self, name: str = "commit") -> BaseFileLock:
        """By default, the lock that commits take. It is re-entrant, and a kill releases it."""
        return FileLock(self.root / "locks" / name, is_singleton=True)

    def delta(self, table: str) -> DeltaTable | None:
        """The table's latest snapshot, or None before its first commit."""
        path = self.root / "tables" / table
        try:
            return DeltaTable(path) if (path / "_delta_log").exists() else None
        except TableNotFoundError:
            return None

    def version(self, table: str) -> int | None:
        delta = self.delta(table)
        return delta.version() if delta else None

    def last_commit(self, table: str) -> tuple[Path, int] | None:
        """The latest log entry and its time, which identify a state of the table."""
        commit = max((self.root / "tables" / table).glob("_delta_log/[0-9]*.json"), default=None)
        return (commit, commit.stat().st_mtime_ns) if commit else None

    def files(self, table: str, parts: Collection[str] | None = None) -> list[Path]:
        """The current Parquet files, of all `parts` (periods, tickers or models) or of some."""
        commit = self.last_commit(table)
        paths = _current_files(*commit) if commit else ()
        if parts is not None:
            wanted = {f"{PART}={_part_name(part)}" for part in parts}
            paths = tuple(path for path in paths if path.partition("/")[0] in wanted)
        return [self.root / "tables" / table / path for path in paths]

    def scan(self, table: str, parts: Collection[str] | None = None) -> pl.LazyFrame:
        """The table's rows, in no set order; none before its first commit."""
        if files := self.files(table, parts):
            return pl.scan_parquet(files, glob=False, hive_partitioning=False)
        if table in contracts():
            return contracts()[table].empty().lazy()
        if delta := self.delta(table):
            return pl.LazyFrame(schema=pl.Schema(delta.schema().to_arrow()))
        raise UserError(f"The lake has no table {table} yet. Run `tweetstock run`.")

    def read(
        self, table: str, columns: Sequence[str] | None = None, parts: Collection[str] | None = None
    ) -> pl.DataFrame:
        return self.scan(table, parts).select(columns or pl.all()).collect()

    def between(self, table: str, first: date, last: date) -> pl.LazyFrame:
        """A dated table's rows from one day to another, both included."""
        contract = contracts()[table]
        rows = self.scan(table, contract.parts_between(first, last))
        return rows.filter(contract.day.is_between(first, last))

    def write(
        self,
        contract: Contract,
        frame: pl.DataFrame,
        where: pl.Expr | None = None,
        parts: Collection[str] | None = None,
    ) -> None:
        """Replaces rows with `frame` in one commit.

        By default it replaces the whole table. With `parts`, only those periods, tickers or models;
        with `where`, only the rows that match it (`pl.lit(False)` appends).
        """
        frame = contract.conform(frame)
        with self.lock():
            if where is not None and self.files(contract.name, parts):
                kept = self.scan(contract.name, parts).remove(where).collect()
                frame = pl.concat([contract.conform(kept), frame])
            order = (contract.dated_by,) if contract.dated_by else contract.key
            if len(order) > 1 or (order and not frame[order[0]].is_sorted()):
                frame = frame.sort(order, maintain_order=True)
            predicate = None
            if contract.files_by:
                frame = frame.with_columns(_part_column(contract, frame).alias(PART))
                if parts is not None:
                    predicate = f"{PART} IN ({', '.join(repr(_part_name(p)) for p in parts)})"
            write_deltalake(
                self.root / "tables" / contract.name,
                frame,
                mode="overwrite",
                partition_by=[PART] if contract.files_by else None,
                predicate=predicate,
                schema_mode=None if predicate else "overwrite",
                writer_properties=_parquet(frame.schema),
            )


def _from_format_1(lake: Lake) -> None:
    """It kept the daily tables by month, and the files in `landing/` by their whole paths."""
    for table in filter(lake.delta, ("daily_sentiment", "feed_sessions")):
        lake.write(contracts()[table], lake.read(table))
    file = pl.col("file")
    landed = pl.when(file.str.starts_with(f"{lake.root}/landing/"))
    name = landed.then(file.str.strip_prefix(f"{lake.root}/")).otherwise(file)
    for table in filter(lake.delta, ("ingested_files", "rejected_rows")):
        lake.write(contracts()[table], lake.read(table).with_columns(file=name))


@lru_cache(maxsize=256)
def _current_files(commit: Path, modified: int) -> tuple[str, ...]:
    delta = DeltaTable(commit.parents[1], version=int(commit.stem))
    return tuple(sorted(map(unquote, delta.get_add_actions().column("path").to_pylist())))


def _parquet(schema: pl.Schema) -> WriterProperties:
    """Building a dictionary of values that seldom repeat only costs time."""
    floats = (name for name, dtype in schema.items() if dtype.is_float())
    plain = ColumnProperties(dictionary_enabled=False)
    columns = dict.fromkeys(("post_id", "created_at", "text", *floats), plain)
    return WriterProperties(
        compression="SNAPPY", column_properties=columns, max_row_group_size=ROW_GROUP
    )


def _part_name(value: str) -> str:
    """A value as a folder name that is safe in a path and in a predicate."""
    return re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):02x}", value)


def _part_column(contract: Contract, frame: pl.DataFrame) -> pl.Expr:
    if contract.files_by in ("month", "year"):
        source = contract.day.dt.truncate("1mo")
        names = {day: contract.part_of(day) for day in frame.select(source.unique()).to_series()}
    else:
        source = pl.col(str(contract.files_by))
        names = {value: _part_name(value) for value in frame.select(source.unique()).to_series()}
    return source.replace_strict(names, return_dtype=pl.String) if names else pl.lit("")
