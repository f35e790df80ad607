"""What a fit needs of its data, and the later dates on which a network stops early."""

import numpy as np
import polars as pl

from tweetstock_dagster.errors import TooLittleData

MIN_PER_CLASS = 3
VALIDATION_SHARE = 0.15


def require_both_classes(labels: np.ndarray, of: str) -> None:
    ones = int(labels.sum())
    if min(ones, len(labels) - ones) < MIN_PER_CLASS:
        raise TooLittleData(
            f"Training needs {MIN_PER_CLASS} {of} of each class, and has {ones} of class 1 and "
            f"{len(labels) - ones} of class 0."
        )


def by_date(sessions: pl.Series, gap: int) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows to train on and, `gap` sessions later, of those to validate on."""
    place = sessions.rank("dense").to_numpy().astype(int)
    count = sessions.n_unique()
    last_trained = count - max(1, round(count * VALIDATION_SHARE)) - gap
    if last_trained < 1:
        raise TooLittleData(f"A network needs {gap + 2} training sessions, and has {count}.")
    return place <= last_trained, place > last_trained + gap
