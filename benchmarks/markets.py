"""A market that is hard on a test: its posts react to what has happened, and foretell nothing.

Volatility and volume are clustered, a strong factor moves every ticker by its own beta, and each
ticker's mood and following persist. Only `ic` makes the mood tell of the next return.
"""

from datetime import timedelta

import numpy as np
import polars as pl

from tweetstock_dagster.market import calendar
from tweetstock_dagster.settings.features import MarketSettings
from tweetstock_dagster.sources import synthetic

GAP_SHARE = 0.3


def reactive_market(seed: int, tickers: int, sessions: int, ic: float = 0) -> synthetic.Market:
    random, shape = np.random.default_rng(seed), (sessions, tickers)

    def persistent(memory: float, columns: int = tickers) -> np.ndarray:
        values = random.normal(size=(sessions, columns))
        for day in range(1, sessions):
            values[day] = memory * values[day - 1] + np.sqrt(1 - memory**2) * values[day]
        return values

    unrest, mood, buzz = persistent(0.95), persistent(0.9), persistent(0.9)
    own = random.uniform(0.008, 0.02, tickers) * np.exp(0.3 * unrest)
    factor = 0.015 * np.exp(0.3 * persistent(0.95, 1)) * random.uniform(0.6, 1.4, tickers)
    night, day = (
        np.sqrt(share) * own * random.standard_t(6, shape) / np.sqrt(1.5)
        + np.sqrt(share) * factor * random.normal(size=(sessions, 1))
        for share in (GAP_SHARE, 1 - GAP_SHARE)
    )
    busy = 0.3 * unrest + 0.15 * np.abs(night + day) / own + random.normal(0, 0.2, shape)
    following = random.uniform(0.3, 2.5, tickers) * np.exp(0.3 * buzz)

    # The night's posts react to the session before, and the day's to their own.
    counts, bullish = np.zeros((2, 2, sessions, tickers), int)
    for t in range(sessions):
        for half, seen in enumerate((max(t - 1, 0), t)):
            move = np.clip((night[seen] + day[seen]) / 0.02, -3, 3)
            counts[half, t] = random.poisson(following[t] * np.exp(busy[seen] + 0.2 * abs(move)))
            counts[half, t] += half
            bullish[half, t] = random.binomial(counts[half, t], 1 / (1 + np.exp(-mood[t] - move)))
        if t + 1 < sessions:
            said = bullish[:, t].sum(axis=0) / counts[:, t].sum(axis=0)
            day[t + 1] += ic * own[t + 1] * (said - said.mean()) / (said.std() or 1)

    days = calendar.sessions(
        MarketSettings(), synthetic.START, synthetic.START + timedelta(2 * sessions + 9)
    ).head(sessions)
    grid = days.join(
        pl.DataFrame({"ticker": synthetic.symbols(tickers)}),
        how="cross",
        maintain_order="left_right",
    )
    close = 100 * np.exp(np.cumsum(night + day, axis=0))
    opening, wicks = close / np.exp(day), np.exp(np.abs(random.normal(0, own / 2, (2, *shape))))
    bars = {
        "open": opening,
        "high": np.maximum(opening, close) * wicks[0],
        "low": np.minimum(opening, close) / wicks[1],
        "close": close,
        "adj_close": close,
        "volume": np.exp(14 + busy).astype(np.int64),
    }
    prices = grid.select("ticker", "session", **{n: pl.Series(v.ravel()) for n, v in bars.items()})
    return synthetic.Market(_posts(grid, counts, bullish), prices)


def _posts(grid: pl.DataFrame, counts: np.ndarray, bullish: np.ndarray) -> pl.DataFrame:
    posts = [
        grid[np.repeat(np.arange(len(grid)), number[half].ravel())].select(
            created_at=pl.col(moment) - timedelta(hours=1),
            text=pl.format(f"${{}} {word}", "ticker"),
        )
        for half, moment in enumerate(("opens_at", "closes_at"))
        for word, number in (("bullish", bullish), ("bearish", counts - bullish))
    ]
    return pl.concat(posts).with_columns(post_id=(pl.row_index() + 10**18).cast(pl.String))
