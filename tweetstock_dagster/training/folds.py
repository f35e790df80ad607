"""Walk-forward folds: by date across all tickers, and purged by the outcome's horizon."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import polars as pl

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.training.dataset import USABLE


@dataclass(frozen=True)
class Fold:
    """Trains on every session to `train_until`. The final fit has no number and no test end."""

    number: int | None
    train_until: date
    test_from: date
    test_until: date | None

    def train(self, rows: pl.DataFrame, target: str) -> pl.DataFrame:
        known = pl.col(target).is_not_null()
        return rows.filter(USABLE, known, pl.col("session") <= self.train_until)

    def test(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The fold's rows, also the latest ones, whose outcomes may not be known yet."""
        until = self.test_until or date.max
        return rows.filter(USABLE, pl.col("session").is_between(self.test_from, until))


def split(rows: pl.DataFrame, target: str, settings: Settings) -> list[Fold]:
    """The test folds in order, then the final fit, which takes over at the latest priced session.

    Every training outcome is known a session before the fold's first cutoff.
    """
    models = settings.models
    gap = models.target(target).horizon
    sessions = rows.filter(USABLE)["session"].unique().sort().to_list()
    earliest = models.min_train_sessions + gap
    needed = earliest + models.folds + 1
    if len(sessions) < needed:
        prices = "intraday bars" if models.target(target).moment == "hour" else "prices"
        raise TooLittleData(
            f"{target} needs {needed} sessions with {prices} and a working feed of posts, and the "
            f"lake has {len(sessions)}. Ingest more posts, and {prices} for the same days."
        )
    final = len(sessions) - 1
    first = min(math.ceil(len(sessions) * models.first_train_share), final - models.folds)
    first = max(first, earliest)
    if learn_until := settings.lexicon.learn_until:
        # The lexicon has seen labelled posts up to that day, so no earlier session is a fair test.
        first = max(first, bisect_right(sessions, learn_until))
        if first > final - models.folds:
            raise TooLittleData(
                f"Testing needs {models.folds + 1} sessions after lexicon.learn_until "
                f"({learn_until}), and the lake has {len(sessions) - first}. Set an earlier day."
            )
    starts = [first + (final - first) * n // models.folds for n in range(models.folds + 1)]
    tests = [
        Fold(number, sessions[start - gap - 1], sessions[start], sessions[end - 1])
        for number, (start, end) in enumerate(pairwise(starts), 1)
    ]
    return [*tests, Fold(None, sessions[final - gap - 1], sessions[final], None)]
