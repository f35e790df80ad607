"""The columns that the models' tables share."""

import polars as pl

from tweetstock_dagster.lake.contract import UTC, Column

MODEL = Column("model", pl.String, "The model's name.", required=True)
TARGET = Column("target", pl.String, "The outcome that is forecast.", required=True)
FEATURES = Column(
    "features",
    pl.String,
    "`posts` for the model proper, `prices` for its price-only twin, `swn` with SWN for SSWN.",
    required=True,
    values=("posts", "prices", "swn"),
)
FIT_ID = Column("fit_id", pl.String, "The fit's id in `trained_models`.", required=True)
FOLD = Column("fold", pl.Int64, "The walk-forward fold, from 1; null for the final fit.", low=1)
PROBABILITY = Column(
    "probability",
    pl.Float64,
    "The probability that the outcome is 1; null for a continuous target.",
    low=0,
    high=1,
)
FORECAST = Column("forecast", pl.Float64, "A continuous target's expected value; else null.")
CUTOFF = Column("cutoff", UTC, "The forecast's moment: it uses nothing later.", required=True)
EMBEDDINGS = Column(
    "embeddings", pl.String, "The word vectors' source: a GloVe file's name, or `training posts`."
)
TRAIN_SECONDS = Column("train_seconds", pl.Float64, "Time spent fitting.", low=0)
SCORE_SECONDS = Column("score_seconds", pl.Float64, "Time spent scoring the test rows.", low=0)
