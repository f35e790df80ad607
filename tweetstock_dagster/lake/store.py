"""The lake: a folder of Delta tables, with its settings and its lock."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from deltalake import DeltaTable
from filelock import BaseFileLock, FileLock

from tweetstock_dagster import settings as config
from tweetstock_dagster.errors import Damaged, UserError
from tweetstock_dagster.lake import dagster_home, layout, marker, spare
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.delta import Folder, folder_of
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.location import (
    EXPERIMENTS,
    SETTINGS_FILE,
    check_path,
    experiment_names,
    is_experiment,
    lake_root,
)
from tweetstock_dagster.lake.migration import migrate
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.settings.base import RUNNING
from tweetstock_dagster.settings.plain import edit, plain

# The records that a lake and its experiments have in common.
_SHARED = ("ingested_files", "rejected_rows", "tries")
FIRST_SETTINGS = "# This lake's settings. `tweetstock settings` lists them all.\n"


@dataclass(frozen=True)
class Lake:
    """Reads see whole commits only. Picklable, so that workers can read it.

    An `experiment` has settings and `results` of its own. All else under `root` is shared.
    """

    root: Path
    settings: config.Settings
    synthetic: bool = False
    experiment: str | None = None

    @classmethod
    def open(cls, path: Path | str | None = None, *, synthetic: bool = False) -> Lake:
        """Opens the lake, and creates it on first use. An experiment's folder opens that."""
        root = lake_root(path)
        check_path(root)
        if is_experiment(root):
            return cls.open(root.parents[1]).open_experiment(root.name)
        found = marker.read(root)
        if found is None:
            (root / "landing").mkdir(parents=True, exist_ok=True)
            if not (root / SETTINGS_FILE).exists():
                write_text(root / SETTINGS_FILE, FIRST_SETTINGS)
            found = marker.write(root, synthetic)
        dagster_home.prepare(root)
        lake = cls(root, config.load(root / SETTINGS_FILE), found.synthetic)
        if found.format < marker.FORMAT:
            with lake.lock():
                migrate(lake)
                marker.write(root, found.synthetic)
        return lake

    def open_experiment(self, name: str) -> Lake:
        """Where data comes from and where work runs stay as this lake has them."""
        if name not in (names := experiment_names(self.root)):
            others = f"These exist: {', '.join(names)}." if names else "It has none yet."
            raise UserError(f"The lake has no experiment {name}. {others}")
        kept = config.load(self.root / EXPERIMENTS / name / SETTINGS_FILE)
        running = {section: getattr(self.settings, section) for section in RUNNING}
        return replace(self, settings=kept.model_copy(update=running), experiment=name)

    @property
    def results(self) -> Path:
        """The folder with the settings, and all that stages make but the saved fits."""
        return self.root / EXPERIMENTS / self.experiment if self.experiment else self.root

    def all_results(self) -> list[Lake]:
        """The lake's own and each experiment's, to read tables from. The settings stay these."""
        return [replace(self, experiment=name) for name in (None, *experiment_names(self.root))]

    def home(self, table: str) -> Path:
        return self.root if table in _SHARED else self.results

    def override(self, changes: Mapping[str, Any]) -> Lake:
        """The same lake with nested settings changed, in memory only."""
        return replace(self, settings=self.settings.override(changes))

    def configure(self, changes: Mapping[str, Any]) -> Lake:
        """Saves nested settings to `tweetstock.toml`, keeping the user's comments."""
        import tomlkit

        changed, path = self.override(changes), self.results / SETTINGS_FILE
        with self.lock():
            document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
            edit(document, plain(changes))
            write_text(path, tomlkit.dumps(document))
        return changed

    def lock(self, name: str = "commit") -> BaseFileLock:
        """By default, the lock that commits take. It is re-entrant, and a kill releases it."""
        return FileLock(self.root / "locks" / name, is_singleton=True)

    def folder(self, table: str) -> Folder:
        return folder_of(self.home(table), table)

    def fault(self, table: str) -> str | None:
        """What is wrong with a table's files, if anything. It changes nothing."""
        record = partial(spare.fault, self.home(table), table)
        find = record if _is_record(table) else self.folder(table).fault
        if find() is None:
            return None
        with self.lock():  # Another process may be part of the way through a change.
            return find()

    def clear_damage(self, table: str) -> None:
        """Restores a damaged record. Sets any other damaged table aside, to be made again."""
        if not self.fault(table):
            return
        with self.lock():
            if _is_record(table):
                spare.restore(self.home(table), table)
            elif fault := self.fault(table):
                self.folder(table).set_aside(self.root)
                logging.getLogger(__name__).warning("%s, so %s is made again.", fault, table)

    def version(self, table: str) -> int | None:
        """None before the table's first commit."""
        if _is_record(table):
            self.clear_damage(table)
        version = self.folder(table).version()
        return version if version >= 0 else None

    def files(self, table: str, parts: Collection[str] | None = None) -> list[Path]:
        """The current Parquet files, of all `parts` (periods or models) or of some."""
        if parts is not None and table in contracts() and not contracts()[table].files_by:
            raise ValueError(f"{table} has no parts. Filter its rows.")
        if _is_record(table):
            self.clear_damage(table)
        elif fault := self.fault(table):
            raise Damaged(f"{fault}. `tweetstock verify --repair` makes {table} again.")
        folder = self.folder(table)
        return [folder.path / name for name in _of_parts(folder.sizes(), parts)]

    def scan(self, table: str, parts: Collection[str] | None = None) -> pl.LazyFrame:
        """The table's rows, in no set order; none before its first commit.

        A column that is newer than the table's files is null.
        """
        contract = contracts().get(table)
        if files := self.files(table, parts):
            return _scan(files, contract.schema if contract else None)
        if contract:
            return contract.empty().lazy()
        if self.version(table) is not None:
            schema = DeltaTable(self.folder(table).path).schema()
            return pl.LazyFrame(schema=pl.Schema(schema.to_arrow()))
        raise UserError(f"The lake has no table {table} yet. Run `tweetstock run`.")

    def read(
        self, table: str, columns: Sequence[str] | None = None, parts: Collection[str] | None = None
    ) -> pl.DataFrame:
        return self.scan(table, parts).select(columns or pl.all()).collect()

    def between(self, table: str | Contract, first: date, last: date) -> pl.LazyFrame:
        """A dated table's rows from one day to another, both included.

        One that is not built in is given by its contract.
        """
        contract = contracts()[table] if isinstance(table, str) else table
        rows = self.scan(contract.name, contract.parts_between(first, last))
        return rows.filter(contract.is_between(first, last))

    def write(
        self,
        contract: Contract,
        frame: pl.DataFrame,
        where: pl.Expr | None = None,
        parts: Collection[str] | None = None,
        earlier: Iterable[pl.DataFrame] = (),
    ) -> None:
        """Replaces rows with `frame` in one commit.

        By default it replaces the whole table. With `parts`, only those periods or models; with
        `where`, only the rows that match it (`pl.lit(False)` appends). The rows of `earlier`
        days come with it, one frame in memory at a time.
        """
        frame, folder = contract.conform(frame), self.folder(contract.name)
        is_partial = parts is not None or where is not None
        with self.lock():
            self.clear_damage(contract.name)
            sizes = _of_parts(folder.sizes(), parts)
            if not folder.has_form_of(contract):
                # A table of an earlier release gets today's columns and parts first.
                if is_partial and (files := self.files(contract.name)):
                    self.write(contract, _scan(files, contract.schema).collect())
                    return self.write(contract, frame, where, parts, earlier)
                sizes = {}
            change = layout.plan(
                contract,
                frame,
                pl.lit(True) if where is None else where,
                sizes,
                scan=lambda name: _scan([folder.path / name], contract.schema),
            )
            changes = chain([change], (layout.settled(contract, rows) for rows in earlier))
            folder.commit(contract, changes, self.settings.operations.keep_versions_hours)
            if contract.is_record:
                spare.renew(self.home(contract.name), contract.name)
            folder.note_version(folder.version())

    def take(self, table: str, source: Lake, part: str | None = None) -> None:
        """Replaces a table, or one of its parts, with that of other results, in one commit."""
        with self.lock():
            self.clear_damage(table)
            folder, hours = self.folder(table), self.settings.operations.keep_versions_hours
            folder.take(source.folder(table), hours, layout.part_folder(part) if part else None)
            folder.note_version(folder.version())


def _of_parts(sizes: Mapping[str, int], parts: Collection[str] | None) -> Mapping[str, int]:
    if parts is None:
        return sizes
    wanted = set(map(layout.part_folder, parts))
    return {name: size for name, size in sizes.items() if name.partition("/")[0] in wanted}


def _scan(files: list[Path], schema: pl.Schema | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(
        files,
        glob=False,
        hive_partitioning=False,
        schema=schema,
        missing_columns="insert",
        extra_columns="ignore",
    )


def _is_record(table: str) -> bool:
    return table in contracts() and contracts()[table].is_record
