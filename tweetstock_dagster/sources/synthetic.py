"""A seeded synthetic market: invented tickers, posts and prices, with a planted signal."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain, islice, product
from pathlib import Path
from string import ascii_uppercase
from typing import Literal

import numpy as np
import polars as pl

from tweetstock_dagster.lake.columns import LEVELS
from tweetstock_dagster.market import calendar
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources import synthetic_moments

START = date(2021, 1, 4)
_BULLISH = [
    "looking bullish",
    "strong breakout 🚀",
    "great earnings beat",
    "buying more, love it",
    "upgraded, excellent outlook",
    "new highs, nice rally 📈",
]
_BEARISH = [
    "looking bearish",
    "ugly breakdown 📉",
    "terrible earnings miss",
    "selling it all, awful",
    "downgraded, weak outlook",
    "new lows, nasty crash",
]
# The same words either way, so that only their order tells the direction.
_ORDERED = ["sellers then buyers", "buyers then sellers"]
_FILLER = """chart desk morning week quarter sector session screen tape note meeting product store
    factory supplier customer filing conference podcast article thread monday tuesday noon coffee
    train office window lunch calendar region division software hardware website interview
    schedule memo table""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Market:
    """Frames with the columns of `raw_tweets`, `prices` and `intraday_prices`."""

    posts: pl.DataFrame
    prices: pl.DataFrame
    intraday: pl.DataFrame | None = None


def symbols(count: int) -> list[str]:
    endings = chain(*(product(ascii_uppercase, repeat=letters) for letters in (2, 3)))
    return [f"ZZ{''.join(ending)}" for ending in islice(endings, count)]


def market(
    seed: int = 0,
    tickers: int = 4,
    sessions: int = 500,
    accuracy: float | Sequence[float] = 0.8,
    posts: int = 10,
    signal: Literal["words", "order"] = "words",
    noise: bool = False,
    moments: bool = False,
) -> Market:
    """Prices with drift and a common factor, and about `posts` posts a ticker and session.

    A session's mood agrees with the next session's move with probability `accuracy` (one for all,
    or one for each ticker), so 0.5 is no signal. `noise` adds spam, reposts, an outage and a split.
    `moments` adds hourly bars. In the tickers that have a signal, the night's attention then
    foretells the day's volume and range, and an hour's posts the next hour's move and volume.
    """
    rng = np.random.default_rng(seed)
    names = np.array(symbols(tickers))
    days = calendar.sessions(MarketSettings(), START, START + timedelta(2 * sessions + 9))
    days = days.head(sessions + 2)
    common = rng.normal(0.0004, 0.008, (sessions + 2, 1))
    returns = common + rng.normal(0, 0.012, (sessions + 2, tickers))
    prices = _prices(rng, names, days["session"][1:-1], returns[1:-1])
    agrees = rng.random((sessions, tickers)) < np.asarray(accuracy)
    bullish = (returns[2:] > 0) == agrees
    feed = _posts(rng, names, days["cutoff"][:-1], bullish, posts, signal)
    if noise:
        prices = _with_split(prices, names[0])
    hours = None
    if moments:
        accuracies = np.broadcast_to(accuracy, tickers)
        prices = synthetic_moments.after_the_night(prices, feed, days, names[accuracies > 0.5])
        prices, hours = synthetic_moments.in_hours(rng, prices, days, accuracies)
        feed = pl.concat([feed, _hourly_posts(rng, names, hours, signal)])
        hours = hours.drop("foretold", "bullish")
    if noise:
        feed = _with_noise(rng, feed, names)
    ids = (pl.int_range(pl.len()) + 10**18).cast(pl.String)
    feed = feed.sort("created_at", maintain_order=True)
    return Market(feed.with_columns(post_id=ids, language=pl.lit("en")), prices, hours)


def write_files(sample: Market, folder: Path) -> None:
    """Saves the market as a user would have it: Twitter v1.1 JSON lines and Yahoo CSV."""
    folder.mkdir(parents=True, exist_ok=True)
    tweets = sample.posts.select(
        "text",
        created_at=pl.col("created_at").dt.strftime("%a %b %d %H:%M:%S +0000 %Y"),
        id_str="post_id",
        user=pl.struct(screen_name="author"),
        lang="language",
        retweet_count=0,
    )
    lines = (json.dumps(tweet) + "\n" for tweet in tweets.iter_rows(named=True))
    (folder / "synthetic_posts.jsonl").write_text("".join(lines))
    for (ticker,), bars in sample.prices.group_by("ticker"):
        bars = bars.drop("ticker").rename({"session": "date"})
        bars.rename(lambda name: name.replace("_", " ").title()).write_csv(folder / f"{ticker}.csv")
    if sample.intraday is not None:
        stamp = pl.col("starts_at").dt.convert_time_zone("America/New_York").dt.strftime("%F %T%:z")
        for (ticker,), bars in sample.intraday.group_by("ticker"):
            bars = bars.select(stamp.alias("datetime"), *LEVELS, "volume")
            bars.rename(str.title).write_csv(folder / f"{ticker}_1h.csv")


