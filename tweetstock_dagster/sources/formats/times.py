"""Dates and times in the spellings that files have. What is ambiguous is refused, not guessed.

Where the values are of several files, `files` gives each one's: see `guesses`.
"""

from contextlib import suppress
from datetime import date, datetime
from zoneinfo import available_timezones

import polars as pl

from tweetstock_dagster.lake.contract import UTC
from tweetstock_dagster.sources.formats.guesses import FILE, agreed, by_file, refuse

CLOCK = (
    r"(?i)T?(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d)(?<fraction>[.,]\d+)?)?"
    r"\s*(?<half>[ap]\.?m\b\.?)?\s*\(?(?<zone>[a-z]+(?:(?:/[a-z_]+)+|(?: [a-z]+)? time)?\b)?\)?"
    r"\s*(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?\b)?"
)
_ZONE_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
}
# These name a place's time in summer and winter alike.
_ZONE_PLACES = {
    **dict.fromkeys(("ET", "EASTERN", "EASTERN TIME"), "America/New_York"),
    **dict.fromkeys(("CT", "CENTRAL", "CENTRAL TIME"), "America/Chicago"),
    **dict.fromkeys(("MT", "MOUNTAIN", "MOUNTAIN TIME"), "America/Denver"),
    **dict.fromkeys(("PT", "PACIFIC", "PACIFIC TIME"), "America/Los_Angeles"),
}
_COMMON = ("%a %b %d %H:%M:%S %z %Y", "%+")
_NUMERIC_DAY = r"^(?<a>\d{1,2})(?<mark>[./-]) ?(?<b>\d{1,2})[./-] ?(?<c>\d{4}|\d\d)$"
# A tweet's id begins with its time, counted from this.
TWITTER_EPOCH_MS = 1_288_834_974_657
_ODD_SPACES = ["\xa0", "\u2007", "\u2009", "\u202f"]
_SERIAL_OF_1970 = 25569
_NAIVE = pl.Datetime("us")


def parse_dates(
    values: pl.Series, order: str | None = None, files: pl.Series | None = None
) -> pl.Series:
    """Each value's date as it is written, whatever its time and zone; null if unreadable."""
    if values.str.contains(r"^\d{4}-\d\d-\d\d$").all():
        return values.str.to_date("%F", strict=False)
    parts, local = _parts(values, order, files), pl.col("local")
    # Midnight in Frankfurt or Tokyo, once converted to UTC, is late on the day before. Taken as
    # written it would look ahead. Such a series has Sundays, and no Fridays.
    late = pl.col("offset").is_not_null() & (local.dt.hour() >= 11)
    weekdays = local.filter(late).dt.weekday()
    converted = late & ((weekdays == 7).any() & ~weekdays.is_between(5, 6).any()).over(FILE)
    day = (local + pl.duration(days=converted.cast(pl.Int32))).dt.date()
    return parts.select(day.alias(values.name)).to_series()


def parse_times(
    values: pl.Series,
    timezone: str | None = None,
    order: str | None = None,
    near: pl.Series | None = None,
    files: pl.Series | None = None,
) -> pl.Series:
    """Each value in UTC; null if unreadable. `near` holds times that show a row's zone.

    A post with only a date, or in the hour that autumn repeats, gets the latest time it can have.
    """
    if (times := _in_common_spelling(values, files)) is not None:
        return times
    parts = _parts(values, order, files)
    local, offset = pl.col("local"), pl.col("offset")
    if near is not None:
        quarters = (local - near.dt.replace_time_zone(None)).dt.total_seconds() / 900
        shown = pl.when(quarters.abs() < 57, "timed").then(quarters.round().cast(pl.Int64) * 900)
        parts = parts.with_columns(offset=pl.coalesce(shown, offset))
    is_zoneless = local.is_not_null() & offset.is_null()
    if timezone is None:
        refuse(
            # A stray value among zoned ones is a bad row, not an open question.
            parts.filter(is_zoneless, (is_zoneless.sum() > offset.count()).over(FILE)),
            lambda row: (
                f"Times like {row['value']!r} have no time zone. State it with --timezone, "
                "such as --timezone UTC or --timezone America/New_York."
            ),
        )
    # Spreadsheets and pandas write a bare date as midnight.
    has_clock = is_zoneless & (local != local.dt.date())
    only_dates = ((is_zoneless.sum() > 1) & ~has_clock.any()).over(FILE)
    day_end = local + pl.duration(hours=24, seconds=-1)
    in_zone = (
        pl.when(pl.col("timed") & ~only_dates)
        .then(local)
        .otherwise(day_end)
        .dt.replace_time_zone(timezone or "UTC", ambiguous="latest", non_existent="null")
        .dt.convert_time_zone("UTC")
    )
    stated = (local - pl.duration(seconds=offset)).dt.replace_time_zone("UTC")
    return parts.select(pl.coalesce(stated, in_zone) if timezone else stated).to_series().cast(UTC)


