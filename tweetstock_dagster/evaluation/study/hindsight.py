"""The correlation that ranking along time makes out of nothing.

A price ranks high among its own past and future only if it later falls. So a slow signal that
moves with an outcome seems to forecast its reversal (Stambaugh, 1999). Ranking across tickers
uses nothing of the future, and has no such bias.
"""

import numpy as np

from tweetstock_dagster.evaluation.study.grid import ACROSS
from tweetstock_dagster.evaluation.study.sample import Sample

# The formula understates the bias of a random walk, which is the worst case, by about this much.
_MARGIN = 1.8


def bias(sample: Sample, horizon: int) -> float:
    """The IC that the sample would show if its signal told nothing."""
    if sample.axis == ACROSS:
        return 0.0
    total = 0.0
    for ticker in np.flatnonzero(sample.kept.any(axis=0)):
        kept = sample.kept[:, ticker]
        x, y = sample.x_rank[kept, ticker], sample.y_rank[kept, ticker]
        memory = float(np.clip(x[1:] @ x[:-1] / (x[:-1] @ x[:-1]), 0, 1 - 1 / len(x)))
        news = x[1:] - memory * x[:-1]
        link = news @ y[:-1] / max(np.linalg.norm(news) * np.linalg.norm(y[:-1]), 1e-9)
        total -= link * horizon * (1 + 3 * memory) / np.sqrt(1 - memory**2)
    return _MARGIN * total / sample.sizes.sum()
