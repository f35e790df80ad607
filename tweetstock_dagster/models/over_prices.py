"""A continuous forecast: a linear price model, plus what any learner finds in the posts.

The learner sees only the part of the posts that prices do not explain, and learns only what the
price model missed. So each model nests its twin, and gains nothing from posts that echo prices.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import RidgeCV

from tweetstock_dagster.lake.columns import ACROSS_TICKERS
from tweetstock_dagster.models import features, inputs
from tweetstock_dagster.models.registry import Recipe


class OverPrices(RegressorMixin, BaseEstimator):
    """Reads columns of a frame. With no `posts` and no `learner`, it is the twin.

    With many tickers, the weights come from comparing those of one `cutoff`, and the `market`
    columns then set the level that they share.
    """

    def __init__(
        self, prices: Sequence[str], market: Sequence[str], posts: Sequence[str], learner: Any
    ) -> None:
        self.prices = prices
        self.market = market
        self.posts = posts
        self.learner = learner

    @property
    def columns(self) -> list[str]:
        return [*self.prices, *self.market, *self.posts]

    def fit(self, X: pl.DataFrame, y: Any) -> Self:
        groups = X["cutoff"].rank("dense").to_numpy() - 1
        across = np.median(np.bincount(groups)) >= ACROSS_TICKERS
        if not across:
            groups = np.zeros_like(groups)
        self.price_scaler_ = inputs.on_columns(self.prices).fit(X)
        self.market_scaler_ = None if across else inputs.on_columns(self.market).fit(X)
        terms, outcomes = _centred(self._terms(X), groups), _tamed(_centred(y, groups))
        self.weights_ = RidgeCV(inputs.PENALTIES).fit(terms, outcomes).coef_

        if self.posts:
            self.post_scaler_ = inputs.on_columns(self.posts).fit(X)
            posts = _centred(self.post_scaler_.transform(X), groups)
            self.echo_ = np.linalg.lstsq(terms.T @ terms, terms.T @ posts, rcond=1e-10)[0]
            missed = outcomes - terms @ self.weights_
            self.scale_ = missed.std() or 1.0
            self.news_mean_ = self._news(X).mean(axis=0)
            self.learner.fit(self._frame(X, posts - terms @ self.echo_), missed / self.scale_)

        left = y - self._without_level(X)
        self.intercept_, self.level_ = left.mean(), None
        if across:
            # A moment is one observation of the level, however many tickers it has.
            _, firsts = np.unique(groups, return_index=True)
            levels = np.bincount(groups, left) / np.bincount(groups) - self.intercept_
            self.level_ = inputs.on_columns(self.market, RidgeCV(inputs.PENALTIES))
            self.level_.fit(X.select(self.market)[firsts], levels)
        return self

    def predict(self, X: pl.DataFrame) -> np.ndarray:
        level = 0 if self.level_ is None else self.level_.predict(X)
        return self._without_level(X) + self.intercept_ + level

    def _without_level(self, X: pl.DataFrame) -> np.ndarray:
        forecast = self._terms(X) @ self.weights_
        if self.posts:
            news = self._frame(X, self._news(X) - self.news_mean_)
            forecast += self.scale_ * self.learner.predict(news)
        return forecast

    def _terms(self, X: pl.DataFrame) -> np.ndarray:
        """The squares catch what posts echo of prices in other ways than in proportion."""
        prices = self.price_scaler_.transform(X)
        market = [] if self.market_scaler_ is None else [self.market_scaler_.transform(X)]
        return np.hstack([prices, prices**2 / 2, *market])

    def _news(self, X: pl.DataFrame) -> np.ndarray:
        return self.post_scaler_.transform(X) - self._terms(X) @ self.echo_

    def _frame(self, X: pl.DataFrame, news: np.ndarray) -> pl.DataFrame:
        """Rounded, or the learner's scaler would blow up a column that is only rounding error."""
        return pl.DataFrame(news.round(9), list(self.posts), orient="row").hstack(X[["session"]])


def build(recipe: Recipe) -> OverPrices:
    model = recipe.settings.model(recipe.name)
    prices = features.of_ticker(recipe.moment)
    posts = features.added(recipe.moment, recipe.features, recipe.settings.features)
    if model.reads_sequences:
        prices, posts = inputs.with_lags(prices), inputs.with_lags(posts)
    learner = model.module().learner(recipe, posts) if posts else None
    return OverPrices(prices, features.of_market(recipe.moment), posts, learner)


def _centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    totals = np.apply_along_axis(lambda column: np.bincount(groups, column), 0, values)
    return values - (totals.T / np.bincount(groups)).T[groups]


def _tamed(outcomes: np.ndarray) -> np.ndarray:
    limit = inputs.MAX_DEVIATIONS * outcomes.std()
    return outcomes.clip(-limit, limit)