def _in_common_spelling(values: pl.Series, files: pl.Series | None) -> pl.Series | None:
    """The times, if one of the spellings that Polars reads by itself fits them all."""
    rows = by_file(files, value=values)
    firsts = rows.group_by(FILE).agg(pl.col("value").drop_nulls().first())["value"]
    for spelling in _COMMON:
        if firsts.str.to_datetime(spelling, strict=False).count():
            times = values.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
            if agreed(rows.with_columns(time=times), pl.count("time") == pl.count("value")):
                return times.cast(UTC)
    return None


def as_written(values: pl.Series, order: str | None = None) -> pl.DataFrame:
    """Each value's `local` time, if it is more than a date, and any `offset` in seconds."""
    return _parts(values, order).select(pl.when("timed").then("local"), "offset")


def adds_zone(local: pl.Series, other: pl.Series, files: pl.Series) -> bool:
    """Whether `other` gives the same moments as `local`, and it alone says in which zone."""
    for order in ("mdy", "dmy"):
        bare, zoned = _parts(local, order), _parts(other, order)
        apart = (bare["local"] - zoned["local"]).dt.total_seconds().abs()
        # Zones differ by quarters of an hour, and one column may lack its seconds or its clock.
        is_offset = ((apart + 60) % 900 < 120) & (apart < 15 * 3600)
        rows = by_file(
            files,
            bare=bare["local"],
            bare_offset=bare["offset"],
            offset=zoned["offset"],
            agrees=is_offset | (~bare["timed"] & (apart < 39 * 3600)),
            apart=apart,
        )
        if agreed(rows, (pl.count("bare_offset") > 0) | (pl.count("offset") < pl.count("bare"))):
            return False
        agrees = pl.col("agrees").filter(pl.col("apart").is_not_null())
        if agreed(rows, (pl.count("apart") > 0) & agrees.all()):
            return True
    return False


def date_order(values: pl.Series, files: pl.Series | None = None) -> str | None:
    """The order of dates like 03/15/2021, if the values show it."""
    return _order_shown(by_file(files, text=_day_text(values.to_frame("value"))).unique())


def _order_shown(days: pl.DataFrame) -> str | None:
    """`days` has each file's distinct dates as `text`."""
    days = days.with_columns(pl.col("text").str.extract_groups(_NUMERIC_DAY).struct.unnest())
    if not days["mark"].count():
        return None
    a, b, mark = pl.col("a").cast(pl.Int32), pl.col("b").cast(pl.Int32), pl.col("mark")
    day_first = (a.is_between(13, 31) & (b <= 12)).any()
    month_first = (b.is_between(13, 31) & (a <= 12)).any()
    year_may_be_first = ((mark == "-") & (pl.col("c").str.len_chars() == 2)).any()
    # Nobody puts the month first in 10.03.2021.
    has_only_dots = (mark == ".").any() & (mark == ".").all()
    order = (
        pl.when(year_may_be_first)
        .then(None)
        .when(month_first & ~day_first)
        .then(pl.lit("mdy"))
        .when(~month_first & (day_first | has_only_dots))
        .then(pl.lit("dmy"))
    )
    return agreed(days, order)


def _day_text(frame: pl.DataFrame) -> pl.Series:
    without_clock = pl.col("value").str.replace(CLOCK, " ").str.replace(r"\(.*\)", "")
    return frame.select(without_clock.str.strip_chars(" ,·@")).to_series()


