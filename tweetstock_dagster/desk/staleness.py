"""Why the figures may be behind the market, in sentences."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

import polars as pl

from tweetstock_dagster.desk.period import LULL, Period
from tweetstock_dagster.desk.views import Snapshot
from tweetstock_dagster.engine.quality import results
from tweetstock_dagster.lake.columns import BEFORE_OPEN
from tweetstock_dagster.settings import Settings

# When a session's first forecasts of each moment can be made.
_MOMENTS = {
    "pre_open": pl.col("opens_at") - BEFORE_OPEN,
    "hour": pl.col("opens_at") + timedelta(hours=1),
    "close": pl.col("cutoff"),
}


def clock(time: datetime) -> str:
    """A time in this computer's zone."""
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}"


def of_lake(snapshot: Snapshot, now: datetime) -> Iterator[str]:
    """What keeps the tables behind the files that were taken in."""
    blocked = results.blocking(snapshot.lake)
    for table, check in blocked.rows():
        yield (
            f"The last run was blocked by the check {table}.{check}, so that table and all that "
            "is made from it are as they were before. `tweetstock status` shows the rows at fault."
        )
    newest = "select max(last_post_at) from ingested_files where last_post_at <= $now"
    taken = snapshot.select(newest, now=now).item()
    scored = "select count(*) from tweet_sentiment where created_at between $taken and $now"
    if taken and blocked.is_empty() and not snapshot.select(scored, taken=taken, now=now).item():
        yield (
            f"Posts up to {clock(taken)} are taken in, but not scored yet. Unless a run is under "
            "way, start one with `tweetstock run`."
        )


def of_posts(snapshot: Snapshot, period: Period, now: datetime, is_latest: bool) -> Iterator[str]:
    session = period.session
    end = min(now, session.cutoff)
    is_missed = period.overdue >= snapshot.lake.settings.market.outage_min_median
    if period.is_down:
        yield f"The feed of posts was down in the session of {session.day}, so nothing is ranked."
    elif is_latest and now - session.cutoff > LULL:
        age = _age(now - period.until)
        yield f"The posts are stale: the feed stops at {clock(period.until)}, {age} ago."
    elif is_missed and end - period.until > LULL:
        yield f"The posts are stale: they stop at {clock(period.until)}, before more were due."


def of_prices(snapshot: Snapshot, last_close: date | None) -> Iterator[str]:
    """A lake of posts alone has no prices to be stale."""
    query = "select max(session) from prices where session <= $day"
    last_bar = snapshot.select(query, day=last_close).item()
    if last_bar and last_bar != last_close:
        yield f"The prices are stale: they stop at {last_bar}, before the close of {last_close}."


def of_forecasts(
    settings: Settings, latest: pl.DataFrame, days: pl.DataFrame, at: datetime
) -> Iterator[str]:
    """Each moment is judged by itself: this morning's forecasts do not renew last night's."""
    for moment, comes_at in _MOMENTS.items():
        targets = [name for name, t in settings.models.all_targets.items() if t.moment == moment]
        own = latest.filter(pl.col("target").is_in(targets))
        last = own.select(pl.max("session")).item()
        due = days.filter(comes_at <= at).select(pl.max("session")).item()
        if last and due and last < due:
            names = ", ".join(own["target"].unique().sort())
            yield f"The forecasts of {names} are stale: they are from {last}, and not from {due}."


def of_ticker(last_close: date | None) -> pl.Expr:
    """Whether one ticker's prices are stale, from its `price_session`."""
    is_behind = pl.col("price_session") < pl.lit(last_close, pl.Date)
    return pl.when(is_behind).then(pl.format("Its prices stop at {}.", "price_session"))


def _age(age: timedelta) -> str:
    hours = round(age / timedelta(hours=1))
    return f"{age.days:,} days" if age.days > 1 else f"{hours} hour{'' if hours == 1 else 's'}"
