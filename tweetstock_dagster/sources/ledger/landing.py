"""Takes in the files that are dropped into the lake's `landing/` folder. They stay there."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl
import xxhash

from tweetstock_dagster.lake.files import read_json, write_text
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.files.walk import is_plainly_not_data, ledger_name
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.sources.ledger.summary import Summary
from tweetstock_dagster.sources.ledger.undo import take_out

_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".download", ".filepart")
_SAMPLE = 2**16


class Seen(NamedTuple):
    """A file as it was taken in. `tail` is a hash of its last bytes."""

    size: int
    modified: float
    tail: str


def arrivals(lake: Lake) -> list[Path]:
    """The new and changed files that nothing has written to for a while."""
    folder, seen = lake.root / "landing", _record(lake)
    quiet_since = time.time() - lake.settings.operations.landing_quiet_seconds
    found = []
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        hidden = any(part.startswith((".", "~$")) for part in name.parts)
        unfinished = path.suffix.lower() in _UNFINISHED
        if hidden or unfinished or is_plainly_not_data(path) or not path.is_file():
            continue
        stat, before = path.stat(), seen.get(str(name))
        is_new = before is None or before[:2] != (stat.st_size, stat.st_mtime)
        if is_new and stat.st_size and stat.st_ctime <= quiet_since:
            found.append(path)
    return found


def take_in(lake: Lake, say: Callable[[str], None] = lambda message: None) -> Summary:
    """Ingests the arrivals. One that cannot be read is reported once, and again if it changes."""
    with lake.lock("landing"):
        paths, seen, starts = arrivals(lake), _record(lake), {}
        for path in paths:
            name, stat = str(path.relative_to(lake.root / "landing")), path.stat()
            if name in seen and _has_grown(path, seen[name]):
                starts[path] = _versions(lake, path)
            seen[name] = Seen(stat.st_size, stat.st_mtime, _tail(path, stat.st_size))
        summary = ingest(lake, paths, say=say) if paths else Summary()
        for path, before in starts.items():
            # Its writer had only paused, perhaps in the middle of a row, and the whole is in now.
            if len(before) == 1 and _versions(lake, path) - before:
                take_out(lake, pl.col("file_id").is_in(list(before)))
        write_text(_record_path(lake), json.dumps(seen))
    return summary


def _has_grown(path: Path, before: Seen) -> bool:
    return path.stat().st_size > before.size and _tail(path, before.size) == before.tail


def _versions(lake: Lake, path: Path) -> set[str]:
    """The readings of a file that were made with no options, as those from here are."""
    ledger = lake.read("ingested_files").filter(pl.col("named_ticker").is_null())
    return set(ledger.filter(file=ledger_name(path, lake.root), options="")["file_id"])


def _tail(path: Path, size: int) -> str:
    with path.open("rb") as file:
        file.seek(max(0, size - _SAMPLE))
        return xxhash.xxh3_64_hexdigest(file.read(min(size, _SAMPLE)))


def _record_path(lake: Lake) -> Path:
    return lake.root / "state" / "landing.json"


def _record(lake: Lake) -> dict[str, Seen]:
    saved = read_json(_record_path(lake)) or {}
    return {name: Seen(*fields) for name, fields in saved.items()}
