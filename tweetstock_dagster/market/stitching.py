"""Several files' bars as one series for each ticker, on one adjustment basis.

Files are chained through the sessions that they share, and those that share none start new chains.
A daily update adds a file for each ticker and day, so no step works on one file's frame.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.lake.columns import LEVELS

# Files round prices differently, so smaller differences are not a change of basis.
TOLERANCE = 2e-4
_FILE = ("ticker", "file_id")
_ADJUSTED, _SESSION = pl.col("adj_close"), pl.col("session")


class _Scale(NamedTuple):
    """What a bar's values are multiplied by."""

    level: float = 1.0
    adjusted_level: float = 1.0
    shares: float = 1.0


def stitch(bars: pl.DataFrame) -> pl.DataFrame:
    """One bar for each ticker and session, with its `chain`. Each file's bars come in order."""
    bars = bars.with_row_index("row").with_columns(repeats=pl.len().over("ticker", "session"))
    is_alone = pl.max("repeats").over(_FILE) == 1
    alone = bars.filter(is_alone).with_columns(chain=pl.min("row").over(_FILE))
    shared = bars.remove(is_alone)
    chainer = _Chainer(shared["session"].to_physical().to_list(), shared)
    kept = pl.DataFrame(
        [bar for files in _best_first(shared) for bar in chainer.chains(files)],
        {"at": pl.Int64, "chain": pl.Int64, **dict.fromkeys(_Scale._fields, pl.Float64)},
        orient="row",
    )
    rebased = shared[kept["at"]].with_columns(
        pl.col(LEVELS) * kept["level"],
        _ADJUSTED * kept["adjusted_level"],
        (pl.col("volume") * kept["shares"]).round().cast(pl.Int64),
        chain=shared["row"].gather(kept["chain"]),
    )
    return pl.concat([alone, rebased]).drop("row", "repeats")


def _best_first(bars: pl.DataFrame) -> Iterator[list[range]]:
    """Each ticker's files, as ranges of rows: adjusted files, then the ones downloaded later.

    Between two that end on one day, the later is the version that was not saved over, has the
    finished bar's larger volume, or has adjusted its earlier prices down.
    """
    bars = bars.with_columns(
        row=pl.row_index(), first=_SESSION.min().over(_FILE), last=_SESSION.max().over(_FILE)
    )
    shared = _ADJUSTED.filter(pl.col("shared_from") <= _SESSION)
    files = (
        bars.with_columns(shared_from=pl.col("first").max().over("ticker", "last"))
        .group_by(_FILE)
        .agg(
            pl.col("adjusted", "current").any(),
            pl.col("last", "volume").last(),
            growth=(shared.last() / shared.first()).round(4),
            detail=pl.sum_horizontal(pl.col(LEVELS).count()),
            start=pl.min("row"),
            stop=pl.max("row") + 1,
        )
    )
    order = ("adjusted", "last", "current", "volume", "growth", "detail", "file_id")
    ranked = files.sort(order, descending=True, nulls_last=True)
    for _, starts, stops in ranked.group_by("ticker").agg("start", "stop").iter_rows():
        yield list(map(range, starts, stops))


@dataclass(frozen=True)
class _Chainer:
    days: list[int]
    bars: pl.DataFrame

    def chains(self, files: list[range]) -> Iterator[tuple[float, ...]]:
        """The row, chain and scale of each bar that is kept. A chain is named by its first row."""
        while files:
            first = files.pop(0)
            chain = {self.days[row]: (row, _Scale()) for row in first}
            while file := next((file for file in files if self._touches(file, chain)), None):
                files.remove(file)
                chain |= self._lacking(file, chain)
            yield from ((row, first.start, *scale) for row, scale in chain.values())

    def _touches(self, file: range, chain: dict[int, tuple[int, _Scale]]) -> bool:
        return not chain.keys().isdisjoint(self.days[file.start : file.stop])

    def _lacking(
        self, file: range, chain: dict[int, tuple[int, _Scale]]
    ) -> dict[int, tuple[int, _Scale]]:
        """The bars that the chain lacks, scaled to agree with it at the nearest shared session."""
        days, found = self.days, {}
        if not (new := [row for row in file if days[row] not in chain]):
            return {}
        shared, scale_at = [row for row in file if days[row] in chain], cache(self._scale)
        for row in new:
            place = bisect_left(shared, row)
            before, after = shared[max(place - 1, 0)], shared[min(place, len(shared) - 1)]
            nearest = before if days[row] - days[before] < days[after] - days[row] else after
            found[days[row]] = row, scale_at(nearest, *chain[days[nearest]])
        return found

    def _scale(self, own: int, held: int, held_scale: _Scale) -> _Scale:
        """What brings a row onto the basis of the chain's row for the same session."""

        def ratio(name: str, factor: float) -> float:
            mine, theirs = self.bars[own, name], self.bars[held, name]
            value = theirs * factor / mine if mine and theirs else 1.0
            return 1.0 if abs(value - 1) < TOLERANCE else value

        # A change of basis moves all of a bar's prices. Else its close was provisional or wrong.
        both = (n for n in ("open", "high", "low") if self.bars[own, n] and self.bars[held, n])
        revised = ratio("close", 1) if any(ratio(name, 1) == 1 for name in both) else 1
        level = ratio("close", held_scale.level / revised)
        adjusted = ratio("adj_close", held_scale.adjusted_level / revised)
        volume = ratio("volume", held_scale.shares)
        # A split restates volumes too, and a dividend does not.
        is_split = abs(volume * level - 1) < abs(volume - 1)
        return _Scale(level, adjusted, 1 / level if is_split else 1.0)
