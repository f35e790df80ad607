"""The rules that come from knowing markets and feeds."""

from datetime import UTC, datetime, timedelta

import polars as pl

from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.tables.sources import LEVELS
from tweetstock_dagster.market.calendar import sessions
from tweetstock_dagster.market.prices import impossible
from tweetstock_dagster.quality.rule import Rule, between, never

# An auction's price can lie just outside the day's range.
RANGE_TOLERANCE = 0.01
SURGE_POSTS, SURGE_FACTOR, SURGE_DAYS = 50, 10, 30
STALE_POST_DAYS, STALE_PRICE_DAYS = 3, 5
# Data that has been silent for longer is a finished data set, not a feed that is late.
ENDED_DAYS = 30

_BAR = (*LEVELS, "adj_close", "volume")


def _sessions_missing_before(lake: Lake, prices: pl.DataFrame) -> pl.Expr:
    first, last = prices.select(first=pl.min("session"), last=pl.max("session")).row(0)
    if first is None:
        return pl.lit(0)
    calendar = pl.lit(sessions(lake.settings.market, first, last)["session"])
    previous = pl.col("session").shift().over("ticker", order_by="session")
    skipped = calendar.search_sorted(pl.col("session"), "left").cast(pl.Int64) - (
        calendar.search_sorted(previous, "right").cast(pl.Int64)
    )
    return pl.when(previous.is_not_null()).then(skipped)


def _spam_surges(lake: Lake, daily: pl.DataFrame) -> pl.Expr:
    """Reads the days before `daily` too, so that the outcome does not depend on its range."""
    first = daily.select(pl.min("session")).item()
    if first is None:
        return pl.lit(False)
    names = ("ticker", "session", "raw_count", "post_count")
    before = lake.between("daily_sentiment", first - timedelta(SURGE_DAYS), first - timedelta(1))
    rows = pl.concat([before.select(names).collect(), daily.select(names)], how="vertical_relaxed")
    excluded = pl.col("raw_count") - pl.col("post_count")
    usual = excluded.rolling_median_by(
        pl.col("session").fill_null(first), f"{SURGE_DAYS}d", closed="left"
    ).over("ticker")
    surge = (excluded >= SURGE_POSTS) & (excluded > pl.col("post_count"))
    flags = rows.select(surge & (excluded > SURGE_FACTOR * usual)).to_series()
    return pl.lit(flags.tail(len(daily)))


def _is_stale(lake: Lake, last_day: pl.Expr, allowed_days: int) -> pl.Expr:
    age = (pl.lit(datetime.now(UTC).date()) - last_day).dt.total_days()
    return age.is_between(allowed_days + 1, ENDED_DAYS) & (not lake.synthetic)


def _prices_stopped(lake: Lake, prices: pl.DataFrame) -> pl.Expr:
    is_last = pl.col("session") == pl.max("session").over("ticker")
    return is_last & _is_stale(lake, pl.col("session"), STALE_PRICE_DAYS)


def _was_down(lake: Lake, frame: pl.DataFrame) -> pl.Expr:
    """A session that is still collecting its posts has few, and that is no outage."""
    return pl.col("feed_down") & (pl.col("cutoff") <= datetime.now(UTC))


def _posts_stopped(lake: Lake, feed: pl.DataFrame) -> pl.Expr:
    """Asks the ledger for the last post, because `feed` may be any range of days."""
    latest = pl.lit(lake.read("ingested_files", ["last_post_at"]).to_series().max()).cast(pl.Date)
    is_last = (pl.col("session") == pl.max("session")) & (pl.col("session") >= latest)
    return is_last & _is_stale(lake, latest, STALE_POST_DAYS)


_OUTSIDE_RANGE = pl.any_horizontal(
    pl.col("open", "close") > pl.col("high") * (1 + RANGE_TOLERANCE),
    pl.col("open", "close") < pl.col("low") * (1 - RANGE_TOLERANCE),
)

_TABLE_RULES = {
    "prices": (
        Rule(
            "possible_prices",
            "Every bar could be real. Any other is left out: see `rejected_rows`.",
            (never("impossible price", impossible().is_not_null(), *_BAR),),
            quarantine=True,
        ),
        Rule(
            "within_day_range",
            f"The open and close are within {RANGE_TOLERANCE:.0%} of the low to the high.",
            (never("open or close is outside the day's range", _OUTSIDE_RANGE, *LEVELS),),
        ),
        Rule(
            "no_missing_sessions",
            "Each ticker has a bar for every session from its first to its last.",
            (between("sessions missing before", _sessions_missing_before, None, 0),),
        ),
        Rule(
            "no_suspected_splits",
            "No jump in price looks like a split that was not adjusted for.",
            (never("suspected split", pl.col("break_reason") == "suspected_split", "adj_close"),),
        ),
        Rule(
            "fresh_prices",
            f"No ticker's prices stopped {STALE_PRICE_DAYS + 1} to {ENDED_DAYS} days ago.",
            (never("last bar of a stale feed", _prices_stopped),),
            timely=True,
        ),
    ),
    "feed_sessions": (
        Rule(
            "no_outages",
            "The feed was up in every session that has ended.",
            (never("feed is down", _was_down, "posts", "usual_posts"),),
        ),
        Rule(
            "fresh_posts",
            f"Posts did not stop {STALE_POST_DAYS + 1} to {ENDED_DAYS} days ago.",
            (never("last session of a stale feed", _posts_stopped),),
            timely=True,
        ),
    ),
    "daily_sentiment": (
        Rule(
            "no_spam_surges",
            f"No session has {SURGE_POSTS} or more of a ticker's posts excluded, when that is most "
            f"of them and over {SURGE_FACTOR} times its median of the {SURGE_DAYS} days before.",
            (never("spam surge", _spam_surges, "raw_count", "post_count"),),
        ),
    ),
}


def domain_rules(contract: Contract) -> list[Rule]:
    return [*_cutoff_rule(contract), *_TABLE_RULES.get(contract.name, ())]


def _cutoff_rule(contract: Contract) -> list[Rule]:
    """For any table that holds both a cutoff and the time of a post."""
    names = contract.schema.names()
    probes = tuple(
        never(f"{time} is after the cutoff", pl.col(time) > pl.col("cutoff"), time, "cutoff")
        for time in ("created_at", "latest_post_at")
        if time in names and "cutoff" in names
    )
    description = "No post counts for a session whose cutoff it came after."
    return [Rule("posts_before_cutoff", description, probes, blocking=True)] if probes else []


def timely_tables() -> list[str]:
    return [table for table, rules in _TABLE_RULES.items() if any(rule.timely for rule in rules)]
