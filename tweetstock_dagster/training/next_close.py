"""The SSWN paper's regression of the next close, walk-forward, beside "same as the last close".

The models learn the return. A price level would not carry over between tickers or years.
"""

from collections.abc import Iterator

import polars as pl

from tweetstock_dagster.lake.columns import ALL_TICKERS
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models import registry
from tweetstock_dagster.training import dataset, folds, walk_forward
from tweetstock_dagster.training.walk_forward import Task

RETURN = "forward_return_1d"


def forecasts(lake: Lake) -> Iterator[pl.DataFrame]:
    rows = dataset.load(lake)
    tests = folds.split(rows, RETURN, lake.settings)[:-1]
    tasks = [
        task
        for model in registry.regressors(lake.settings.models)
        for task in walk_forward.plan(rows, model, RETURN, lake.settings, "posts", tests)
    ]
    return walk_forward.side_by_side(_forecast, tasks, lake.settings)


def errors(closes: pl.DataFrame) -> pl.DataFrame:
    """Rows of `next_close`: for each ticker, and for all together."""
    miss = (pl.col("forecast") - pl.col("actual")) / pl.col("last_close")
    move = pl.col("actual") / pl.col("last_close") - 1
    figures = {
        "forecasts": pl.len(),
        "mae": miss.abs().mean(),
        "rmse": miss.pow(2).mean().sqrt(),
        "last_close_mae": move.abs().mean(),
        "last_close_rmse": move.pow(2).mean().sqrt(),
    }
    pooled = closes.with_columns(ticker=pl.lit(ALL_TICKERS))
    return pl.concat([closes, pooled]).group_by("model", "ticker").agg(**figures)


def _forecast(task: Task) -> pl.DataFrame:
    train, test = task.fold.train(task.rows, RETURN), task.fold.test(task.rows).drop_nulls(RETURN)
    if test.is_empty() or train["session"].n_unique() < task.settings.min_train_sessions:
        return pl.DataFrame()
    model = registry.regressors(task.settings)[task.model].fit(train, train[RETURN].to_numpy())
    close = pl.col("adj_close")
    return test.with_columns(
        model=pl.lit(task.model),
        fold=task.fold.number,
        last_close=close,
        forecast=close * (1 + pl.Series(model.predict(test))),
        actual=close * (1 + pl.col(RETURN)),
    )
