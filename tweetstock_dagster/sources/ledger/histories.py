"""A file's run of daily bars for one ticker, in brief, and which runs later files have outdated.

People download a whole history again each day. The briefs show which bars a merge still needs,
without reading any.
"""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.lake.columns import LEVELS
from tweetstock_dagster.market.prices import impossible

KEY = ("file_id", "ticker")
SCHEMA = pl.Schema(
    {
        "file_id": pl.String,
        "ticker": pl.String,
        "columns": pl.String,  # Which values it has, and whether they are adjusted.
        "first": pl.Date,
        "last": pl.Date,
        "days": pl.Binary,  # A bit for each day from `first` on, set if it has a sound bar.
        # The batch and the file that store most of its bars, if it does not: see `loans`.
        "lender": pl.String,
        "lender_file": pl.String,
    }
)
# A shorter run, such as a correction, costs little and always takes part.
FEWEST_BARS = 20
# What is kept of a run shares these days with the later ones, to show its basis.
_OVERLAP_DAYS = 21


class _Version(NamedTuple):
    """Days count from 1970, and bit n of `days` stands for the day `first + n`."""

    file_id: str
    ingested_at: int
    first: int
    last: int
    days: int

    def days_from(self, first: int) -> int:
        shift = self.first - first
        return self.days << shift if shift >= 0 else self.days >> -shift


def describe(bars: pl.LazyFrame) -> pl.DataFrame:
    """The histories among staged bars, with no lender."""
    has = [pl.col(name).count() > 0 for name in (*LEVELS, "adj_close", "volume")]
    flags = [pl.col(name).fill_null(False).any() for name in ("close_adjusted", "raw_range")]
    offsets = (pl.col("session") - pl.min("session")).dt.total_days()
    found = (
        bars.group_by(KEY)
        .agg(
            columns=pl.concat_str(flag.cast(pl.Int8) for flag in (*has, *flags)),
            first=pl.min("session"),
            last=pl.max("session"),
            days=offsets.filter(impossible().is_null()),
        )
        .filter(pl.col("days").list.len() >= FEWEST_BARS)
        .collect()
    )
    days = pl.Series([_bits(each.to_list()) for each in found["days"]], dtype=pl.Binary)
    return found.with_columns(days=days, lender=None, lender_file=None).cast(SCHEMA)


def _bits(places: list[int]) -> bytes:
    bits = bytearray(max(places) // 8 + 1)
    for place in places:
        bits[place >> 3] |= 1 << (place & 7)
    return bytes(bits)


def outdated(histories: pl.DataFrame) -> pl.DataFrame:
    """The histories of which a merge needs only the days from `first` to `last`, or none if null.

    Each comes with its `ingested_at`. A bar is outdated once the next two versions, with the same
    columns, both have its session: one wins, and the other is kept to show what was corrected.
    """
    ordered = histories.sort("ingested_at", "last", "file_id").with_columns(
        pl.col("ingested_at", "first", "last").to_physical()
    )
    fields = pl.struct(_Version._fields)
    rows = []
    for ticker, _, found in ordered.group_by("ticker", "columns").agg(fields).iter_rows():
        versions = [_Version(**v | {"days": int.from_bytes(v["days"], "little")}) for v in found]
        rows += [(file_id, ticker, *span) for file_id, span in _spans(versions)]
    schema = {name: SCHEMA[name] for name in (*KEY, "first", "last")}
    return pl.DataFrame(rows, schema, orient="row")


def _spans(versions: list[_Version]) -> Iterator[tuple[str, tuple[date | None, date | None]]]:
    for own, one, other in zip(versions, versions[1:], versions[2:], strict=False):
        if not (_is_newer(one, own) and _is_newer(other, own)):
            continue
        needed = own.days & ~(one.days_from(own.first) & other.days_from(own.first))
        if not needed:
            yield own.file_id, (None, None)
            continue
        lowest, highest = (needed & -needed).bit_length() - 1, needed.bit_length() - 1
        first = max(own.first, own.first + lowest - _OVERLAP_DAYS)
        last = min(own.last, own.first + highest + _OVERLAP_DAYS)
        yield own.file_id, (_date(first), _date(last))


def _is_newer(one: _Version, other: _Version) -> bool:
    """Whether it both sets the basis and wins a dispute, as far as the briefs show."""
    return one.last > other.last or (one.last == other.last and one.ingested_at > other.ingested_at)


def _date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(day)
