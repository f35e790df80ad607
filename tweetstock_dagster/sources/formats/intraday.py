"""A file's bars as intraday ones: how long they are, and when each began and ended."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market import calendar, stamping
from tweetstock_dagster.market.intraday import HOUR, MINUTE, unsound
from tweetstock_dagster.market.prices import impossible
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources.formats.times import as_written
from tweetstock_dagster.sources.ledger.staging import Rows
from tweetstock_dagster.sources.options import Options

_LOCAL, _OFFSET, _AT = pl.col("local"), pl.col("offset"), pl.col("at")
_ARE_ZONED = _OFFSET.is_not_null().mean() >= 0.5
_CONTENT = pl.format("{} {}", "ticker", "stamp")
_AS_STATED = "as stated"
# One zone is likelier than another if it puts this much more of the bars in regular hours.
_CLEAR_SHARE = 0.1


def with_clock(bars: pl.DataFrame, date_order: str | None) -> pl.DataFrame:
    """Adds each stamp's `local` time and its `offset`. A stamp like 10:29:59 means 10:30."""
    stamps = bars["stamp"].unique()
    written = as_written(stamps, date_order).with_columns(
        stamps, pl.when(_LOCAL.dt.second() == 59).then(_LOCAL.dt.round("1m")).otherwise(_LOCAL)
    )
    return bars.join(written, on="stamp", maintain_order="left")


def are_corrections(bars: pl.DataFrame, market: MarketSettings) -> bool:
    """Whether bars that are alone in their days are timed as intraday ones, and not as a day's."""
    if bars["local"].has_nulls():
        return False
    placed = _placed(bars, _zones(bars, market, None)[0], market)
    is_inside = (pl.col("opens_at") < _AT) & (pl.col("closes_at") > _AT)
    timed_so = stamping.IN_REGULAR_HOURS.all() & (is_inside.any() | (pl.len() < 3))
    return bool(placed.select(timed_so).item())


def read_intraday(
    bars: pl.DataFrame, market: MarketSettings, options: Options, notes: Counter[str]
) -> Rows:
    """`bars` are a whole file's, from `with_clock`."""
    # A stray time with no zone is a bad row, as it is among posts.
    is_untimed = _LOCAL.is_null() | (_OFFSET.is_null() & _ARE_ZONED)
    untimed = bars.filter(is_untimed, impossible().is_null()).with_columns(
        reason=pl.lit("the time of day or its zone is missing or unreadable"), content=_CONTENT
    )
    bars = bars.remove(is_untimed)
    if bars.is_empty():
        return {"rejected": untimed}
    bars = _with_intervals(_one_for_each_time(bars), options)
    zones = _zones(bars, market, options.timezone)
    placed = {zone: _placed(bars, zone, market) for zone in zones}
    zone, stamped = _settle(placed, market, options, notes)
    bars = placed[zone]
    if stamped == "start" and (ticks := len(bars.filter(stamping.IS_CLOSING_TICK))):
        notes["Closing ticks with no volume, which are not bars and are left out"] += ticks
        bars = bars.remove(stamping.IS_CLOSING_TICK)
    # Those that cannot be real have been rejected, and only served to show the others' spans.
    bars = stamping.with_spans(bars, stamped).filter(impossible().is_null())
    bars = bars.with_columns(reason=pl.coalesce(_unfinished(), unsound()))
    sound = bars.filter(pl.col("reason").is_null())
    notes.update(_how_read(sound, zone, stamped))
    rejected = bars.drop_nulls("reason").with_columns(content=_CONTENT)
    return {"intraday": sound, "rejected": pl.concat([untimed, rejected.select(untimed.columns)])}


