"""The price-only twin of forecasts that were made elsewhere. The daily ones need no posts."""

from datetime import date
from itertools import pairwise

import polars as pl

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.training import own_columns, panels, walk_forward
from tweetstock_dagster.training.dataset import USABLE
from tweetstock_dagster.training.folds import Fold

# Every model has the same twin for a continuous target, unless it reads sequences.
_ANY_MODEL = "glm"
_REFITS = 10


def forecasts(lake: Lake, target: str, first: date, last: date) -> pl.DataFrame:
    """Walk-forward forecasts of a continuous target, from the first day with enough history."""
    about = lake.settings.models.target(target)
    rows = (
        panels.at(lake, "hour") if about.moment == "hour" else panels.of_prices(lake, about.moment)
    )
    rows = own_columns.with_outcome(lake, rows, target)
    sessions = rows.filter(USABLE)["session"].unique().sort()
    trained = rows.filter(USABLE).drop_nulls(target)["session"].unique().sort()
    needed = lake.settings.models.min_train_sessions
    if len(trained) < needed:
        raise TooLittleData(f"The price twin needs {needed} sessions to learn from.")
    earliest = sessions.search_sorted(trained[needed - 1]) + about.horizon + 1
    start = max(sessions.search_sorted(first), earliest)
    end = max(sessions.search_sorted(last, side="right"), start)
    edges = sorted({start + (end - start) * n // _REFITS for n in range(_REFITS + 1)})
    folds = [
        Fold(number, sessions[begin - about.horizon - 1], sessions[begin], sessions[stop - 1])
        for number, (begin, stop) in enumerate(pairwise(edges), 1)
    ]
    return walk_forward.predict(rows, _ANY_MODEL, target, lake.settings, "prices", folds)
