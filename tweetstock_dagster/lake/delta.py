"""One Delta table's folder: its current files, whether they are whole, and its old ones."""

import io
import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import unquote

import polars as pl
from deltalake import DeltaTable, Schema
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.files import read_json, set_aside, share, write_text
from tweetstock_dagster.lake.layout import PART, SLICE, Change, renamed

# After these hours, unless a table says otherwise, Delta forgets when a file was superseded, and
# deletes its log entries.
_RETENTION = {"delta.deletedFileRetentionDuration": 7 * 24, "delta.logRetentionDuration": 30 * 24}


@dataclass(frozen=True)
class Folder:
    """Whatever a user keeps in it beside the table's own files is left alone.

    `witness` is a file elsewhere with the table's last version, which shows that it is gone.
    """

    path: Path
    witness: Path

    def witnessed(self) -> int:
        return (read_json(self.witness) or {}).get("version", -1)

    def note_version(self, version: int) -> None:
        write_text(self.witness, json.dumps({"version": version}))

    def log_names(self) -> list[str]:
        """Names, because making a path of each entry is slow, and this is asked often."""
        try:
            return os.listdir(f"{self.path}/_delta_log")  # noqa: PTH208
        except OSError:
            return []

    def last_commit(self) -> tuple[Path, int, int] | None:
        """The latest log entry with its time and size, which identify a state of the table."""
        names = [name for name in self.log_names() if name[0].isdigit() and name.endswith(".json")]
        if not names:
            return None
        commit = self.path.joinpath("_delta_log", max(names))
        status = commit.stat()
        return commit, status.st_mtime_ns, status.st_size

    def version(self) -> int:
        """-1 before the first commit."""
        commit = self.last_commit()
        return int(commit[0].stem) if commit else -1

    def sizes(self) -> Mapping[str, int]:
        """The current files, by their paths in the folder, with the sizes that the log gives."""
        commit = self.last_commit()
        return _state(*commit).sizes if commit else {}

    def fault(self) -> str | None:
        """What is wrong, as far as the log and the files' sizes show."""
        log = self.path / "_delta_log"
        # The witness follows the table, so it is asked first.
        witnessed, version = self.witnessed(), self.version()
        if witnessed > version:
            return f"{log} is missing, or has lost commits"
        try:
            sizes = self.sizes()
        except Exception:  # Delta has no one error for a log that it cannot read.
            return f"{log} is damaged"
        if version < 0 and self._data_files() and read_json(self.witness) is None:
            return f"{log} is missing"
        for name, size in sizes.items():
            try:
                if (self.path / name).stat().st_size != size:
                    return f"{self.path / name} is damaged"
            except FileNotFoundError:
                return f"{self.path / name} is missing"
        return None

    def has_form_of(self, contract: Contract) -> bool:
        """Whether the table is there, with the contract's columns and parts."""
        commit = self.last_commit()
        return commit is not None and _state(*commit).form == _form(contract)

    def commit(self, contract: Contract, changes: Iterable[Change], keep_hours: int) -> None:
        """A table that has another form loses all its files."""
        self._begin()
        removed, added = [], []
        for change in changes:
            removed += change.removed
            added += [self._write(name, change.rows, at) for name, at in change.added.items()]
        self._commit(_form(contract), removed, added, keep_hours)

    def _write(self, name: str, rows: pl.DataFrame, positions: pl.Series) -> AddAction:
        # Put in order a slice at a time, so that there is no second copy of the table.
        slices = (positions.slice(start, SLICE) for start in range(0, len(positions), SLICE))
        takes = (pl.defer(partial(_at, rows, some), schema=rows.schema) for some in slices)
        # Through memory, so that a full disk is an ordinary OSError.
        pl.concat(takes).sink_parquet(
            file := io.BytesIO(), compression="snappy", row_group_size=SLICE
        )
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        size = (self.path / name).write_bytes(file.getbuffer())
        return _adding(name, size, {"numRecords": len(positions)})

    def take(self, source: Folder, keep_hours: int, part: str | None) -> None:
        """Commits another table's files as its own: those in one part's folder, or all."""
        commit, prefix, added = source.last_commit(), f"{part}/" if part else "", []
        assert commit, source.path
        self._begin()
        for name, size in source.sizes().items():
            if name.startswith(prefix):
                # Under a new name, because one commit cannot both remove and add a file.
                added.append(_adding(renamed(name), size, {}))
                share(source.path / name, self.path / added[-1].path)
        removed = [name for name in self.sizes() if name.startswith(prefix)]
        self._commit(_state(*commit).form, removed, added, keep_hours)

    def _begin(self) -> None:
        """A first commit's files come before its log. If it is cut short, no log has been lost."""
        if self.version() < 0:
            self.note_version(-1)

    def _commit(
        self, form: _Form, removed: list[str], added: list[AddAction], keep_hours: int
    ) -> None:
        schema, commit = Schema.from_json(form.schema), self.last_commit()
        if commit and _state(*commit).form == form:
            sizes, now = self.sizes(), int(time.time() * 1000)
            gone = [RemoveAction(name, True, now, sizes[name], _values(name)) for name in removed]
            table = self._keeping(keep_hours)
            table.create_write_transaction([*gone, *added], "append", schema, form.partition_by)
            return
        self.path.mkdir(parents=True, exist_ok=True)
        create_table_with_add_actions(
            str(self.path),
            schema,
            added,
            mode="overwrite",
            partition_by=form.partition_by,
            configuration=_retention(keep_hours),
        )

    def delete_superseded(self, keep_hours: int) -> int:
        """Deletes the files that no version has needed for that long, and counts them."""
        table = self._keeping(keep_hours)
        # `full` also finds what a killed writer left, which no commit names.
        unused = table.vacuum(keep_hours, dry_run=True, enforce_retention_duration=False, full=True)
        old = {self.path / unquote(name) for name in unused}.intersection(self._data_files())
        for path in old:
            path.unlink()
        table.create_checkpoint()
        table.cleanup_metadata()
        return len(old)

    def delete(self) -> None:
        self.witness.unlink(missing_ok=True)
        for path in (*self._data_files(), *sorted(self.path.glob("_delta_log/*"), reverse=True)):
            path.unlink()
        for folder in (*self.path.glob("part=*"), self.path / "_delta_log", self.path):
            with suppress(OSError):
                folder.rmdir()

    def set_aside(self, root: Path) -> None:
        set_aside(root, self.path)
        self.witness.unlink(missing_ok=True)

    def _data_files(self) -> list[Path]:
        name = "part-*.snappy.parquet"
        return [*self.path.glob(name), *self.path.glob(f"part=*/{name}")]

    def _keeping(self, hours: int) -> DeltaTable:
        """The table, with properties that make Delta remember its versions for that long."""
        table = DeltaTable(self.path)
        present = table.metadata().configuration
        if not (wanted := _retention(hours)).items() <= present.items():
            table.alter.set_table_properties(wanted)
        return table


