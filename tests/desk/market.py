"""A market whose every surprise is planted on a known day."""

import random
from datetime import date, timedelta

import polars as pl

from tests.report.lakes import HOSTILE
from tests.support import bars
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.calendar import sessions
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources.ledger.frames import ingest_frames

CALENDAR = sessions(MarketSettings(), date(2021, 1, 4), date(2021, 7, 30))
SPIKE, MONDAY, LAST = date(2021, 7, 14), date(2021, 7, 26), date(2021, 7, 30)
# The feed is down in these sessions, and comes back at 11:00 in the next.
OUTAGE, RETURN = [date(2021, 6, day) for day in (7, 8, 9)], date(2021, 6, 10)
# Posts in a session, and the hours from the open between which they come.
USUAL = {
    "BIG": (60, -17, 6.5),
    "MOOD": (30, -17, 6.5),
    "NIGHT": (10, -10, -2),
    "NOON": (10, 2, 6),
    "BRK-B": (3, -17, 6.5),
    "^GSPC": (3, -17, 6.5),
}
TICKERS = sorted([*USUAL, "THIN", "TWO", "MUTE"])
ODD_TEXTS = [
    f"{HOSTILE} $BIG crushed earnings",
    "$MOOD upgraded.\n$BIG  downgraded, $NOON upgraded",
    "$BIG $AA $BB $CC $DD $EE",
    "$OTHER breakout",
]


def at(day, hours):
    """The time so many hours after a session's open."""
    return CALENDAR.filter(session=day)["opens_at"].item() + timedelta(hours=hours)


def planted_posts():
    rng, rows = random.Random(0), []

    def add(day, ticker, count, first=-17, last=6.5, words=("watching", "good", "bad")):
        start, end = at(day, first), at(day, last)
        for n in range(count):
            time = start + (end - start) * (n + rng.random()) / count
            rows.append((time, f"${ticker} {words[n % len(words)]}"))

    for number, day in enumerate(CALENDAR["session"]):
        for ticker, (count, first, last) in USUAL.items():
            if (ticker, day) == ("MOOD", SPIKE):
                add(day, ticker, count, words=["downgraded, crash, bearish"])
            else:
                add(day, ticker, count + rng.randint(-2, 2), first, last)
        add(day, "TWO", 2, **({"words": ["breakout, rally, bullish"]} if day == SPIKE else {}))
        add(day, "THIN", 3 if day == SPIKE else number % 5 == 0)
        if number and (days_off := (day - CALENDAR["session"][number - 1]).days - 1):
            add(day, "BIG", 45 * days_off, -17.4 - 24 * days_off, -18)
    add(SPIKE, "BIG", 240, words=["takeover", "watching"])
    rows += [(at(SPIKE, 1), text) for text in ODD_TEXTS]
    frame = pl.DataFrame(rows, ["created_at", "text"], orient="row").sort("created_at")
    frame = frame.with_columns(post_id=pl.format("{}", pl.row_index() + 10**18), is_repost=False)
    is_lost = pl.col("created_at").is_between(at(date(2021, 6, 4), 6.5), at(RETURN, 1.5))
    return frame.with_columns(author="post_id").remove(is_lost)


def planted_prices():
    rng = random.Random(1)
    closes = ([100 + 5 * rng.random() for _ in CALENDAR["session"]] for _ in TICKERS)
    return pl.concat(
        bars(name, some, "2021-01-04") for name, some in zip(TICKERS, closes, strict=True)
    )


def lake_until(path, end=None, stages=("feed_gaps", "session_tweets", "listings")):
    """The market as it was known at a time."""
    end = end or at(LAST, 6.5)
    lake = Lake.open(path).configure(
        {
            "models": {"names": ["nb"], "folds": 2, "compare_swn": False},
            "evaluation": {"draws": 200},
            "market": {"names": {"BIG": ["Biggins Corp"]}},
        }
    )
    closed = CALENDAR.filter(pl.col("closes_at") <= end)
    prices = planted_prices().join(closed, "session", "semi")
    ingest_frames(lake, "planted", planted_posts().filter(pl.col("created_at") <= end), prices)
    build(lake, stages=stages)
    return lake
