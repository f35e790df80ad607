"""The regularised fit behind learning: how far each entry should move from its prior score."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import optimize, sparse, special

from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.sentiment.words import Words

# The log-odds of "bullish" that a sum of 1 stands for.
LOG_ODDS = 2.0
# How far an entry is expected to move, in log-odds. Cross-validation picks one, given the labels.
SPREADS = (0.15, 0.25, 0.4, 0.6, 0.9, 1.4)
DEFAULT_SPREAD = 0.9
MIN_TO_VALIDATE, MAX_TO_VALIDATE, FOLDS = 300, 30_000, 4
# The same for the factor on all of an origin's entries.
TRUST_SPREAD = 0.3
PAIR_SPREAD = 0.7
# Neutral labels mostly say what to ignore, so together they weigh less than either side.
NEUTRAL_WEIGHT = 0.5


@dataclass(frozen=True)
class _Problem:
    """Log-odds are `prior + features @ weights`, and the weights have one normal prior."""

    features: sparse.csr_array
    prior: np.ndarray
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "_Problem":
        return _Problem(self.features[rows], self.prior[rows], self.labels[rows])

    def loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The log loss with balanced classes, and its gradient. A neutral label is even odds."""
        counts = np.bincount(self.labels + 1, minlength=3)
        shares = np.array([1, NEUTRAL_WEIGHT, 1]) * (counts > 0)
        importance = (shares / shares.sum() * counts.sum() / np.maximum(counts, 1))[self.labels + 1]
        odds, target = self.prior + self.features @ weights, (self.labels + 1) / 2
        loss = (importance * (np.logaddexp(0, odds) - target * odds)).sum()
        return float(loss), (importance * (special.expit(odds) - target)) @ self.features

    def solve(self, spread: float, start: np.ndarray) -> np.ndarray:
        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self.loss(weights)
            return loss + np.square(weights / spread).sum() / 2, gradient + weights / spread**2

        return optimize.minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-8).x


def _best_spread(problem: _Problem) -> float:
    if len(problem.labels) < MIN_TO_VALIDATE:
        return DEFAULT_SPREAD
    rows = np.random.default_rng(0).permutation(len(problem.labels))[:MAX_TO_VALIDATE]
    losses = np.zeros(len(SPREADS))
    for held in np.array_split(rows, FOLDS):
        train, test = problem.take(np.setdiff1d(rows, held)), problem.take(held)
        weights = np.zeros(problem.features.shape[1])
        for i, spread in enumerate(SPREADS):
            weights = train.solve(spread, weights)
            losses[i] += test.loss(weights)[0]
    return SPREADS[losses.argmin()]


def fit(
    scorer: Scorer, words: Words, labels: np.ndarray, spread: float | None = None
) -> pl.DataFrame:
    """The scorer's entries, whose best score is `score * trust + change`.

    `trust` is shared by an origin: labels on general chat, say, can lower all market terms at once.
    """
    entries, hits = scorer.entries, scorer.hits(words)
    seen, column = np.unique(hits.entry, return_inverse=True)
    counts = sparse.csr_array((hits.factor, (hits.row, column)), shape=(len(labels), len(seen)))
    scale = np.where(entries["pair"].to_numpy()[seen], PAIR_SPREAD, 1.0)

    origins, origin = np.unique(entries["origin"].rank("dense").to_numpy(), return_inverse=True)
    by_origin = sparse.csr_array(
        (scorer.weights(hits) * LOG_ODDS, (hits.row, origin[hits.entry])),
        shape=(len(labels), len(origins)),
    )
    features = sparse.hstack([counts * scale, by_origin * TRUST_SPREAD], format="csr")
    problem = _Problem(features, by_origin.sum(axis=1), labels)
    weights = problem.solve(spread or _best_spread(problem), np.zeros(features.shape[1]))

    trust = np.maximum(1 + weights[len(seen) :] * TRUST_SPREAD, 0)[origin]
    change = np.zeros(len(entries))
    change[seen] = weights[: len(seen)] * scale / LOG_ODDS
    return entries.with_columns(trust=trust, change=change)