def folder_of(root: Path, table: str, under: str = "tables") -> Folder:
    return Folder(root / under / table, root / "state" / under / f"{table}.json")


@dataclass(frozen=True)
class _Form:
    """A table's columns, as Delta's JSON, and those that divide it."""

    schema: str
    partition_by: list[str]


@dataclass(frozen=True)
class _State:
    form: _Form
    sizes: Mapping[str, int]


@lru_cache(maxsize=256)
def _state(commit: Path, modified: int, size: int) -> _State:
    if not commit.read_bytes().strip():
        raise EOFError(commit)  # Delta would take it for a commit that changed nothing.
    table = DeltaTable(commit.parents[1], version=int(commit.stem))
    files = table.get_add_actions()
    paths, sizes = (files.column(name).to_pylist() for name in ("path", "size_bytes"))
    return _State(
        _Form(table.schema().to_json(), table.metadata().partition_columns),
        dict(sorted(zip(map(unquote, paths), sizes, strict=True))),
    )


@lru_cache(maxsize=256)
def _form(contract: Contract) -> _Form:
    partition_by = [PART] if contract.files_by else []
    columns = pl.DataFrame(schema={**contract.schema, **dict.fromkeys(partition_by, pl.String)})
    arrow = columns.to_arrow(compat_level=pl.CompatLevel.oldest()).schema
    return _Form(Schema.from_arrow(arrow).to_json(), partition_by)


def _at(rows: pl.DataFrame, positions: pl.Series) -> pl.DataFrame:
    """Most stages give their rows in order, and those need no copy."""
    is_run = (positions.diff() == 1).all()
    return rows.slice(positions[0], len(positions)) if is_run else rows[positions]


def _adding(name: str, size: int, statistics: dict[str, int]) -> AddAction:
    now = int(time.time() * 1000)
    return AddAction(name, size, _values(name), now, True, json.dumps(statistics))


def _values(name: str) -> dict[str, str | None]:
    folder = Path(name).parent.name
    return {PART: folder.removeprefix(f"{PART}=")} if folder else {}


def _retention(hours: int) -> dict[str, str]:
    return {name: f"interval {max(hours, least)} hours" for name, least in _RETENTION.items()}