def _one_for_each_time(bars: pl.DataFrame) -> pl.DataFrame:
    """A time that is repeated now and then is a correction, and the later row counts."""
    key = ["ticker", "local", "offset"]
    others = bars.n_unique([*key, "close"]) - bars.n_unique(key)
    if others >= max(3, bars.n_unique(["ticker", "session"]) // 2):
        raise UserError(
            "It has several bars for one ticker and time. Give each interval a file of its own, "
            "or if it holds several tickers, name their column with --map ticker=COLUMN."
        )
    return bars.unique(key, keep="last").sort("ticker", "local")


def _with_intervals(bars: pl.DataFrame, options: Options) -> pl.DataFrame:
    """The step that most of a day's bars take, else the ticker's commonest, else the file's."""
    if options.interval:
        return bars.with_columns(interval=timedelta(minutes=options.interval))
    day, step = ("ticker", "session"), pl.col("step")
    steps = bars.select(*day, step=_LOCAL.diff().over(day)).filter(step > timedelta(0))
    commonest = step.mode().max()
    is_steady = (step == commonest).sum() > pl.max_horizontal(2, pl.len() / 2)
    daily = steps.group_by(day).agg(own=commonest, is_steady=is_steady)
    usual = steps.group_by("ticker").agg(usual=commonest)
    if len(odd := usual.remove(pl.col("usual").is_between(MINUTE, HOUR))):
        raise UserError(
            f"It has several bars for one ticker and day, {odd['usual'][0]} apart. Export daily "
            "bars, or bars of one minute to one hour."
        )
    own = pl.when("is_steady", pl.col("own").is_between(MINUTE, HOUR)).then("own")
    bars = bars.join(daily, on=day, how="left").join(usual, on="ticker", how="left")
    others = pl.when(pl.len().over("ticker") < 3).then(pl.col("usual").max())
    bars = bars.with_columns(interval=pl.coalesce(own, "usual", others))
    if bars["interval"].has_nulls():
        raise UserError(
            "Its times are those of intraday bars, but too few to show their length. State it in "
            "minutes, such as --interval 60. For a daily bar, write its date alone."
        )
    return bars


def _zones(bars: pl.DataFrame, market: MarketSettings, stated: str | None) -> list[str]:
    """The ways to read the times. Some tools mark the exchange's own time as UTC."""
    local = stated or calendar.zone(market)
    if not bars.select(_ARE_ZONED).item():
        return [stated] if stated else list(dict.fromkeys([local, "UTC"]))
    return [_AS_STATED, local] if (bars["offset"] == 0).all() else [_AS_STATED]


def _placed(bars: pl.DataFrame, zone: str, market: MarketSettings) -> pl.DataFrame:
    stated = (_LOCAL - pl.duration(seconds=_OFFSET)).dt.replace_time_zone("UTC")
    if zone == _AS_STATED:
        moments = stated
    else:
        there = _LOCAL.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
        moments = pl.when(_OFFSET != 0).then(stated).otherwise(there.dt.convert_time_zone("UTC"))
    return stamping.in_sessions(bars.with_columns(at=moments), market)


def _settle(
    placed: dict[str, pl.DataFrame], market: MarketSettings, options: Options, notes: Counter[str]
) -> tuple[str, str]:
    """The zone, and which end of its bar a stamp is. A wrong guess would look a bar ahead."""
    shown = {zone: stamping.shown(bars) for zone, bars in placed.items()}
    fitting = [
        (zone, stamped)
        for zone, stamped in shown.items()
        if stamped and options.stamped in (None, stamped)
    ]
    if fitting and all(
        placed[zone]["at"].equals(placed[fitting[0][0]]["at"]) for zone, _ in fitting
    ):
        return fitting[0]
    zone = _likeliest_zone(placed, options)
    questions = []
    if zone is None:
        questions.append("their zone with --timezone, such as UTC or America/New_York")
    if options.stamped is None:
        questions.append("which end of its bar a time is with --stamped start or --stamped end")
    if zone is None or options.stamped is None:
        raise UserError(
            f"The hours of {market.exchange} do not settle how to read the times of its intraday "
            f"bars. State {', and '.join(questions)}."
        )
    if shown[zone]:
        notes[f"--stamped was followed, but the times look like their bars' {shown[zone]}s"] += 0
    return zone, options.stamped


def _likeliest_zone(placed: dict[str, pl.DataFrame], options: Options) -> str | None:
    """For times that fit the sessions in no zone, or in two. None if the user has to say."""
    first, *others = placed
    if not others:
        return first
    if first != _AS_STATED:
        return None
    as_stated, as_local = (
        bars.select(stamping.IN_REGULAR_HOURS.mean()).item() or 0 for bars in placed.values()
    )
    if as_local < as_stated + _CLEAR_SHARE and not stamping.slips_an_hour(placed[first]):
        return first
    if options.timezone and as_local <= as_stated:
        return first
    return options.timezone


def _unfinished() -> pl.Expr:
    return (
        pl.when(_AT.dt.truncate("1m") != _AT)
        .then(pl.lit("the time is not a whole minute, as of a trade and not a bar"))
        .when(pl.col("ends_at") > datetime.now(UTC))
        .then(pl.lit("the bar has not ended yet"))
    )


def _how_read(bars: pl.DataFrame, zone: str, stamped: str) -> Counter[str]:
    """Counts of bars, by what the user should know of them."""
    notes: Counter[str] = Counter()
    clock = "in the zone that they state" if zone == _AS_STATED else f"in {zone} time"
    if zone not in (_AS_STATED, "UTC") and bars.select(_ARE_ZONED).item():
        clock += ", though marked as UTC"
    for minutes, count in bars["interval"].dt.total_minutes().value_counts(sort=True).rows():
        notes[f"Read as {minutes}-minute bars, stamped at their {stamped}, {clock}"] = count
        if 60 % minutes:
            notes[f"Bars of {minutes} minutes do not add up to hours, so give no forecasts"] = count
    is_outside = (pl.col("ends_at") <= pl.col("opens_at")) | (
        pl.col("ends_at") > pl.col("closes_at")
    )
    notes["Bars outside regular hours, which forecasts do not use"] = len(bars.filter(is_outside))
    return +notes
