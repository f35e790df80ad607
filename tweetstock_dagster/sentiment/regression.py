"""The regularised fit behind learning: how far each entry should move from its prior score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import optimize, sparse, special
from threadpoolctl import threadpool_limits

from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.sentiment.words import Words

# The log-odds of "bullish" that a sum of 1 stands for.
LOG_ODDS = 2.0
# How far an entry is expected to move, in log-odds. Cross-validation picks one, given the labels.
SPREADS = (0.1, 0.2, 0.3, 0.45, 0.65, 1.0)
DEFAULT_SPREAD = 0.65
MIN_TO_VALIDATE, MAX_TO_VALIDATE, FOLDS = 300, 30_000, 4
# Relative to that: a pair of words, and the factor on all the entries of one origin.
PAIR_SPREAD, TRUST_SPREAD = 0.7, 0.3
# Neutral labels mostly say what to ignore, so together they weigh less than either side.
NEUTRAL_WEIGHT = 0.5


@dataclass(frozen=True)
class _Problem:
    """A row for each label. `counts` has a column for each entry, `priors` for each origin."""

    counts: sparse.csr_array
    priors: sparse.csr_array
    labels: np.ndarray
    is_pair: np.ndarray

    def take(self, rows: np.ndarray) -> _Problem:
        return _Problem(self.counts[rows], self.priors[rows], self.labels[rows], self.is_pair)

    @cached_property
    def target(self) -> np.ndarray:
        """The chance of "bullish" to aim for: a neutral label is even odds."""
        return (self.labels + 1) / 2

    @cached_property
    def importance(self) -> np.ndarray:
        """Balances the classes, so that a mostly bullish feed does not make every word bullish."""
        sizes = np.bincount(self.labels + 1, minlength=3)
        shares = np.array([1, NEUTRAL_WEIGHT, 1]) * (sizes > 0)
        return (shares / shares.sum() * sizes.sum() / np.maximum(sizes, 1))[self.labels + 1]

    @cached_property
    def freedom(self) -> np.ndarray:
        """An entry that is used by one side more than by the other may move further."""
        up, down = (
            (self.importance * side) @ (self.counts > 0) + 1
            for side in (self.target, 1 - self.target)
        )
        lean = np.abs(np.log(up / up.sum() / (down / down.sum())))
        return (lean + 0.25) * np.where(self.is_pair, PAIR_SPREAD, 1)

    def loss(self, change: np.ndarray, trust: np.ndarray) -> tuple[float, np.ndarray]:
        """The log loss, and its slope by each row's sum."""
        odds = LOG_ODDS * (self.counts @ change + self.priors @ trust)
        loss = (self.importance * (np.logaddexp(0, odds) - self.target * odds)).sum()
        return float(loss), LOG_ODDS * self.importance * (special.expit(odds) - self.target)

    def solve(self, spread: float) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's change and each origin's trust, searched in units of their spreads."""
        entries, origins = self.counts.shape[1], self.priors.shape[1]
        units = spread * np.append(self.freedom / LOG_ODDS, np.full(origins, TRUST_SPREAD))

        def unpack(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            change, extra_trust = np.split(steps * units, [entries])
            return change, 1 + extra_trust

        def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
            loss, slope = self.loss(*unpack(steps))
            gradient = np.append(slope @ self.counts, slope @ self.priors) * units
            return loss + np.square(steps).sum() / 2, gradient + steps

        start = np.zeros(len(units))
        return unpack(optimize.minimize(objective, start, jac=True, method="L-BFGS-B").x)


def _best_spread(problem: _Problem) -> float:
    if len(problem.labels) < MIN_TO_VALIDATE:
        return DEFAULT_SPREAD
    rows = np.random.default_rng(0).permutation(len(problem.labels))[:MAX_TO_VALIDATE]
    folds = [
        (problem.take(np.setdiff1d(rows, held)), problem.take(held))
        for held in np.array_split(rows, FOLDS)
    ]
    best, least = SPREADS[0], np.inf
    for spread in SPREADS:
        loss = sum(test.loss(*train.solve(spread))[0] for train, test in folds)
        if loss >= least:
            break
        best, least = spread, loss
    return best


def fit(
    scorer: Scorer, words: Words, labels: np.ndarray, spread: float | None = None
) -> pl.DataFrame:
    """The scorer's entries, whose best score is `score * trust + change`.

    `trust` is shared by an origin: labels on general chat, say, can lower all market terms at once.
    """
    entries, hits = scorer.entries, scorer.hits(words)
    seen, column = np.unique(hits.entry, return_inverse=True)
    origin = entries["origin"].rank("dense").to_numpy() - 1

    def matrix(values: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
        return sparse.csr_array((values, (hits.row, columns)), shape=(len(labels), width))

    problem = _Problem(
        matrix(hits.factor, column, len(seen)),
        matrix(scorer.weights(hits), origin[hits.entry], origin.max() + 1),
        labels,
        entries["pair"].to_numpy()[seen],
    )
    # On vectors this short, the threads of BLAS cost more than they save.
    with threadpool_limits(1):
        moves, trust = problem.solve(spread or _best_spread(problem))
    change = np.zeros(len(entries))
    change[seen] = moves
    return entries.with_columns(trust=np.maximum(trust, 0)[origin], change=change)
