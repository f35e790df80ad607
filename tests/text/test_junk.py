from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tests.support import posts
from tests.text.test_cleaning import clean
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.features import CleaningSettings
from tweetstock_dagster.sources import synthetic
from tweetstock_dagster.text.cleaning import clean_posts, traces

NOON = "2021-03-01T12:00:00"
REASONS = {
    "promotion": [
        "Join our free Discord for real-time alerts $TSLA",
        "$AMC our members banked 300% on this one",
        "Start your 14-day trial today $SPY",
        "$GME more picks, link in bio",
        "$NVDA best room out there https://discord.gg/abc",
        "DM me for signals $BTC",
    ],
    "trade_alert": [
        "$AAPL 150C > 148.5 | 145P < 146.2",
        "$TSLA\nCalls over 250\nPuts under 240",
        "Options watchlist for Monday: $AMD",
        "BUY $MSFT @ 300.5 SL 295 TP 310",
        "$F Entry: 12.10 Target: 13 Stop: 11.80",
        "BTO $SPY 450c 1/19 @ 1.25",
        "Trade alert: $XOM crossed its average",
    ],
    None: [
        "$NFLX ends its free trial, and subscribers are up",
        "$TSLA to join the S&P 500",
        "long $AAPL @ 150, stop 145",
        "bought $AMD calls over 100 strike, great entry",
        "$FB strong sell signal on the weekly chart",
        "free cash flow at $KO is up",
        "my picks are down today $BA",
    ],
}


def reasons(frame, **rules):
    return clean(frame, **rules)["exclusion_reason"].to_list()


@pytest.mark.parametrize(("reason", "texts"), REASONS.items())
def test_promotions_and_alerts_are_excluded_unless_turned_off(reason, texts):
    frame = posts(*((NOON, text) for text in texts))
    assert dict(zip(texts, reasons(frame), strict=True)) == dict.fromkeys(texts, reason)
    assert not any(reasons(frame, exclude_promotions=False, exclude_trade_alerts=False))


def test_the_user_blocks_and_keeps_authors():
    texts = ["$A up", "RT @SPAM: $A down", "$A link in bio", "$A link in bio!", "$A flat"]
    frame = posts(*((NOON, text) for text in texts), author=["Spam", "x", "@desk", None, None])
    found = reasons(frame, blocked_authors=["@spam"], kept_authors=["Desk"])
    assert found == ["blocked_author", "blocked_author", None, "promotion", None]
    with pytest.raises(UserError, match="desk is in blocked_authors and kept_authors"):
        Settings().override({"cleaning": {"blocked_authors": ["@Desk"], "kept_authors": ["desk"]}})


def feed(authors, seed=0, days=20):
    start, random = datetime(2021, 3, 1, tzinfo=UTC), np.random.default_rng(seed)
    seconds = np.sort(random.choice(days * 86_400, len(authors), replace=False))
    times = (start + timedelta(seconds=int(second)) for second in seconds)
    rows = ((f"{time:%FT%T}", f"$A {n}") for n, time in enumerate(times))
    return posts(*rows, author=pl.Series(authors, dtype=pl.String))


@pytest.mark.parametrize("seed", range(4))
def test_an_author_is_prolific_by_the_posts_so_far(seed):
    authors = np.random.default_rng(seed).zipf(1.5, 400).astype(str).tolist()
    frame, rules = feed(authors, seed), {"reach_days": 3, "prolific_posts": 8, "prolific_ratio": 9}
    days, expected = frame["created_at"].dt.date().to_list(), []
    for n, author in enumerate(authors):
        counts = Counter(a for a, day in zip(authors[: n + 1], days) if (days[n] - day).days <= 3)  # noqa: B905
        own = counts.pop(author)
        floods = own > 8 and len(counts) >= 10 and own * len(counts) > 9 * counts.total()
        expected.append("prolific_author" if floods else None)
    assert any(expected) and reasons(frame, **rules) == expected

    # A later piece, given only the days within reach, agrees with the whole.
    since = datetime(2021, 3, 12, tzinfo=UTC)
    within_reach = pl.col("created_at").is_between(since - timedelta(3), since, closed="left")
    later, history = frame.filter(pl.col("created_at") >= since), frame.filter(within_reach)
    piece = clean_posts(later, CleaningSettings(**rules), [traces(history)])["exclusion_reason"]
    assert piece.to_list() == expected[-len(piece) :]


@pytest.mark.parametrize("crowd", [["one"], [None], ["[deleted]"], [str(n) for n in range(12)]])
def test_a_feed_of_few_busy_or_unnamed_authors_has_none_that_is_prolific(crowd):
    assert not any(reasons(feed((crowd * 400)[:400], days=2)))


def test_a_synthetic_market_has_no_junk_of_these_kinds():
    market = synthetic.market(tickers=20, sessions=15, posts=100).posts
    assert not {"promotion", "trade_alert", "prolific_author"} & set(reasons(market))
