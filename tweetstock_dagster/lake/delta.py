"""One Delta table's folder: its current files, whether they are whole, and its old ones."""

import json
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
from deltalake import ColumnProperties, DeltaTable, WriterProperties, write_deltalake
from deltalake.transaction import AddAction, create_table_with_add_actions

from tweetstock_dagster.lake.files import read_json, set_aside, share, write_text

# DuckDB gives each row group to one thread.
ROW_GROUP = 65_536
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

    def last_commit(self) -> tuple[Path, int, int] | None:
        """The latest log entry with its time and size, which identify a state of the table."""
        commit = max(self.path.glob("_delta_log/[0-9]*.json"), default=None)
        return (commit, commit.stat().st_mtime_ns, commit.stat().st_size) if commit else None

    def version(self) -> int:
        """-1 before the first commit."""
        commit = self.last_commit()
        return int(commit[0].stem) if commit else -1

    def sizes(self) -> Mapping[str, int]:
        """The current files, by their paths in the folder, with the sizes that the log gives."""
        commit = self.last_commit()
        return _current_files(*commit) if commit else {}

    def fault(self) -> str | None:
        """What is wrong, as far as the log and the files' sizes show."""
        log = self.path / "_delta_log"
        # The witness follows the table, so it is asked first.
        if self.witnessed() > self.version():
            return f"{log} is missing, or has lost commits"
        try:
            sizes = self.sizes()
        except Exception:  # Delta has no one error for a log that it cannot read.
            return f"{log} is damaged"
        if not sizes and self.version() < 0 and self._data_files():
            return f"{log} is missing"
        for name, size in sizes.items():
            try:
                if (self.path / name).stat().st_size != size:
                    return f"{self.path / name} is damaged"
            except FileNotFoundError:
                return f"{self.path / name} is missing"
        return None

    def write(self, frame: pl.DataFrame, keep_hours: int, **options: Any) -> None:
        table: DeltaTable | Path = self._keeping(keep_hours) if self.version() >= 0 else self.path
        # Delta writes chunks in any order, and pandas cannot read Polars' own string type.
        rows = frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        write_deltalake(
            table, rows, mode="overwrite", writer_properties=_parquet(frame.schema), **options
        )

    def take(self, source: "Folder", keep_hours: int, part: Mapping[str, str]) -> None:
        """Commits another table's files as its own: those of one partition, or all."""
        theirs, now, added = DeltaTable(source.path), int(time.time() * 1000), []
        for name, size in source.sizes().items():
            values = dict(folder.split("=") for folder in Path(name).parent.parts)
            if not part or values == part:
                # Under a new name, because one commit cannot both remove and add a file.
                path = Path(name).with_name(f"part-00000-{uuid.uuid4()}-c000.snappy.parquet")
                share(source.path / name, self.path / path)
                added.append(AddAction(path.as_posix(), size, values, now, True, "{}"))
        schema, partition_by = theirs.schema(), theirs.metadata().partition_columns
        if self.version() < 0:
            self.path.mkdir(parents=True, exist_ok=True)
            create_table_with_add_actions(str(self.path), schema, added, partition_by=partition_by)
            return
        replaced = [(column, "=", value) for column, value in part.items()] or None
        table = self._keeping(keep_hours)
        table.create_write_transaction(added, "overwrite", schema, partition_by, replaced)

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
        for name, default in _RETENTION.items():
            wanted = f"interval {max(hours, default)} hours"
            if present.get(name, f"interval {default} hours") != wanted:
                table.alter.set_table_properties({name: wanted})
        return table


def folder_of(root: Path, table: str, under: str = "tables") -> Folder:
    return Folder(root / under / table, root / "state" / under / f"{table}.json")


@lru_cache(maxsize=256)
def _current_files(commit: Path, modified: int, size: int) -> Mapping[str, int]:
    if not commit.read_bytes().strip():
        raise EOFError(commit)  # Delta would take it for a commit that changed nothing.
    files = DeltaTable(commit.parents[1], version=int(commit.stem)).get_add_actions()
    paths, sizes = (files.column(name).to_pylist() for name in ("path", "size_bytes"))
    return dict(sorted(zip(map(unquote, paths), sizes, strict=True)))


def _parquet(schema: pl.Schema) -> WriterProperties:
    """Building a dictionary of values that seldom repeat only costs time."""
    floats = (name for name, dtype in schema.items() if dtype.is_float())
    plain = ColumnProperties(dictionary_enabled=False)
    columns = dict.fromkeys(("post_id", "created_at", "text", *floats), plain)
    return WriterProperties(
        compression="SNAPPY", column_properties=columns, max_row_group_size=ROW_GROUP
    )
