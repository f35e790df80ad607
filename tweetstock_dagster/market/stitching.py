"""Several files' bars as one series for each ticker, on one adjustment basis.

Files are chained through the sessions that they share, and those that share none start new chains.
A daily update adds a file for each ticker and day, so no step works on one file's frame.
"""

from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.lake.columns import KEY, LEVELS
from tweetstock_dagster.market import bases
from tweetstock_dagster.market.pairs import Bar, Pair, Scale, disputed_fields

_FILE = ("ticker", "file_id")
_CLOSE, _ADJUSTED, _SESSION = pl.col("close"), pl.col("adj_close"), pl.col("session")
_SCATTERED_DAYS = 3  # From one bar to the next, on average.
_PLACED = {"row": pl.Int64, **dict.fromkeys(Scale._fields, pl.Float64)}


class _Held(NamedTuple):
    """A chain's bar. `ingested_at` is that of the last file to give the same values."""

    bar: Bar
    scale: Scale
    ingested_at: int


def stitch(bars: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One bar for each ticker and session, with its `chain`; and the bars that lost to those.

    Each file's bars come in order. Both frames give each bar's `row` in `bars`, and the second
    lists the `fields` in dispute.
    """
    bars = bars.with_columns(row=pl.row_index().cast(pl.Int64), repeats=pl.len().over(KEY))
    is_alone = pl.max("repeats").over(_FILE) == 1
    alone = bars.filter(is_alone).with_columns(chain=pl.min("row").over(_FILE))
    shared, chainer = bars.remove(is_alone), _Chainer()
    ranks = shared.select(_FILE).join(_ranks(shared), on=_FILE, maintain_order="left")["rank"]
    is_best, is_settled = ranks == 0, _is_settled(shared.with_columns(ranks))
    settled = shared.with_columns(chain=pl.min("row").over(_FILE)).filter(is_best & is_settled)
    described = _described(shared).with_columns(shared["ticker"], ranks).remove(is_settled)
    for _, own in described.sort("rank", "row").group_by("ticker"):
        files = groupby(own.select("rank", *Bar._fields).iter_rows(), itemgetter(0))
        chainer.add([[Bar._make(row[1:]) for row in rows] for _, rows in files])
    kept = _rebased(bars, chainer.kept, chain=pl.Int64)
    lost = _rebased(bars, chainer.lost, fields=pl.List(pl.String))
    return pl.concat([alone, settled, kept]), lost


def _is_settled(bars: pl.DataFrame) -> pl.Series:
    """Whether a bar lies deep in a stretch where the best file has every session, and all agree.

    Such bars stay as they are, and the ends of the stretch are all the evidence that it holds.
    """
    values = pl.struct(*LEVELS, "adj_close", "volume").hash()
    sessions = (
        bars.lazy()
        .select(*KEY, "rank", values=values, file=pl.col("rank").hash())
        .group_by(KEY)
        .agg(
            agree=(pl.min("values") == pl.max("values")) & (pl.min("rank") == 0),
            files=pl.col("file").bitwise_xor(),
        )
        .sort(KEY)
        .with_columns(stretch=pl.struct("ticker", "agree", "files").rle_id())
    )
    stretch, margin = pl.col("stretch"), bases.FEW_BARS + 1
    is_deep = stretch.shift(margin).eq_missing(stretch) & stretch.shift(-margin).eq_missing(stretch)
    sessions = sessions.select(*KEY, is_settled=pl.col("agree") & is_deep)
    found = bars.lazy().select(KEY).join(sessions, on=KEY, maintain_order="left")
    return found.collect()["is_settled"]


def _rebased(bars: pl.DataFrame, placed: list[tuple], **more: object) -> pl.DataFrame:
    found = pl.DataFrame(placed, _PLACED | more, orient="row")  # type: ignore[arg-type]
    return bars[found["row"]].with_columns(
        pl.col(LEVELS) * found["level"],
        _ADJUSTED * found["adjusted_level"],
        (pl.col("volume") * found["shares"]).round().cast(pl.Int64),
        *found.select(list(more)),
    )


def _described(bars: pl.DataFrame) -> pl.DataFrame:
    """The fields of `Bar`."""
    file = pl.struct(_FILE).rle_id()

    def beside(value: pl.Expr, step: int) -> pl.Expr:
        return pl.when(file == file.shift(step)).then(value.shift(step))

    def move(value: pl.Expr) -> pl.Expr:
        return (value / pl.coalesce(beside(value, 1), beside(value, -1))).log().abs()

    # Splits and dividends move the factor in steps, so one that stands alone has a wrong price.
    factor = _ADJUSTED / _CLOSE
    around = beside(factor, 1), beside(factor, -1)
    between = factor.clip(pl.min_horizontal(around), pl.max_horizontal(around))
    is_inner, off = around[0].is_not_null() & around[1].is_not_null(), (factor / between - 1).abs()
    is_odd = off > pl.when(is_inner).then(0.01).otherwise(bases.SMALLEST_SPLIT - 1)
    span = (_SESSION.max() - _SESSION.min()).dt.total_days()
    return bars.with_columns(
        pl.col("ingested_at").to_physical(),
        pl.col("close_adjusted", "raw_range").fill_null(False),
        day=_SESSION.to_physical(),
        rounding=pl.when(_CLOSE >= 1, _CLOSE.round(2) == _CLOSE).then(5e-3).otherwise(5e-5),
        # At a file's end, a split also sets a factor apart. Then it is the close that jumps.
        factor=pl.when(is_odd, is_inner | (move(_ADJUSTED) > move(_CLOSE)))
        .then(between)
        .otherwise(factor),
        neighbours_factor=pl.when(is_odd).then(between).otherwise(factor),
        before=beside(_CLOSE, 1),
        after=beside(_CLOSE, -1),
        days_before=(_SESSION - _SESSION.min().over(_FILE)).dt.total_days(),
        days_after=(_SESSION.max().over(_FILE) - _SESSION).dt.total_days(),
        is_patch=((pl.len() <= bases.FEW_BARS) | (span > _SCATTERED_DAYS * pl.len())).over(_FILE),
    ).select(Bar._fields)


def _ranks(bars: pl.DataFrame) -> pl.DataFrame:
    """Each file's `rank` for its ticker, from 0: adjusted files, then the ones downloaded later.

    Between two that end on one day, the later is the version that was not saved over, has the
    finished bar's larger volume, or has adjusted its earlier prices down.
    """
    bars = bars.with_columns(first=_SESSION.min().over(_FILE), last=_SESSION.max().over(_FILE))
    shared = _ADJUSTED.filter(pl.col("shared_from") <= _SESSION)
    files = (
        bars.with_columns(shared_from=pl.col("first").max().over("ticker", "last"))
        .group_by(_FILE)
        .agg(
            pl.col("adjusted", "current").any(),
            pl.col("last", "volume").last(),
            growth=(shared.last() / shared.first()).round(4),
            detail=pl.sum_horizontal(pl.col(LEVELS).count()),
        )
    )
    order = ("adjusted", "last", "current", "volume", "growth", "detail", "file_id")
    ranked = files.sort(order, descending=True, nulls_last=True)
    return ranked.select(*_FILE, rank=pl.int_range(pl.len()).over("ticker"))


@dataclass
class _Chainer:
    """Collects each bar's row and scale: the kept with their chain, the lost with their fields."""

    kept: list[tuple] = field(default_factory=list)
    lost: list[tuple] = field(default_factory=list)

    def add(self, files: list[list[Bar]]) -> None:
        """One ticker's files, best first. A chain is named by its first row."""
        while files:
            first = files.pop(0)
            chain = {bar.day: _Held(bar, Scale(), bar.ingested_at) for bar in first}
            while (place := _first_touching(files, chain)) is not None:
                self._join(files.pop(place), chain)
            self.kept += [(held.bar.row, *held.scale, first[0].row) for held in chain.values()]

    def _join(self, file: list[Bar], chain: dict[int, _Held]) -> None:
        """Settles the shared sessions, and adds the others on the scale of the nearest of those."""
        pairs = [Pair.of(bar, *chain[bar.day][:2]) for bar in file if bar.day in chain]
        days = [pair.own.day for pair in pairs]
        found, doubtful = bases.scales(pairs)
        scales = dict(zip(days, found, strict=True))
        for place, (day, pair) in enumerate(zip(days, pairs, strict=True)):
            fields = disputed_fields(pair, scales[day])
            if place in doubtful and not fields:
                # An older file that adds no session changes nothing, whatever its basis.
                matters = len(file) > len(pairs) or pair.own.ingested_at > pair.held.ingested_at
                fields = ["close"] if matters else []
            chain[day] = self._winner(pair.own, scales[day], chain[day], fields)
        for bar in file:
            if bar.day not in scales:
                chain[bar.day] = _Held(bar, scales[bases.nearest(days, bar.day)], bar.ingested_at)

    def _winner(self, bar: Bar, scale: Scale, held: _Held, fields: list[str]) -> _Held:
        """Where they disagree, the later ingest; of one ingest, the better file."""
        own = _Held(bar, scale, bar.ingested_at)
        is_later = own.ingested_at > held.ingested_at
        if not fields:
            return _Held(held.bar, held.scale, own.ingested_at) if is_later else held
        winner, loser = (own, held) if is_later else (held, own)
        self.lost.append((loser.bar.row, *loser.scale, fields))
        return winner


def _first_touching(files: list[list[Bar]], chain: dict[int, _Held]) -> int | None:
    return next((n for n, file in enumerate(files) if any(b.day in chain for b in file)), None)
