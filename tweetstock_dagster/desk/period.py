"""The part of a session whose posts are known, and the same part of the sessions before it."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

import polars as pl

from tweetstock_dagster.desk.views import Snapshot
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.columns import BEFORE_OPEN
from tweetstock_dagster.market.gaps import find_gaps

# A session is compared with up to so many like it, which are sought among a few more.
EARLIER_SESSIONS, _SOUGHT_SESSIONS = 20, 32
# With fewer earlier sessions, nothing is usual yet.
MIN_SESSIONS = 4
# A silence is the collector's, and not the market's, if so many posts were due and it is longer
# than a lull. In a session in progress it may be shorter: the time since the last poll.
_TELLING_SILENCE, LULL = 5, timedelta(hours=1)
# A session's forecasts are issued in the evening after it.
_EVENING = timedelta(hours=8)
_DAY = timedelta(days=1)
# A session that is longer than this holds the posts of a weekend or a holiday.
_BREAK = 1.5 * _DAY
_TIME = pl.col("created_at")


class NothingScored(UserError):
    """The lake has no session to show yet."""


class NoSession(UserError):
    """The day that was asked for is none of the feed's sessions."""


@dataclass(frozen=True)
class Session:
    day: date
    starts_at: datetime
    opens_at: datetime
    closes_at: datetime
    cutoff: datetime
    next_open: datetime

    @property
    def follows_break(self) -> bool:
        return self.cutoff - self.starts_at > _BREAK

    @property
    def evening(self) -> datetime:
        """The last time that belongs to this session's day, and not to the next one's morning."""
        before_next = self.next_open - BEFORE_OPEN - timedelta(seconds=1)
        return max(self.closes_at, min(self.closes_at + _EVENING, before_next))

    def elsewhere(self, time: datetime) -> pl.Expr:
        """The same time in other sessions: by the open, or within a break by the last cutoff."""
        if self.follows_break and time < self.cutoff - _DAY:
            return pl.col("starts_at") + (time - self.starts_at)
        return pl.col("opens_at") + (time - self.opens_at)


@dataclass(frozen=True)
class Period:
    """A session from `since` to `until`, which are its ends unless the feed was silent there.

    `posts` has the rows of `session_tweets` in it, and in the same part of each session of
    `earlier`. `overdue` is how many posts usually come after `until`, up to the cutoff or the
    present.
    """

    session: Session
    since: datetime
    until: datetime
    posts: pl.DataFrame
    earlier: pl.DataFrame
    overdue: float
    is_down: bool


def calendar(snapshot: Snapshot) -> pl.DataFrame:
    """The sessions, with the fields of `Session`."""
    return snapshot.select("""
        select session,
            coalesce(lag(cutoff) over by_day, cutoff - interval 1 day) as starts_at,
            opens_at, closes_at, cutoff,
            coalesce(lead(opens_at) over by_day, opens_at + interval 1 day) as next_open
        from sessions window by_day as (order by session) order by session
    """)


def sessions_of_feed(snapshot: Snapshot, now: datetime) -> pl.DataFrame:
    """The sessions that have begun, from the first post's to the last one's."""
    feed = snapshot.select("select session, posts, feed_down from feed_sessions")
    days = calendar(snapshot).join(feed, "session", maintain_order="left")
    days = days.filter(pl.col("starts_at") < now)
    if days.is_empty():
        raise _nothing_scored()
    return days


def session_on(days: pl.DataFrame, day: date) -> Session:
    found = days.filter(session=day).drop("posts", "feed_down")
    if len(found):
        return Session(*found.row(0))
    first, last = days["session"][0], days["session"][-1]
    if first < day < last:
        before = days["session"].filter(days["session"] < day)[-1]
        raise NoSession(f"The exchange was shut on {day}. The session before it is {before}.")
    raise NoSession(f"The lake has no posts for {day}. Its sessions run from {first} to {last}.")


