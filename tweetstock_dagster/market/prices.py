"""Several files' bars as one series for each ticker, on one adjustment basis."""

import polars as pl

from tweetstock_dagster.lake.tables.sources import PRICES

LEVELS = ("open", "high", "low", "close")
# Files round prices differently, so smaller differences are not a change of basis.
TOLERANCE = 2e-4
_CLOSE, _ADJUSTED, _SESSION = pl.col("close"), pl.col("adj_close"), pl.col("session")


def impossible() -> pl.Expr:
    """Why a bar cannot be real; null when it can."""
    finite = pl.all_horizontal(pl.col(*LEVELS, "adj_close").is_finite().fill_null(True))
    return (
        pl.when(_CLOSE.is_null() | ~finite)
        .then(pl.lit("a price is missing or not a number"))
        .when(pl.min_horizontal(*LEVELS, "adj_close") <= 0)
        .then(pl.lit("a price is zero or negative"))
        .when(pl.col("high") < pl.col("low"))
        .then(pl.lit("the high is below the low"))
        .when(pl.col("volume") < 0)
        .then(pl.lit("the volume is negative"))
    )


def merge(staged: pl.DataFrame) -> pl.DataFrame:
    """The rows of `prices`, whatever the order in which the files came.

    An impossible bar takes no part. Where no file has a sound bar for its session, it is passed on
    for the quality checks to quarantine and count.
    """
    bars = staged.sort("ticker", "file_id", "session", "line").with_columns(
        adjusted=_ADJUSTED.is_not_null(), adj_close=_ADJUSTED.fill_null(_CLOSE), chain=0
    )
    sound = bars.filter(impossible().is_null())
    sound = sound.unique(["ticker", "file_id", "session"], keep="last", maintain_order=True)
    series = [_stitch(group) for group in sound.partition_by("ticker")]
    merged = pl.concat(series or [sound]).sort(PRICES.key)
    merged = merged.with_columns(break_reason=_break_reason().over("ticker"))
    unsound = bars.join(merged, on=PRICES.key, how="anti", maintain_order="left")
    unsound = unsound.unique(PRICES.key, keep="first")
    return PRICES.conform(pl.concat([merged, unsound], how="diagonal")).sort(PRICES.key)


def _stitch(bars: pl.DataFrame) -> pl.DataFrame:
    """Chains files through the sessions that they share. Files that share none start new chains."""
    files = bars.partition_by("file_id", as_dict=True)
    if len(files) == 1:
        return bars
    pending = {name: set(files[name,]["session"].to_physical()) for name in _best_first(bars)}
    chains: list[pl.DataFrame] = []
    covered: set[int] = set()
    while pending:
        name = next((name for name, days in pending.items() if days & covered), None)
        if name is None:
            name = next(iter(pending))
            chains.append(files[name,].with_columns(chain=len(chains)))
            covered = set()
        elif not pending[name] <= covered:
            chains[-1] = pl.concat([chains[-1], _rebase(files[name,], chains[-1])])
        covered |= pending.pop(name)
    return pl.concat(chains)


def _best_first(bars: pl.DataFrame) -> list[str]:
    """Adjusted files, then the ones downloaded later.

    Between two that end on one day, the later has the finished bar's larger volume, or has
    adjusted its earlier prices down.
    """
    bars = bars.with_columns(
        first=_SESSION.min().over("file_id"), last=_SESSION.max().over("file_id")
    )
    shared = _ADJUSTED.filter(pl.col("shared_from") <= _SESSION)
    files = (
        bars.with_columns(shared_from=pl.col("first").max().over("last"))
        .group_by("file_id")
        .agg(
            pl.col("adjusted").any(),
            pl.col("last", "volume").last(),
            growth=(shared.last() / shared.first()).round(4),
            detail=pl.sum_horizontal(pl.col(LEVELS).count()),
        )
    )
    order = ("adjusted", "last", "volume", "growth", "detail", "file_id")
    return files.sort(order, descending=True, nulls_last=True)["file_id"].to_list()


def _rebase(file: pl.DataFrame, chain: pl.DataFrame) -> pl.DataFrame:
    """The bars that the chain lacks, scaled to agree with it at the nearest shared session."""

    def scale(name: str) -> pl.Expr:
        ratio = pl.col(f"{name}_right") / pl.col(name)
        return pl.when((ratio - 1).abs() < TOLERANCE).then(1.0).otherwise(ratio)

    # A split restates volumes too, and a dividend does not.
    split = ((scale("volume") * scale("close") - 1).abs() < (scale("volume") - 1).abs()).fill_null(
        False
    )
    scales = file.join(chain, on="session", maintain_order="left").select(
        "session",
        level=scale("close"),
        adjusted_level=scale("adj_close"),
        shares=pl.when(split).then(1 / scale("close")).otherwise(1.0),
    )
    return (
        file.join(chain, on="session", how="anti", maintain_order="left")
        .join_asof(scales, on="session", strategy="nearest")
        .with_columns(
            pl.col(LEVELS) * pl.col("level"),
            _ADJUSTED * pl.col("adjusted_level"),
            (pl.col("volume") * pl.col("shares")).round().cast(pl.Int64),
            chain=chain["chain"][0],
        )
        .select(chain.columns)
    )


def _break_reason() -> pl.Expr:
    """Judged from each bar and the one before, so that later bars never change it."""

    def either(flag: pl.Expr) -> pl.Expr:
        return flag | flag.shift()

    seam = pl.col("chain") != pl.col("chain").shift()
    factor = _ADJUSTED / _CLOSE
    # A close that is itself adjusted hides its factor, so nothing shows that two chains agree.
    other_basis = ((factor / factor.shift() - 1).abs() > TOLERANCE) | either(
        pl.col("close_adjusted")
    )
    change = _ADJUSTED / _ADJUSTED.shift()
    jump = pl.max_horizontal(change, 1 / change)
    like_a_split = (jump >= 1.8) | (1 / change).is_between(1.44, 1.56)  # 2:1 or more, or 3:2.
    return (
        pl.when(seam & other_basis)
        .then(pl.lit("new_basis"))
        .when(like_a_split & (seam | either(~pl.col("adjusted"))))
        .then(pl.lit("suspected_split"))
    )