def _parts(values: pl.Series, order: str | None, files: pl.Series | None = None) -> pl.DataFrame:
    """`local` time as written, its `offset` in seconds if stated, and whether it is `timed`."""
    compact = r"^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)(\d\d)(Z?)$"
    value = values.str.replace_many(_ODD_SPACES, [" "]).str.strip_chars()
    value = value.str.replace(compact, "$1 $2:$3:$4$5")
    frame = by_file(files, value=value)
    days = _day_text(frame)
    frame = frame.with_columns(
        pl.col("value").str.extract_groups(CLOCK).struct.unnest(),
        day=pl.coalesce(_days(days, order, frame[FILE]), _serial(pl.lit(days)).dt.date()),
    )
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Int64) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    afternoon = pl.col("half").str.contains("[pP]")
    hour = pl.coalesce(hour % 12 + 12 * afternoon.cast(pl.Int64), hour)
    fraction = pl.col("fraction").str.slice(1, 6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    clock = pl.duration(hours=hour, minutes=minute, seconds=second.fill_null(0))
    written = (
        pl.when(hour.is_null())
        .then(pl.col("day").cast(_NAIVE))
        .when(hour < 24, minute < 60, second.fill_null(0) <= 60)
        .then(pl.col("day").cast(_NAIVE) + clock + pl.duration(microseconds=fraction))
    )
    offset = pl.coalesce(
        (hours * 3600 + minutes.fill_null(0) * 60) * pl.when(sign="-").then(-1).otherwise(1),
        pl.col("zone").str.to_uppercase().replace_strict(_ZONE_HOURS, default=None) * 3600,
        *(_offset_in(name, written) for name in frame["zone"].drop_nulls().unique()),
    )
    epoch, serial = _epoch(pl.col("value")), _serial(pl.col("value"))
    return frame.select(
        FILE,
        "value",
        local=pl.coalesce(serial, epoch, written),
        offset=pl.when(epoch.is_not_null()).then(0).otherwise(offset),
        timed=hour.is_not_null()
        | epoch.is_not_null()
        | (serial != serial.dt.date()).fill_null(False),
    )


def _offset_in(name: str, local: pl.Expr) -> pl.Expr:
    """The offset of the times that name this zone, if it is one like ET or Europe/London."""
    place = _ZONE_PLACES.get(name.upper(), name)
    if "/" not in place or place not in available_timezones():
        return pl.lit(None, pl.Int64)
    there = local.dt.replace_time_zone(place, ambiguous="latest", non_existent="null")
    seconds = (there.dt.base_utc_offset() + there.dt.dst_offset()).dt.total_seconds()
    return pl.when(zone=name).then(seconds)


def _epoch(value: pl.Expr) -> pl.Expr:
    """Seconds, milliseconds, microseconds or nanoseconds since 1970, by their number of digits."""
    digits = value.str.extract(r"^(\d{9,19})(?:[.,]\d+)?$")
    count, length = digits.cast(pl.Int64, strict=False), digits.str.len_bytes()
    micros = pl.when(length <= 10).then(count * 10**6).when(length <= 13).then(count * 1000)
    return micros.when(length <= 16).then(count).otherwise(count // 1000).cast(_NAIVE)


def _serial(value: pl.Expr) -> pl.Expr:
    """A spreadsheet's days since 1900."""
    days = value.str.extract(r"^\d{5}(?:[.,]\d+)?$", 0).str.replace(",", ".").cast(pl.Float64)
    return (((days - _SERIAL_OF_1970) * 86400).round().cast(pl.Int64) * 10**6).cast(_NAIVE)


def _days(texts: pl.Series, order: str | None, files: pl.Series) -> pl.Series:
    """Dates without their time of day. A file has few distinct ones."""
    of_files = by_file(files, text=texts).unique(maintain_order=True)
    order = order or _order_shown(of_files)
    distinct = of_files["text"].drop_nulls().unique()
    text = pl.col("text")
    numeric = text.str.extract_groups(_NUMERIC_DAY).struct
    day, month, year = (numeric.field("abc"[(order or "dmy").index(part)]) for part in "dmy")
    year_first = text.str.replace(r"^(\d{4})(\d\d)(\d\d)(\.0)?$", "$1-$2-$3")
    table = distinct.to_frame("text").with_columns(
        day=pl.coalesce(
            year_first.str.extract(r"^\d{4}[./-]\d\d?[./-]\d\d?$", 0)
            .str.replace_all("[./]", "-")
            .str.to_date("%F", strict=False),
            pl.when(year.str.len_bytes() == 4)
            .then(pl.concat_str(year, month, day, separator="-").str.to_date("%F", strict=False))
            .otherwise(
                pl.concat_str(year, month, day, separator="-").str.to_date("%y-%m-%d", strict=False)
            ),
        ),
        open=(numeric.field("a") != numeric.field("b")).fill_null(False),
    )
    if order is None and table["open"].any():
        is_open, day = pl.col("open"), pl.col("day")
        are_most_open = is_open.sum() * 2 > (~is_open & day.is_not_null()).sum()
        refuse(
            of_files.join(table, on="text", maintain_order="left").filter(
                is_open, are_most_open.over(FILE)
            ),
            lambda row: (
                f"Dates like {row['text']!r} do not settle which number is the day. State it "
                "with --date-order dmy, mdy or ymd."
            ),
        )
    known = {
        text: _named_month(text) if day is None else None if unsettled and not order else day
        for text, day, unsettled in table.rows()
    }
    return texts.replace_strict(known, default=None, return_dtype=pl.Date)


def _named_month(text: str) -> date | None:
    """A date like `10-Mar-21` or `Wed Mar 10 2021`, if it has all three parts."""
    from dateutil.parser import parse

    if len(text) < 50 and any(map(str.isalpha, text)):
        with suppress(ValueError, OverflowError):
            one, other = (parse(text, default=datetime(n, n, n), ignoretz=True) for n in (1, 3))
            return one.date() if one == other else None
    return None
