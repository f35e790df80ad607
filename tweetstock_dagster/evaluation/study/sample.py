"""The cells on which one signal meets one outcome, and the groups that they are compared in."""

from functools import cached_property

import numpy as np

from tweetstock_dagster.evaluation.study.grid import ACROSS, ALONG_TIME, ranks, standard
from tweetstock_dagster.lake.columns import ACROSS_TICKERS

MIN_RANKED = 3


class Sample:
    """`x` and `y` are matrices of a grid. Groups in which either does not vary are left out."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        kept = np.isfinite(x) & np.isfinite(y)
        tickers = kept.sum(axis=1)
        is_wide = tickers.any() and np.median(tickers[tickers > 0]) >= ACROSS_TICKERS
        self.x, self.y, self.axis = x, y, ACROSS if is_wide else ALONG_TIME
        self.peers = kept.sum(self.axis, keepdims=True)
        kept &= self.peers >= MIN_RANKED
        self.x_place = ranks(x, kept, self.axis)
        self.x_rank = standard(self.x_place, kept, self.axis)
        self.y_rank = standard(ranks(y, kept, self.axis), kept, self.axis)
        for ranked in (self.x_rank, self.y_rank):
            kept &= ranked.any(self.axis, keepdims=True)
        self.kept = kept
        sizes = kept.sum(axis=1)
        self.sessions = np.flatnonzero(sizes)
        self.sizes = sizes[self.sessions]

    def products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The sum of their products in each session. One of them is 0 outside the sample."""
        return np.vecdot(first, second)[self.sessions]

    @cached_property
    def rank_ic(self) -> np.ndarray:
        """Across tickers, each session's Spearman correlation. Along time, its share in theirs."""
        return self.products(self.x_rank, self.y_rank) / self.sizes
