"""Takes out of a sample what the prices, and the groups, already explain."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from tweetstock_dagster.evaluation.study.grid import ACROSS, Grid, centred, group_products, ranks
from tweetstock_dagster.parallel import THREADS

# One wild value in a control must not use up its weight.
_LIMIT = 5


class Controls:
    """Each control as it is and as a rank, so that it also catches what is not linear in it.

    Across tickers, sectors split each session's group.
    """

    def __init__(self, grid: Grid, names: Sequence[str], axis: int) -> None:
        self._axis = axis
        self._parts = grid.sectors if axis == ACROSS else [slice(None)]
        self._values = np.zeros((2 * len(names), *grid.shape))
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(partial(_prepare, grid, axis), names, *np.split(self._values, 2)))
        self._flat = self._values.reshape(len(self._values), -1)
        self._squares = self._flat @ self._flat.T

    def left_over(self, asked: Sequence[np.ndarray], kept: np.ndarray) -> list[np.ndarray]:
        """What least squares on the kept cells cannot explain of some matrices."""
        values = np.stack([self._within_groups(each, kept) for each in asked])
        flat = values.reshape(len(values), -1)
        squares = self._squares_within_groups(kept)
        weights = np.linalg.lstsq(squares, self._flat @ flat.T, rcond=1e-10)[0]
        flat -= weights.T @ self._flat
        return [self._within_groups(each, kept) for each in values]

    def _within_groups(self, values: np.ndarray, kept: np.ndarray) -> np.ndarray:
        return np.hstack([centred(values[:, p], kept[:, p], self._axis) for p in self._parts])

    def _squares_within_groups(self, kept: np.ndarray) -> np.ndarray:
        """From the whole grid's, since centring the controls anew would be most of the study."""
        left_out = self._flat[:, np.flatnonzero(~kept)]
        squares = self._squares - left_out @ left_out.T
        for part in self._parts:
            counted = kept[:, part].astype(float)
            sums = group_products(self._values[:, :, part], counted, self._axis)
            squares -= (sums / counted.sum(self._axis).clip(1)) @ sums.T
        return squares


def _prepare(grid: Grid, axis: int, name: str, scaled: np.ndarray, ranked: np.ndarray) -> None:
    """Fills in a control's two forms. They stay 0 where it is not known, or if it is constant."""
    values = grid.matrix(name)
    known = np.isfinite(values)
    present = values[known]
    if present.size and (spread := present.std()):
        scaled[known] = ((present - present.mean()) / spread).clip(-_LIMIT, _LIMIT)
        share = (ranks(values, known, axis) + 1) / (known.sum(axis, keepdims=True) + 1)
        np.multiply(share - 0.5, known, out=ranked)
