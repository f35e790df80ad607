"""The LSTM's sweeps and grid."""

import sys
from functools import partial
from typing import Any

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models.columns import (
    EMBEDDINGS,
    TARGET,
    TRAIN_SECONDS,
)
from tweetstock_dagster.stages.models.study import study

TUNING_TRIALS = Contract(
    "tuning_trials",
    "One row per LSTM configuration tried, scored on validation sessions that precede every test.",
    (
        Column("trial_id", pl.String, "The study, and the configuration.", required=True),
        Column("study", pl.String, "A hash of the data and the untuned settings.", required=True),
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


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training import tuning

    def save(trial: dict[str, Any]) -> None:
        others = (pl.col("trial_id") == trial["trial_id"]) | (pl.col("study") != trial["study"])
        lake.write(TUNING_TRIALS, TUNING_TRIALS.from_records([trial]), where=others)

    trials, left = tuning.tune(lake, save, partial(print, file=sys.stderr, flush=True))
    note = f"The time is up, with {left} trials to go. `tweetstock tune` carries on from here."
    return Output({"tuning_trials": trials}, {"note": note} if left else {})


STAGE = study(
    compute,
    tables=(TUNING_TRIALS,),
    deps=("feature_panel", "labels", "session_tweets", "clean_tweets"),
)