def latest(snapshot: Snapshot, days: pl.DataFrame, now: datetime) -> Period:
    """The last session with posts, or if that is only an outage's trickle, the last with a feed."""
    query = "select distinct session from session_tweets where created_at <= $now"
    scored = days.join(snapshot.select(query, now=now), "session", "semi", maintain_order="left")
    if scored.is_empty():
        raise _nothing_scored()
    period = on(snapshot, days, scored["session"][-1], now)
    working = scored.head(-1).remove("feed_down")["session"]
    return on(snapshot, days, working[-1], now) if period.is_down and len(working) else period


def on(snapshot: Snapshot, days: pl.DataFrame, day: date, now: datetime) -> Period:
    """It reads no post after the session's cutoff, and judges outages without hindsight."""
    session, market = session_on(days, day), snapshot.lake.settings.market
    end = min(now, session.cutoff)
    earlier = _earlier(days, session, end)
    posts = snapshot.select(
        """
        select ticker, session, created_at, sswn, exclusion_reason is null as is_kept
        from session_tweets where session between $first and $day and created_at <= $end
            and session in (select unnest($days::date[]))
        """,
        first=earlier["session"].min() or day,
        day=day,
        days=[*earlier["session"], day],
        end=end,
    )
    own = posts.filter(session=day)
    before = posts.join(earlier.select("session", "starts_at", "opens_at"), "session")
    before = before.filter(session.elsewhere(end) >= _TIME)

    def due(when: pl.Expr) -> float:
        """The median number of posts that an earlier session had at such times."""
        counts = earlier.join(before.filter(when).group_by("session").len(), "session", "left")
        return counts.select(pl.col("len").fill_null(0).median()).item() or 0.0

    since, until, overdue = session.starts_at, end, 0.0
    if len(own):
        first, last = own.select(first=_TIME.min(), last=_TIME.max()).row(0)
        overdue = due(session.elsewhere(last) < _TIME)
        if overdue >= _TELLING_SILENCE and (end - last > LULL or end < session.cutoff):
            until = last
        if first - since > LULL and due(session.elsewhere(first) > _TIME) >= _TELLING_SILENCE:
            since = first
    # `feed_sessions` compares a session with whole ones, so it calls one that has just begun down.
    is_flagged = end == session.cutoff and days.filter(session=day)["feed_down"].item()
    expected = due(session.elsewhere(until) >= _TIME)
    is_down = (is_flagged and len(own) < max(market.outage_min_median, 1)) or (
        expected >= market.outage_min_median and len(own) < market.outage_share * expected
    )

    before = before.filter(session.elsewhere(until) >= _TIME)
    if since > session.starts_at:
        before = before.filter(session.elsewhere(since) <= _TIME)
    posts = pl.concat([before.select(own.columns), own])
    return Period(session, since, until, posts, earlier.select("session"), overdue, is_down)


def _earlier(days: pl.DataFrame, session: Session, end: datetime) -> pl.DataFrame:
    """The latest sessions before it that had a feed, and had begun by the same time.

    A Monday holds the weekend's posts too, so it is compared with other sessions that follow a
    break, and they with no others, once there are enough of each kind.
    """
    gaps = find_gaps(days.filter(pl.col("session") <= session.day))
    recent = (
        days.filter(pl.col("session") < session.day, pl.col("starts_at") < session.elsewhere(end))
        .join(gaps, "session", "anti", maintain_order="left")
        .tail(_SOUGHT_SESSIONS)
    )
    follows_break = pl.col("cutoff") - pl.col("starts_at") > _BREAK
    alike = recent.filter(follows_break == session.follows_break)
    return (alike if len(alike) >= MIN_SESSIONS else recent).tail(EARLIER_SESSIONS)


def _nothing_scored() -> NothingScored:
    return NothingScored(
        "The lake has no scored posts yet. Take some in with `tweetstock ingest PATH`, and score "
        "them with `tweetstock run`."
    )
