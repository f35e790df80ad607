"""`warehouse.duckdb`: a view over each table, built aside so that no analyst blocks a run."""

import json
import logging
import shutil
import uuid
import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.files import read_json, replacing, write_text
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.sql_models import load_queries, sql_files
from tweetstock_dagster.lake.store import Lake

NAME = "warehouse.duckdb"
# The oldest DuckDB that can open the file.
STORAGE = "v1.0.0"


def publish(lake: Lake) -> Path:
    """Renews the views of the tables that have changed, and all of them if the lake has moved."""
    path, record = lake.results / NAME, lake.results / "state" / "warehouse.json"
    if _published(record).get("views") == _states(lake) and _is_ours(path, record):
        return path
    with lake.lock():
        if path.exists() and not _is_ours(path, record):
            _set_aside(path)
        states, before = _states(lake), _published(record).get("views", {})
        with replacing(path) as aside:
            kept = {name for name in before if before[name] == states.get(name)}
            if path.exists() and kept and before.keys() <= states.keys():
                shutil.copyfile(path, aside)
            changed = (name for name in states if name not in kept)
            _build(lake, aside, list(changed if aside.exists() else states))
            aside.chmod(0o444)
            # Recorded first, with the old file's digest too, so a kill here disowns neither.
            ours = [_digest(file) for file in (aside, path) if file.exists()]
            write_text(record, json.dumps({"digests": ours}))
        write_text(record, json.dumps({"digests": ours[:1], "views": states}))
    return path


def _published(record: Path) -> dict[str, Any]:
    return read_json(record) or {}


def _states(lake: Lake) -> dict[str, int]:
    """For each table, a hash of its latest commit, its description and any damage."""
    others = (path.parent.name for path in lake.results.glob("tables/*/_delta_log"))
    sql = [path.read_bytes() for _, path in sql_files(lake.root)]
    states = {}
    for table in sorted({*contracts(), *others}):
        commit, fault = lake.folder(table).last_commit(), lake.fault(table)
        if commit or table in contracts():
            about = STORAGE, commit, fault, contracts().get(table, sql)
            states[table] = zlib.crc32(repr(about).encode())
    return states


def _digest(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _is_ours(path: Path, record: Path) -> bool:
    """Whether the file is as it was published, with nothing of an analyst's in it."""
    digests = _published(record).get("digests", [])
    return path.exists() and not _wal(path).exists() and _digest(path) in digests


def _wal(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _set_aside(path: Path) -> None:
    kept = path.with_name(f"warehouse-edited-{datetime.now():%Y%m%d}-{uuid.uuid4().hex[:6]}.duckdb")
    if _wal(path).exists():
        _wal(kept).hardlink_to(_wal(path))
    path.rename(kept)
    _wal(path).unlink(missing_ok=True)
    logging.getLogger(__name__).warning(
        "%s was written to, and is kept as %s. Keep your own tables in a file of your own.",
        NAME,
        kept,
    )


def _build(lake: Lake, path: Path, tables: list[str]) -> None:
    import duckdb

    from tweetstock_dagster.lake.duck import create_view, identifier, literal

    described: dict[str, Contract] = dict(contracts())
    if set(tables) - described.keys():
        # A fault in an analyst's SQL file is reported by `run`, and here costs only its comments.
        with suppress(UserError):
            described |= {q.name: q.contract for q in load_queries(lake.root) if not q.is_test}
    with duckdb.connect(path, config={"storage_compatibility_version": STORAGE}) as connection:
        for table in tables:
            create_view(connection, lake, table)
        connection.begin()  # Or each comment would wait for the disk.
        for table in tables:
            if contract := described.get(table):
                view, present = identifier(table), connection.view(table).columns
                comments = [f"COMMENT ON VIEW {view} IS {literal(contract.description)}"] + [
                    f"COMMENT ON COLUMN {view}.{identifier(c.name)} IS {literal(c.description)}"
                    for c in contract.columns
                    if c.name in present
                ]
                connection.execute(";".join(comments))
        connection.commit()
