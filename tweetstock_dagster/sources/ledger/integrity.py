"""Whether a batch's staged files still hold what the ledger says.

A commit lists the batch's files with their sizes. Rows are counted only where that list is
missing or no longer true.
"""

import json
from functools import lru_cache
from pathlib import Path

import polars as pl

from tweetstock_dagster.lake.files import read_json, write_text
from tweetstock_dagster.sources.files import streams

MANIFEST = "manifest.json"
DIGESTS = "digests.json"
DISPUTED = "disputed.parquet"


def seal(folder: Path) -> None:
    write_text(folder / MANIFEST, json.dumps(_sizes(folder)))


def sign(folder: Path) -> None:
    """Notes each file's hash, for `verify`."""
    write_text(folder / DIGESTS, json.dumps(_digests(folder)))


def altered(folder: Path) -> list[Path]:
    signed = read_json(folder / DIGESTS) or {}
    return [folder / name for name, now in _digests(folder).items() if signed.get(name, now) != now]


def is_sealed(folder: Path) -> bool:
    return read_json(folder / MANIFEST) == _sizes(folder)


def readable(folder: Path, kind: str) -> list[Path]:
    """The batch's files of one kind of row, without any that are damaged."""
    paths = list(folder.glob(f"{kind}*.parquet"))
    if not paths or is_sealed(folder):
        return paths
    return [path for path in paths if _counts(path, path.stat().st_size) is not None]


def short_entries(folder: Path, entries: pl.DataFrame, kinds: list[str]) -> set[str]:
    """The ids of the entries that have lost rows. Each kind is a count in the batch's `entries`."""
    short: set[str] = set()
    for kind in kinds:
        counts = [_counts(path, path.stat().st_size) for path in readable(folder, f"{kind}_")]
        for file_id, expected in entries.filter(pl.col(kind) > 0).select("file_id", kind).rows():
            if sum(each.get(file_id, 0) for each in counts if each) != expected:
                short.add(file_id)
    noted = read_json(folder / MANIFEST) or {}
    if DISPUTED in noted and noted[DISPUTED] != _sizes(folder).get(DISPUTED):
        short.update(entries.filter(pl.col("posts") > 0)["file_id"])
    return short


def all_readable(folder: Path) -> bool:
    return folder.exists() and len(readable(folder, "")) == len(_sizes(folder))


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.glob("*.parquet")}


def _digests(folder: Path) -> dict[str, str]:
    return {path.name: streams.digest(path) for path in folder.glob("*.parquet")}


@lru_cache(maxsize=4096)
def _counts(path: Path, size: int) -> dict[str, int] | None:
    """A staged file's rows for each ingested file; None if it cannot be read."""
    try:
        rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        return dict(rows.group_by(pl.first()).len().collect().rows())
    except pl.exceptions.PolarsError:
        return None
