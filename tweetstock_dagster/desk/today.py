"""Today's screen: each ticker's attention, mood, price and forecasts, the most unusual first."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

import polars as pl

from tweetstock_dagster.desk import forecasts, period, staleness, terms, unusual
from tweetstock_dagster.desk.period import Period
from tweetstock_dagster.desk.ticker import CHANGE
from tweetstock_dagster.desk.views import Snapshot, Views
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.calendar import LONGEST_CLOSURE

TERMS = 4


@dataclass(frozen=True)
class Screen:
    """`rows` lack the terms, which cost the most, and `stale` is to be read before them."""

    period: Period
    rows: pl.DataFrame
    forecasts: pl.DataFrame
    stale: list[str]
    in_progress: bool

    @property
    def scope(self) -> str:
        """What is compared with what, in a sentence."""
        session, count = self.period.session, len(self.period.earlier)
        since, until = self.period.since, self.period.until
        posts = f"Posts from {staleness.clock(since)} to {staleness.clock(until)}"
        if self.period.is_down:
            return f"{posts}."
        if count < period.MIN_SESSIONS:
            return f"{posts}. Ranking needs {period.MIN_SESSIONS} earlier sessions with a feed."
        is_whole = (since, until) == (session.starts_at, session.cutoff)
        part = "" if is_whole else "the same part of "
        return f"{posts}, against {part}{count} recent sessions like it."

    def leading(self, lake: Lake) -> pl.DataFrame:
        """The forecasts of one model for each target: the first that has shown skill, if any.

        Those with skill come first.
        """
        places = {name: place for place, name in enumerate(lake.settings.models.names)}
        place = pl.col("model").replace_strict(places, default=len(places), return_dtype=pl.Int64)
        pairs = self.forecasts.select("target", "model", "has_skill").unique()
        best = pairs.sort(~pl.col("has_skill"), place, "model").unique("target", keep="first")
        chosen = self.forecasts.join(best, ["target", "model"], "semi")
        return chosen.sort(~pl.col("has_skill"), "target", "ticker")


def today(lake: Lake, day: date | None = None, now: datetime | None = None) -> pl.DataFrame:
    """A row for each tracked ticker: in the latest session, or as was known on a past `day`."""
    with Views(lake).snapshot() as snapshot:
        return frame(snapshot, screen(snapshot, day, now or datetime.now(UTC)))


def screen(snapshot: Snapshot, day: date | None, now: datetime) -> Screen:
    days = period.sessions_of_feed(snapshot, now)
    if day is None:
        shown, known_at = period.latest(snapshot, days, now), now
    else:
        shown = period.on(snapshot, days, day, now)
        known_at = min(now, shown.session.evening)
    days = days.filter(pl.col("session") <= shown.session.day)
    closed = days.filter(pl.col("closes_at") <= known_at)
    last_close = closed["session"][-1] if len(closed) else None
    tickers = snapshot.select("select ticker from listings")
    rows = unusual.ranked(shown, tickers)
    rows = rows.join(_prices(snapshot, last_close), "ticker", "left", maintain_order="left")
    latest = forecasts.latest(snapshot.connection, snapshot.lake.settings, known_at)
    stale = [
        *(staleness.of_lake(snapshot, now) if known_at == now else ()),
        *staleness.of_posts(snapshot, shown, now, is_latest=day is None),
        *staleness.of_prices(snapshot, last_close),
        *staleness.of_forecasts(snapshot.lake.settings, latest, days, known_at),
    ]
    reasons = pl.concat_str(
        pl.lit(" ".join(stale) or None, pl.String),
        staleness.of_ticker(last_close),
        separator=" ",
        ignore_nulls=True,
    )
    rows = rows.with_columns(stale=reasons.replace("", None))
    return Screen(shown, rows, latest, stale, in_progress=now < shown.session.cutoff)


def with_terms(snapshot: Snapshot, shown: Period, rows: pl.DataFrame) -> pl.DataFrame:
    tickers = rows.filter(pl.col("posts") > 0)["ticker"].to_list()
    mentions = terms.kept_mentions(snapshot, shown.session.day, shown.until, tickers)
    found = terms.strongest(snapshot, mentions, TERMS)
    rows = rows.join(found, "ticker", "left", maintain_order="left")
    return rows.with_columns(pl.col("terms").fill_null([]))


def frame(snapshot: Snapshot, shown: Screen) -> pl.DataFrame:
    """The whole screen in one frame. `issued_at` is that of a ticker's newest forecast."""
    by_ticker = shown.forecasts.group_by("ticker").agg(
        pl.max("issued_at"), forecasts=pl.struct(pl.exclude("ticker"))
    )
    rows = with_terms(snapshot, shown.period, shown.rows)
    return rows.join(by_ticker, "ticker", "left", maintain_order="left").select(
        "ticker",
        pl.lit(shown.period.session.day).alias("session"),
        pl.lit(shown.period.until).alias("posts_until"),
        pl.lit(shown.in_progress).alias("in_progress"),
        "stale",
        pl.exclude("ticker", "stale", "forecasts"),
        pl.col("forecasts").fill_null([]),
    )


def _prices(snapshot: Snapshot, last_close: date | None) -> pl.DataFrame:
    """Each ticker's last `close`, and its `change` from the bar before, if that is known."""
    return snapshot.select(
        f"""
        select ticker, session as price_session, close, {CHANGE} as change
        from prices where session between $first and $last
        window by_day as (partition by ticker order by session)
        qualify lead(session) over by_day is null
        """,
        first=last_close and last_close - LONGEST_CLOSURE,
        last=last_close,
    )
