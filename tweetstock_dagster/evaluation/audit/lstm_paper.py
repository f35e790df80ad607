"""The LSTM paper's leak: a day's subsets, which share its outcome, on both sides of the split."""

from functools import partial

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.evaluation.audit import protocol
from tweetstock_dagster.evaluation.audit.protocol import TARGET, Forecaster
from tweetstock_dagster.evaluation.metrics import Record
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.models import registry
from tweetstock_dagster.settings.models import ModelSettings
from tweetstock_dagster.training import dataset, subsets

PUBLISHED_ACCURACY = 0.7614
DAYS = 48
SUBSETS = 100
# The paper's subsets held about twelve posts. A sampled feed would then seldom have two in a day.
MIN_POSTS = 4
TRAIN_SHARE, TEST_SHARE = 0.7, 0.2


def study(lake: Lake, rows: pl.DataFrame) -> list[Record]:
    """The ticker with the most posts, as the paper took Apple, under both protocols."""
    settings = dataset.settings_for(lake)
    random = np.random.default_rng(settings.evaluation.seed)
    ticker, days = _busiest(lake, rows)
    text_models: dict[str, tuple[str, Forecaster]] = {
        "linear": ("TF-IDF and logistic regression, in place of the LSTM", _linear),
        "lstm": ("LSTM", partial(_lstm, settings.models)),
    }
    model, forecaster = text_models[settings.evaluation.audit_text_model]
    placebo = days.with_columns(pl.Series(TARGET, random.permutation(days.height) % 2))
    records = []
    for variant, sessions in (("real", days), ("placebo", placebo)):
        samples = sessions.explode("subsets")
        of = f"{ticker}'s subsets" + (
            "" if variant == "real" else ", each day's outcome drawn at random"
        )
        row = partial(
            protocol.record, settings=settings, paper="lstm", variant=variant, model=model
        )
        records += [
            row(
                protocol.walk_forward(forecaster, samples, settings),
                protocol="walk_forward",
                description=f"{of}, split by date and pooled by day.",
            ),
            row(
                _shuffled(forecaster, samples, random),
                protocol="paper",
                description=f"{of}, shuffled 70/20/10 within each run of about {DAYS} days.",
                published_accuracy=PUBLISHED_ACCURACY if variant == "real" else None,
            ),
        ]
    return records


def _busiest(lake: Lake, rows: pl.DataFrame) -> tuple[str, pl.DataFrame]:
    """The ticker, and its sessions that have an outcome and words, each cut into subsets.

    Excluded posts are put back, since the paper describes no removal of duplicates or spam.
    """
    rows = rows.filter(dataset.USABLE, pl.col("post_count") > 0).drop_nulls(TARGET)
    if rows.is_empty():
        raise TooLittleData("It needs a ticker with posts, and prices for the days after them.")
    totals = rows.group_by("ticker").agg(pl.col("post_count").sum())
    ticker = totals.sort("post_count", "ticker", descending=[True, False])["ticker"][0]
    words = lake.scan("clean_tweets").select("post_id", "tokens")
    posts = lake.scan("session_tweets").filter(ticker=ticker).join(words, "post_id").collect()
    cut = subsets.cut(posts, SUBSETS, MIN_POSTS)
    days = rows.filter(ticker=ticker).select("ticker", "session", "has_price", "feed_down", TARGET)
    return ticker, subsets.attach(days, cut).drop_nulls("subsets")


def _shuffled(
    forecaster: Forecaster, samples: pl.DataFrame, random: np.random.Generator
) -> pl.DataFrame:
    """The paper's experiment had 48 days, so it is repeated on each such run of the history."""
    count = samples["session"].n_unique()
    run = (pl.col("session").rank("dense") - 1) * max(1, count // DAYS) // count
    tested = []
    for part in samples.with_columns(run=run).partition_by("run"):
        shuffled = part[random.permutation(part.height)]
        train = shuffled.head(round(TRAIN_SHARE * part.height))
        test = shuffled.tail(round(TEST_SHARE * part.height))
        validation = shuffled[train.height : part.height - test.height]
        tested.append(protocol.holdout(partial(forecaster, validation=validation), train, test))
    return pl.concat(tested)


def _linear(
    train: pl.DataFrame, test: pl.DataFrame, validation: pl.DataFrame | None = None
) -> np.ndarray:
    """It has no epochs to choose, so it leaves the validation rows unused."""
    model = make_pipeline(
        TfidfVectorizer(analyzer=list), LogisticRegression(alpha=0.1, max_iter=1000)
    )
    model.fit(train["subsets"].to_list(), train[TARGET].to_numpy())
    return model.predict_proba(test["subsets"].to_list())[:, 1]


def _lstm(
    settings: ModelSettings,
    train: pl.DataFrame,
    test: pl.DataFrame,
    validation: pl.DataFrame | None = None,
) -> np.ndarray:
    """Without validation rows, it stops early on the last training dates."""

    def with_outcomes(samples: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
        alone = pl.col("subsets").implode().over(pl.int_range(pl.len()), mapping_strategy="explode")
        return samples.with_columns(alone), samples[TARGET].to_numpy()

    check = None if validation is None else with_outcomes(validation)
    model = registry.classifier("lstm", settings).fit(*with_outcomes(train), validation=check)
    return model.predict_proba(with_outcomes(test)[0])[:, 1]
