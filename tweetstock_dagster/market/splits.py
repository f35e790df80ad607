"""Jumps in price that may be splits, and the list of splits that settles them."""

from math import log

import polars as pl

from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.market.bases import CERTAIN_SPLIT, SMALLEST_SPLIT

# The smaller splits, each with how far from it a jump may be, as the price also moves that day.
_SMALL_SPLITS = {5 / 4: 0.03, 4 / 3: 0.03, 3 / 2: 0.06, 5 / 3: 0.02}
# An auction's price can lie just outside the day's range.
RANGE_TOLERANCE = 0.01
# Lists differ in which of a split's dates they give.
_MISDATED_BARS = 10
# A day tells whether a listed split is in the prices if the other answer takes a move that is
# this large, and so many times as large.
_RARE_MOVE, _CLEAR_TIMES = 0.08, 2.5
SCHEMA = pl.Schema({"ticker": pl.String, "session": pl.Date, "ratio": pl.Float64, "known": pl.Date})
_CLOSE, _ADJUSTED, _RATIO = pl.col("close"), pl.col("adj_close"), pl.col("ratio")
# A close outside its own day's range is no later price of the same shares.
_OPEN = pl.when(
    _CLOSE.is_between(
        pl.col("low") * (1 - RANGE_TOLERANCE), pl.col("high") * (1 + RANGE_TOLERANCE)
    ).fill_null(True)
).then("open")
# A split takes effect overnight, so the open shows it without the day's own move.
_FALL = _ADJUSTED.shift() / (pl.coalesce(_OPEN, _CLOSE) * _ADJUSTED / _CLOSE)


def settle(bars: pl.DataFrame, splits: pl.DataFrame) -> pl.DataFrame:
    """Adjusts for the listed splits that the prices show, and adds `suspected_split`.

    `bars` are in order, and `may_hide_split` where nothing says that a split was allowed for.
    A listed `ratio` is new shares for each old one, and 1 says that there was no split that day.
    A ticker's real splits are taken to be all that it had until they were `known`.
    """
    bars = bars.with_columns(fall=_FALL.over("ticker"))
    fall, is_open = pl.col("fall"), pl.col("may_hide_split")
    suspected = (is_open & _looks_like_a_split(fall)).fill_null(False)
    if splits.is_empty():
        return bars.with_columns(suspected_split=suspected)
    bars = _with_verdicts(_with_listed(bars, splits).with_columns(suspected=suspected))
    is_shown, is_listed = pl.col("shown").fill_null(False), (_RATIO != 1) & fall.is_not_null()
    is_unclear = is_listed & is_open & pl.col("shown").is_null()
    near = _is_near(is_listed.fill_null(False) & ~is_shown)
    # Between two files, a jump can come from a later split, for which only one was restated.
    is_unlisted = (pl.col("session") <= pl.col("known")) & ~near & ~pl.col("is_seam")
    is_settled = is_shown | (_RATIO == 1).fill_null(False) | is_unlisted.fill_null(False)
    applied = pl.when(is_shown).then(_RATIO).otherwise(1.0)
    later = applied.cum_prod(reverse=True).shift(-1, fill_value=1.0).over("ticker")
    return bars.with_columns(
        adj_close=_ADJUSTED / later,
        volume=(pl.col("volume") * later).round().cast(pl.Int64),
        suspected_split=(suspected & ~is_settled.over("ticker")) | is_unclear.fill_null(False),
    )


def _with_verdicts(bars: pl.DataFrame) -> pl.DataFrame:
    """Adds whether each listed split is `shown` in the prices, which is null if nothing tells.

    A file allows for all its splits or for none, so its clear days settle the others.
    """
    if_raw, if_adjusted = (pl.col("fall") / _RATIO).log().abs(), pl.col("fall").log().abs()
    small, large = pl.min_horizontal(if_raw, if_adjusted), pl.max_horizontal(if_raw, if_adjusted)
    is_asked, in_file = pl.col("may_hide_split") & (_RATIO != 1), ~pl.col("is_seam")
    is_clear = is_asked & (large >= _RARE_MOVE) & (large >= _CLEAR_TIMES * small)
    bars = bars.with_columns(
        clear=pl.when(is_clear).then(if_raw < if_adjusted),
        near_a_jump=_is_near(pl.col("suspected")).over("ticker"),
    )
    # A split that is missing on its date may only be misdated.
    vote = pl.when(in_file, pl.col("clear") | ~pl.col("near_a_jump")).then("clear")
    is_raw = pl.when(vote.min() == vote.max()).then(vote.max()).over("ticker", "file_id")
    fits = pl.when(is_raw).then(if_raw).otherwise(if_adjusted) < log(SMALLEST_SPLIT)
    return bars.with_columns(
        shown=pl.coalesce("clear", pl.when(is_asked, in_file, fits).then(is_raw))
    )


def _is_near(flag: pl.Expr) -> pl.Expr:
    return flag.cast(pl.Int8).rolling_max(2 * _MISDATED_BARS + 1, center=True, min_samples=1) > 0


def _looks_like_a_split(fall: pl.Expr) -> pl.Expr:
    def is_near(jump: pl.Expr) -> pl.Expr:
        return pl.any_horizontal((jump / n - 1).abs() <= off for n, off in _SMALL_SPLITS.items())

    # A close often rises by a quarter or a third, and reverse splits that small are rare.
    is_reverse = is_near(1 / fall) & (_OPEN.is_not_null() | (1 / fall > 1.4))
    return (pl.max_horizontal(fall, 1 / fall) >= CERTAIN_SPLIT) | is_near(fall) | is_reverse


def _with_listed(bars: pl.DataFrame, splits: pl.DataFrame) -> pl.DataFrame:
    """A split counts at the first bar from its date on."""
    days = bars.select(*KEY, bar="session")
    placed = splits.sort(KEY).join_asof(
        days, on="session", by="ticker", strategy="forward", check_sortedness=False
    )
    ratios = placed.group_by("ticker", session="bar").agg(_RATIO.product())
    known = splits.filter(_RATIO != 1).group_by("ticker").agg(pl.max("known"))
    return bars.join(ratios, on=KEY, how="left", maintain_order="left").join(
        known, on="ticker", how="left", maintain_order="left"
    )
