"""Which of a table's files a write keeps, and what goes into its new ones.

A file whose rows all stay is kept, so that a day's update writes about a day's rows.
"""

import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

import polars as pl

from tweetstock_dagster.lake.contract import Contract

# Delta keeps a partition column out of its files, so it gets a column of its own.
PART = "part"
# Opening a file costs as much as reading this many bytes, so smaller ones are always merged.
SMALL = 64_000
# A part with more small files than this has its smallest merged, up to so many bytes at a time.
MOST_FILES, MOST_MERGED = 6, 16_000_000
# The rows that are hashed or written at a time. DuckDB gives each such row group to one thread.
SLICE = 65_536
# An earlier release's files have another name, and types that pandas cannot read.
_OURS = re.compile(r"part-\d{8}-")


@dataclass(frozen=True)
class Change:
    """Files by their paths in the table's folder. Each new one has the positions of its `rows`."""

    removed: list[str]
    added: dict[str, pl.Series]
    rows: pl.DataFrame


def hash_rows(frame: pl.DataFrame) -> pl.Series:
    """A slice at a time, because hashing copies the rows."""
    return pl.concat(rows.hash_rows() for rows in (frame[:0], *frame.iter_slices(SLICE)))


def plan(
    contract: Contract,
    frame: pl.DataFrame,
    where: pl.Expr,
    sizes: Mapping[str, int],
    scan: Callable[[str], pl.LazyFrame],
) -> Change:
    """Puts `frame` in the place of the rows that match `where` in the files that have `sizes`."""
    kept = {name: size for name, size in sizes.items() if size >= SMALL and _is_ours(name)}
    counts = pl.collect_all(scan(name).filter(where).select(pl.len()) for name in kept)
    matches = {name: n.item() for name, n in zip(kept, counts, strict=True) if n.item()}
    hashes = hash_rows(frame) if matches else pl.Series(dtype=pl.UInt64)
    is_unique = hashes.n_unique() == len(hashes)
    # The new rows that each file has already.
    held: dict[str, pl.Series] = {}
    for name, count in matches.items():
        if is_unique and count <= len(frame):
            is_held = hashes.is_in(hash_rows(scan(name).filter(where).collect()).implode())
            if is_held.sum() == count and not any(
                (is_held & other).any() for other in held.values()
            ):
                held[name] = is_held
                continue
        del kept[name]
    for name in _crowded(kept):
        del kept[name]
        held.pop(name, None)
    if held:
        frame = frame.remove(pl.any_horizontal(*held.values()))
    removed = [name for name in sizes if name not in kept]
    moved = [scan(name).remove(where).collect() for name in removed]
    rows = pl.concat([*moved, frame])
    return Change(removed, dict(_files(contract, rows, contract.unsettled_days)), rows)


def settled(contract: Contract, rows: pl.DataFrame) -> Change:
    """Adds rows that later ones follow."""
    return Change([], dict(_files(contract, rows, unsettled_days=0)), rows)


def part_folder(value: str) -> str:
    """The folder of a period or a model, with a name that is safe in a path."""
    name = re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):02x}", value)
    return f"{PART}={name}"


def renamed(name: str) -> str:
    """Another path for a file, which sorts into the same place."""
    path = PurePosixPath(name)
    return str(path.with_name(_file_name(path.name.split("-")[1])))


def _file_name(first_day: str) -> str:
    return f"part-{first_day}-{uuid.uuid4()}.snappy.parquet"


def _is_ours(name: str) -> bool:
    return bool(_OURS.match(PurePosixPath(name).name))


def _crowded(sizes: Mapping[str, int]) -> Iterator[str]:
    """The files to merge. Each merge at least doubles a file, so a row is seldom written again."""
    parts: dict[PurePosixPath, list[str]] = {}
    for name in sorted(sizes, key=sizes.__getitem__):
        if sizes[name] < MOST_MERGED / 2:
            parts.setdefault(PurePosixPath(name).parent, []).append(name)
    for names in parts.values():
        if len(names) > MOST_FILES:
            total = 0
            for number, name in enumerate(names):
                if number >= 2 and sizes[name] > min(total, MOST_MERGED - total):
                    break
                total += sizes[name]
                yield name


def _files(
    contract: Contract, rows: pl.DataFrame, unsettled_days: int
) -> Iterator[tuple[str, pl.Series]]:
    """A file for each part, and another for the last days, which the next day's data changes."""
    if rows.is_empty():
        return
    day = pl.col(contract.timed_by).cast(pl.Date) if contract.timed_by else pl.lit(None, pl.Date)
    is_unsettled = pl.lit(False)
    # A post is as it will stay.
    if (
        unsettled_days
        and contract.timed_by not in (None, "created_at")
        and rows.estimated_size() >= 2 * SMALL
    ):
        is_unsettled = day >= day.unique().top_k(unsettled_days).min()
    part = pl.lit("")
    if contract.files_by:
        period = {"month": "1mo", "year": "1y"}.get(contract.files_by)
        part = pl.col(contract.files_by)
        if period:
            part = contract.day.first().dt.truncate(period).over(contract.day)
    places = rows.select(row=pl.int_range(pl.len()), day=day, part=part, is_unsettled=is_unsettled)
    order = (contract.dated_by,) if contract.dated_by else contract.key
    if order:
        places = places[rows.select(pl.arg_sort_by(order, maintain_order=True)).to_series()]
    for (value, _), group in places.group_by("part", "is_unsettled"):
        first = group.select(pl.min("day").dt.strftime("%Y%m%d").fill_null("0" * 8)).item()
        folder = ""
        if contract.files_by:
            folder = f"{part_folder(value if isinstance(value, str) else contract.part_of(value))}/"
        yield folder + _file_name(first), group["row"]
