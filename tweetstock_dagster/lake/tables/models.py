"""Training sets, fits and their forecasts, and the studies that run on request."""

import polars as pl

from tweetstock_dagster.lake.contract import SESSION, TICKER, Column, Contract
from tweetstock_dagster.lake.tables.features import CUTOFF
from tweetstock_dagster.settings.models import MODEL_NAMES, TARGETS

MODEL = Column("model", pl.String, "The model's name.", required=True, values=MODEL_NAMES)
TARGET = Column("target", pl.String, "The label that is forecast.", required=True, values=TARGETS)
FEATURES = Column(
    "features",
    pl.String,
    "`posts` for the model proper, `prices` for its price-only twin, `swn` with SWN for SSWN.",
    required=True,
    values=("posts", "prices", "swn"),
)
FIT_ID = Column("fit_id", pl.String, "The fit's id in `trained_models`.", required=True)
FOLD = Column("fold", pl.Int64, "The walk-forward fold, from 1; null for the final fit.", low=1)
PROBABILITY = Column("probability", pl.Float64, "The probability that the label is 1.", True, 0, 1)
EMBEDDINGS = Column(
    "embeddings", pl.String, "The word vectors' source: a GloVe file's name, or `training posts`."
)
TRAIN_SECONDS = Column("train_seconds", pl.Float64, "Time spent fitting.", low=0)
SCORE_SECONDS = Column("score_seconds", pl.Float64, "Time spent scoring the test rows.", low=0)

TRAINING_SETS = Contract(
    "training_sets",
    "One row per subset of a ticker's kept posts in a session. Subsets share the session's label.",
    (
        TICKER,
        SESSION,
        Column("subset", pl.Int64, "The subset's place in time order, from 0.", True, 0),
        Column("posts", pl.Int64, "Posts in the subset.", required=True, low=1),
        Column("tokens", pl.List(pl.String), "The posts' words, in order.", required=True),
        Column("post_lengths", pl.List(pl.Int64), "How many words each post has.", required=True),
    ),
    key=("ticker", "session", "subset"),
    files_by="ticker",
)

TRAINED_MODELS = Contract(
    "trained_models",
    "One row per fit: each walk-forward fold, and the final fit that scores new sessions.",
    (
        FIT_ID,
        MODEL,
        TARGET,
        FEATURES,
        FOLD,
        Column("ticker", pl.String, "The ticker of a per-ticker fit; null when pooled."),
        Column("train_from", pl.Date, "The first training session.", required=True),
        Column("train_until", pl.Date, "The last training session.", required=True),
        Column("test_from", pl.Date, "The first session that the fit may score.", required=True),
        Column("test_until", pl.Date, "The fold's last session; null for the final fit."),
        Column("train_rows", pl.Int64, "Ticker-sessions trained on.", required=True, low=1),
        Column("inputs", pl.List(pl.String), "The columns that it reads.", required=True),
        EMBEDDINGS,
        Column("epochs", pl.Int64, "The epoch that early stopping kept, for a network.", low=1),
        Column("seed", pl.Int64, "The random seed.", required=True),
        Column("settings", pl.String, "The `[models]` settings, as JSON.", required=True),
        Column("table_versions", pl.String, "Its input tables' versions, as JSON.", required=True),
        Column("file", pl.String, "The saved estimator, relative to the lake.", required=True),
        TRAIN_SECONDS,
        SCORE_SECONDS,
    ),
    key=("fit_id",),
    files_by="model",
)

FOLD_PREDICTIONS = Contract(
    "fold_predictions",
    "One row per walk-forward test forecast: of each model, its price-only twin and its SWN form.",
    (MODEL, TARGET, FEATURES, TICKER, SESSION, PROBABILITY, FOLD, FIT_ID, CUTOFF),
    key=("model", "target", "features", "ticker", "session"),
    files_by="model",
)

PREDICTIONS = Contract(
    "predictions",
    "One row per model, target, ticker and session, always from a fit on earlier sessions. "
    "A row is made at its session's cutoff, and forecasts what follows.",
    (
        MODEL,
        TARGET,
        TICKER,
        SESSION,
        PROBABILITY,
        FOLD,
        FIT_ID,
        CUTOFF,
        Column(
            "stale_posts",
            pl.Boolean,
            "The feed was down, or the ticker had no kept post in the last three sessions.",
            required=True,
        ),
        Column("stale_prices", pl.Boolean, "The session has no price yet.", required=True),
    ),
    key=("model", "target", "ticker", "session"),
    files_by="model",
)

CLOSE_FORECASTS = Contract(
    "close_forecasts",
    "One row per regressor, ticker and test session: its forecast of the next adjusted close.",
    (
        MODEL,
        TICKER,
        SESSION,
        FOLD,
        Column("last_close", pl.Float64, "The session's adjusted close.", required=True, low=0),
        Column("forecast", pl.Float64, "The forecast of the next one.", required=True),
        Column("actual", pl.Float64, "The next adjusted close.", required=True, low=0),
    ),
    key=("model", "ticker", "session"),
)

NEXT_CLOSE = Contract(
    "next_close",
    "One row per regressor and ticker: walk-forward errors in the next adjusted close, as shares "
    "of the last close, beside the forecast 'same as the last close'.",
    (
        MODEL,
        Column("ticker", pl.String, "The ticker, or `(all)`.", required=True),
        Column("forecasts", pl.Int64, "Test rows.", required=True, low=1),
        Column("mae", pl.Float64, "The model's mean absolute error.", True, 0),
        Column("rmse", pl.Float64, "The model's root mean squared error.", True, 0),
        Column("last_close_mae", pl.Float64, "The MAE of the last close.", True, 0),
        Column("last_close_rmse", pl.Float64, "The RMSE of the last close.", True, 0),
    ),
    key=("model", "ticker"),
)

POST_CLASSIFICATION = Contract(
    "post_classification",
    "One row per model and lexicon: how well it classifies the held-out 30% of labelled posts.",
    (
        MODEL,
        Column("lexicon", pl.String, "The source of word scores.", True, values=("swn", "sswn")),
        Column("train_posts", pl.Int64, "Posts trained on.", required=True, low=1),
        Column("test_posts", pl.Int64, "Posts tested on.", required=True, low=1),
        Column("majority_accuracy", pl.Float64, "Always saying the commoner class.", True, 0, 1),
        Column("accuracy", pl.Float64, "The share classified correctly.", True, 0, 1),
        Column("precision", pl.Float64, "Precision for positive posts.", True, 0, 1),
        Column("recall", pl.Float64, "Recall of positive posts.", True, 0, 1),
        Column("f1", pl.Float64, "F1 for positive posts.", True, 0, 1),
        Column("auc", pl.Float64, "The area under the ROC curve.", True, 0, 1),
        Column("roc_fpr", pl.List(pl.Float64), "The ROC curve's false positive rates.", True),
        Column("roc_tpr", pl.List(pl.Float64), "The ROC curve's true positive rates.", True),
        EMBEDDINGS,
        TRAIN_SECONDS,
        SCORE_SECONDS,
    ),
    key=("model", "lexicon"),
)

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