def _prices(
    rng: np.random.Generator, names: np.ndarray, sessions: pl.Series, returns: np.ndarray
) -> pl.DataFrame:
    close = rng.uniform(40, 200, len(names)) * np.cumprod(1 + returns, axis=0)
    opening = close / (1 + returns) * (1 + 0.3 * returns + rng.normal(0, 0.002, returns.shape))
    wicks = 1 + np.abs(rng.normal(0, 0.004, (2, *returns.shape)))
    bars = {
        "open": opening,
        "high": np.maximum(opening, close) * wicks[0],
        "low": np.minimum(opening, close) / wicks[1],
        "close": close,
        "adj_close": close,
        "volume": rng.lognormal(14, 0.3, returns.shape).astype(np.int64),
    }
    return pl.DataFrame(
        {
            "ticker": np.tile(names, len(sessions)),
            "session": np.repeat(sessions.to_numpy(), len(names)),
            **{name: values.ravel().round(6) for name, values in bars.items()},
        }
    )


def _posts(
    rng: np.random.Generator,
    names: np.ndarray,
    cutoffs: pl.Series,
    bullish: np.ndarray,
    mean_count: int,
    signal: str,
) -> pl.DataFrame:
    counts = 1 + rng.poisson(mean_count - 1, bullish.size)
    session, ticker = np.divmod(np.repeat(np.arange(bullish.size), counts), len(names))
    size = len(session)
    is_bullish = bullish[session, ticker] == (rng.random(size) < 0.92)
    up, down = (_BULLISH, _BEARISH) if signal == "words" else (_ORDERED[:1], _ORDERED[1:])
    opinion = np.where(is_bullish, rng.choice(up, size), rng.choice(down, size))
    seconds = cutoffs.dt.epoch("s").to_numpy()
    parts = pl.DataFrame(
        {
            "ticker": names[ticker],
            "opinion": np.where(rng.random(size) < 0.85, opinion, "watching"),
            **{f"filler{n}": rng.choice(_FILLER, size) for n in range(4)},
            "author": rng.integers(2000, size=size),
            "second": rng.integers(seconds[session] + 1, seconds[session + 1] + 1),
        }
    )
    return parts.select(
        created_at=pl.from_epoch("second").dt.cast_time_unit("us").dt.replace_time_zone("UTC"),
        text=pl.format(
            "${} {} {}: {}, {} {}", "ticker", "filler0", "filler1", "opinion", "filler2", "filler3"
        ),
        author=pl.format("synthetic_{}", "author"),
        is_repost=False,
    )


def _hourly_posts(
    rng: np.random.Generator, names: np.ndarray, hours: pl.DataFrame, signal: str
) -> pl.DataFrame:
    """A post in the hour before each of those that are `foretold`."""
    coming = hours[len(names) :]
    starts = hours["starts_at"].gather_every(len(names))
    bullish = coming["bullish"].to_numpy().reshape(-1, len(names))
    return _posts(rng, names, starts, bullish, 1, signal).filter(coming["foretold"])


def _with_noise(rng: np.random.Generator, posts: pl.DataFrame, names: np.ndarray) -> pl.DataFrame:
    def some(share: float, text: pl.Expr, is_repost: bool = False) -> pl.DataFrame:
        chosen = posts.filter(rng.random(len(posts)) < share)
        return chosen.with_columns(
            pl.col("created_at") + timedelta(minutes=7),
            text=text,
            author=pl.format("synthetic_echo_{}", pl.int_range(pl.len()) % 300),
            is_repost=is_repost,
        )

    cashtag, number = pl.col("text").str.extract(r"^\S+", 0), pl.int_range(pl.len())
    advert = "{} join our winning alerts room free today, gains of {}% https://example.invalid/{}"
    stuffed = " ".join(f"${name}" for name in [*names[:4], "ZZZY", "ZZZZ"])
    posts = pl.concat(
        [
            posts,
            some(0.12, pl.format("RT @{}: {}", "author", "text"), is_repost=True),
            some(0.06, pl.format(advert, cashtag, number, number)),
            some(0.02, pl.format(f"Top movers, list {{}}: {stuffed}", number)),
        ]
    )
    time = pl.col("created_at")
    outage = time.min() + (time.max() - time.min()) * 0.4
    return posts.remove(time.is_between(outage, outage + timedelta(days=7)))


def _with_split(prices: pl.DataFrame, ticker: str) -> pl.DataFrame:
    """A 4:1 split half-way, which the adjusted close allows for."""
    before = (pl.col("ticker") == ticker) & (pl.int_range(pl.len()) < pl.len() // 2)
    return prices.with_columns(
        pl.col("open", "high", "low", "close") * pl.when(before).then(4).otherwise(1)
    )
