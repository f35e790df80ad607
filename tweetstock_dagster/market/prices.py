"""Staged bars as the rows of `prices`: which are sound, and where the series breaks."""

from math import log

import polars as pl

from tweetstock_dagster.lake.columns import KEY, LEVELS
from tweetstock_dagster.market import splits
from tweetstock_dagster.market.bases import SMALLEST_SPLIT
from tweetstock_dagster.market.pairs import TOLERANCE
from tweetstock_dagster.market.stitching import stitch

_CLOSE, _ADJUSTED = pl.col("close"), pl.col("adj_close")
_VALUES = (*LEVELS, "adj_close", "volume")
_DISPUTE = pl.element().struct.field
_IS_FAR_CLOSE = (_DISPUTE("field") == "close") & (
    (_DISPUTE("value") / _DISPUTE("other_value")).log().abs() >= log(SMALLEST_SPLIT)
)


def impossible(prices: tuple[str, ...] = (*LEVELS, "adj_close")) -> pl.Expr:
    """Why a bar cannot be real; null when it can."""
    finite = pl.all_horizontal(pl.col(prices).is_finite().fill_null(True))
    return (
        pl.when(_CLOSE.is_null() | ~finite)
        .then(pl.lit("a price is missing or not a number"))
        .when(pl.min_horizontal(prices) <= 0)
        .then(pl.lit("a price is zero or negative"))
        .when(pl.col("high") < pl.col("low"))
        .then(pl.lit("the high is below the low"))
        .when(pl.col("volume") < 0)
        .then(pl.lit("the volume is negative"))
    )


def merge(staged: pl.DataFrame, listed_splits: pl.DataFrame | None = None) -> pl.DataFrame:
    """The rows of `prices`, each with the values that it `overruled`: see `disagreements`.

    An impossible bar takes no part. Where no file has a sound bar for its session, it is passed on
    for the quality checks to quarantine and count.
    """
    bars = staged.sort("ticker", "file_id", "session", "line").with_columns(
        adjusted=_ADJUSTED.is_not_null(), adj_close=_ADJUSTED.fill_null(_CLOSE)
    )
    sound = bars.filter(impossible().is_null())
    sound = sound.unique(["ticker", "file_id", "session"], keep="last", maintain_order=True)
    kept, lost = stitch(sound)
    merged = _completed(kept, lost).join(_overruled(sound, kept, lost), on=KEY, how="left")
    if listed_splits is None:
        listed_splits = pl.DataFrame(schema=splits.SCHEMA)
    merged = _with_breaks(merged.sort(KEY), listed_splits)
    unsound = bars.join(merged, on=KEY, how="anti", maintain_order="left")
    unsound = unsound.unique(KEY, keep="first")
    return (
        pl.concat([merged, unsound], how="diagonal")
        .select(*KEY, *_VALUES, "break_reason", "overruled")
        .sort(KEY)
    )


def disagreements(merged: pl.DataFrame) -> pl.DataFrame:
    """The rows of `price_disagreements`, from those of `merge`."""
    return merged.select(*KEY, "overruled").drop_nulls().explode("overruled").unnest("overruled")


def _completed(kept: pl.DataFrame, lost: pl.DataFrame) -> pl.DataFrame:
    """A correction of the close alone keeps the rest of the bar, if its range holds that close."""
    if lost.is_empty():
        return kept
    others = (
        lost.sort("ingested_at", "row")
        .group_by(KEY)
        .agg(
            pl.col("open", "high", "low", "volume").drop_nulls().last(),
            pl.col("adjusted", "close_adjusted").any(),
        )
    )
    fits = _CLOSE.is_between("low_right", "high_right").fill_null(True)
    return (
        kept.join(others, on=KEY, how="left")
        .with_columns(
            *(pl.coalesce(n, pl.when(fits).then(f"{n}_right")) for n in ("open", "high", "low")),
            pl.coalesce("volume", "volume_right"),
            *(pl.max_horizontal(n, f"{n}_right") for n in ("adjusted", "close_adjusted")),
        )
        .select(kept.columns)
    )


def _overruled(sound: pl.DataFrame, kept: pl.DataFrame, lost: pl.DataFrame) -> pl.DataFrame:
    """For each bar in dispute, both sides' values as their files have them."""

    def stated(rows: pl.Series) -> pl.DataFrame:
        return sound[rows].select(*KEY, "file", pl.col(_VALUES).cast(pl.Float64))

    def value(suffix: str) -> pl.Expr:
        return pl.coalesce(pl.when(field=name).then(name + suffix) for name in _VALUES)

    winners = stated(kept.join(lost, on=KEY, how="semi")["row"])
    losers = stated(lost["row"]).with_columns(field=lost["fields"]).explode("field")
    sides = {"value": value(""), "other_value": value("_right"), "other_file": pl.col("file_right")}
    return (
        winners.join(losers, on=KEY)
        .select(*KEY, "field", "file", **sides)
        .filter(pl.col("value").ne_missing(pl.col("other_value")))
        .unique()
        .sort(pl.all())
        .group_by(KEY)
        .agg(overruled=pl.struct("field", "file", *sides))
    )


def _with_breaks(bars: pl.DataFrame, listed_splits: pl.DataFrame) -> pl.DataFrame:
    """Judged from each bar and the one before, so that later bars never change it."""

    def either(flag: pl.Expr) -> pl.Expr:
        return flag | flag.shift()

    seam = pl.col("chain") != pl.col("chain").shift()
    factor = _ADJUSTED / _CLOSE
    # A close that is itself adjusted hides its factor, so nothing shows that two chains agree.
    other_basis = ((factor / factor.shift() - 1).abs() > TOLERANCE) | either(
        pl.col("close_adjusted")
    )
    # A close that overruled a far other one may be the first on the basis after a split.
    is_disputed = pl.col("overruled").list.eval(_IS_FAR_CLOSE).list.any().fill_null(False)
    bars = bars.with_columns(
        is_seam=seam.over("ticker"),
        new_basis=(seam & other_basis).over("ticker"),
        may_hide_split=(seam | is_disputed | either(~pl.col("adjusted"))).over("ticker"),
    )
    return splits.settle(bars, listed_splits).with_columns(
        break_reason=pl.coalesce(
            pl.when(reason).then(pl.lit(reason)) for reason in ("new_basis", "suspected_split")
        )
    )
