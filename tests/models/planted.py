"""Rows like those of `training.dataset.load`, with a planted signal and no lake."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from tweetstock_dagster.models import inputs
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.training.subsets import POST_END


def settings(**models):
    return Settings().override({"models": models})


def rows(seed=0, tickers=4, sessions=500, accuracy=0.8, text=None, posts=5):
    """The sentiment columns agree with the label at the rate `accuracy`; all else is noise.

    With `text`, posts have filler, and telling "words" or two words in a telling "order".
    """
    random = np.random.default_rng(seed)
    size = tickers * sessions
    label = random.integers(2, size=size)
    mood = np.where(random.random(size) < accuracy, label, 1 - label)
    names = {*inputs.sequence_columns("posts"), *inputs.sequence_columns("swn")}
    columns = {name: random.normal(size=size) for name in sorted(names)}
    for name in ("sswn_mean", "sswn_weighted_mean"):
        columns[name] = 0.4 * columns[name] + 2 * mood - 1
    frame = pl.DataFrame(columns).with_columns(
        ticker=pl.Series([f"T{n % tickers}" for n in range(size)]),
        session=pl.Series([date(2020, 1, 1) + timedelta(n // tickers) for n in range(size)]),
        has_price=True,
        feed_down=False,
        direction_1d=label,
    )
    if text:
        subsets = [[[w for _ in range(posts) for w in _post(random, up, text)]] for up in mood]
        frame = frame.with_columns(subsets=pl.Series(subsets))
    return frame


def _post(random, up, text):
    words = [f"w{n}" for n in random.zipf(1.3, 5) % 300]
    if text == "order":
        signal = ["bulls", "beat", "bears"][:: 1 if up else -1]
    else:
        signal = [f"{'good' if up else 'bad'}{random.integers(6)}"] * int(random.random() < 0.6)
    place = random.integers(6)
    return [*words[:place], *signal, *words[place:], POST_END]


def accuracy(forecasts, frame):
    both = forecasts.join(frame, ("ticker", "session"))
    return ((both["probability"] > 0.5) == both["direction_1d"]).mean()
