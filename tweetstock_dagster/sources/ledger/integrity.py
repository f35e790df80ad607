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
    write_text(folder / MANIFEST, json.dumps(sizes(folder)))


def sign(folder: Path) -> None:
    """Notes each file's hash, for `verify`."""
    write_text(folder / DIGESTS, json.dumps(_digests(folder)))


def altered(folder: Path) -> list[Path]:
    signed = read_json(folder / DIGESTS) or {}
    return [folder / name for name, now in _digests(folder).items() if signed.get(name, now) != now]


def is_sealed(folder: Path) -> bool:
    return read_json(folder / MANIFEST) == sizes(folder)


def readable(folder: Path, kind: str) -> list[Path]:
    """The batch's files of one kind of row, without any that are damaged."""
    paths = list(folder.glob(f"{kind}*.parquet"))
    if not paths or is_sealed(folder):
        return paths
    return [path for path in paths if _is_readable(path, path.stat().st_size)]


def has_lost_disputes(folder: Path) -> bool:
    noted = read_json(folder / MANIFEST) or {}
    return DISPUTED in noted and noted[DISPUTED] != sizes(folder).get(DISPUTED)


def all_readable(folder: Path) -> bool:
    return folder.exists() and len(readable(folder, "")) == len(sizes(folder))


def sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.glob("*.parquet")}


def _digests(folder: Path) -> dict[str, str]:
    return {path.name: streams.digest(path) for path in folder.glob("*.parquet")}


@lru_cache(maxsize=4096)
def _is_readable(path: Path, size: int) -> bool:
    try:
        rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        rows.select(pl.first().n_unique()).collect()
    except pl.exceptions.PolarsError:
        return False
    return True
