"""The LSTM's sweeps and grid."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from tweetstock_dagster.engine import versions
from tweetstock_dagster.engine.stage import Output, Scope
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models.code import model_versions
from tweetstock_dagster.stages.models.columns import (
    EMBEDDINGS,
    TARGET,
    TRAIN_SECONDS,
)
from tweetstock_dagster.stages.models.study import study

if TYPE_CHECKING:
    from tweetstock_dagster.training.tuning import Study

TUNING_TRIALS = Contract(
    "tuning_trials",
    "One row per LSTM configuration tried, scored on validation sessions that precede every test.",
    (
        Column("trial_id", pl.String, "The study, and the configuration.", required=True),
        Column("study", pl.String, "A hash of the data, code and untuned settings.", required=True),
        TARGET,
        Column(
            "sweeps",
            pl.List(pl.String),
            "The sweeps that it is part of; `current` marks the lake's own configuration.",
            required=True,
        ),
        Column("dropout", pl.Float64, "The dropout rate.", True, 0, 1),
        Column("batch_size", pl.Int64, "Subsets per gradient step.", required=True, low=1),
        Column("units", pl.Int64, "The size of the hidden state.", required=True, low=1),
        Column("bidirectional", pl.Boolean, "Whether it reads both ways.", required=True),
        Column("layers", pl.Int64, "Stacked LSTM layers.", required=True, low=1),
        Column("max_subsets", pl.Int64, "Subsets a day: 1 is no cut, null one post each.", low=1),
        Column("min_posts", pl.Int64, "The fewest posts in a subset.", required=True, low=1),
        Column("validation_from", pl.Date, "The first validation session.", required=True),
        Column("validation_until", pl.Date, "The last validation session.", required=True),
        Column("validation_rows", pl.Int64, "Validation ticker-sessions with posts.", True, 1),
        Column("validation_loss", pl.Float64, "Their cross-entropy, which picks.", True, 0),
        Column("validation_accuracy", pl.Float64, "Their accuracy.", True, 0, 1),
        Column("epochs", pl.Int64, "The epoch that early stopping kept.", required=True, low=1),
        EMBEDDINGS,
        TRAIN_SECONDS,
    ),
    key=("trial_id",),
)


def compute(lake: Lake, scope: Scope) -> Iterator[Output]:
    from tweetstock_dagster.training.tuning import Study

    code = f"{versions.of_modules(lake)[__name__]} {model_versions(lake)['lstm']}"
    return _outputs(Study.of(lake, code=code))


def _outputs(search: Study) -> Iterator[Output]:
    """The table after each trial, and then the finished one."""
    trials = search.finished()
    waiting = search.waiting(trials)
    left, total = len(waiting), len(search.wanted)
    for row in search.run(waiting):
        trials = TUNING_TRIALS.concat([trials, TUNING_TRIALS.from_records([row])])
        left -= 1
        note = f"Trial {total - left} of {total}: loss {row['validation_loss']:.4f}"
        yield Output({"tuning_trials": trials}, {"note": note}, unfinished=True)
    note = f"The time is up, with {left} trials to go. `tweetstock tune` carries on from here."
    yield Output({"tuning_trials": trials}, {"note": note} if left else {})


STAGE = study(
    compute,
    tables=(TUNING_TRIALS,),
    deps=("feature_panel", "feed_gaps", "labels", "session_tweets", "clean_tweets"),
)
