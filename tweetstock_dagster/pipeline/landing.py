"""Takes in the files that are dropped into the lake's `landing/` folder. They stay there."""

import json
import time
from pathlib import Path
from typing import NamedTuple

import xxhash

from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ingest import ingest, undo
from tweetstock_dagster.sources.summary import Summary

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
        if hidden or path.suffix.lower() in _UNFINISHED or not path.is_file():
            continue
        stat, before = path.stat(), seen.get(str(name))
        is_new = before is None or before[:2] != (stat.st_size, stat.st_mtime)
        if is_new and stat.st_size and stat.st_ctime <= quiet_since:
            found.append(path)
    return found


def take_in(lake: Lake) -> Summary:
    """Ingests the arrivals. One that cannot be read is reported once, and again if it changes."""
    with lake.lock("landing"):
        paths, seen = arrivals(lake), _record(lake)
        for path in paths:
            name, stat = str(path.relative_to(lake.root / "landing")), path.stat()
            if name in seen and _has_grown(lake, path, seen[name]):
                # Its writer had only paused, perhaps in the middle of a row.
                undo(lake, [path])
            seen[name] = Seen(stat.st_size, stat.st_mtime, _tail(path, stat.st_size))
        summary = ingest(lake, paths) if paths else Summary()
        write_text(_record_path(lake), json.dumps(seen))
    return summary


def _has_grown(lake: Lake, path: Path, before: Seen) -> bool:
    """Whether the file's one version in the lake is the start of what the file holds now."""
    versions = lake.read("ingested_files", ["file"]).filter(file=str(path))
    is_longer = path.stat().st_size > before.size
    return len(versions) == 1 and is_longer and _tail(path, before.size) == before.tail


def _tail(path: Path, size: int) -> str:
    with path.open("rb") as file:
        file.seek(max(0, size - _SAMPLE))
        return xxhash.xxh3_64_hexdigest(file.read(min(size, _SAMPLE)))


def _record_path(lake: Lake) -> Path:
    return lake.root / "state" / "landing.json"


def _record(lake: Lake) -> dict[str, Seen]:
    path = _record_path(lake)
    saved = json.loads(path.read_text()) if path.exists() else {}
    return {name: Seen(*fields) for name, fields in saved.items()}
