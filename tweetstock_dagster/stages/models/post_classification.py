"""The SSWN paper's comparison of classifiers on labelled posts."""

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models.columns import EMBEDDINGS, MODEL, SCORE_SECONDS, TRAIN_SECONDS
from tweetstock_dagster.stages.models.study import study
from tweetstock_dagster.training import dataset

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


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.training.post_classification import classify

    results = classify(lake.read("labelled_posts"), dataset.settings_for(lake).models)
    return Output({"post_classification": POST_CLASSIFICATION.from_records(list(results))})


STAGE = study(compute, tables=(POST_CLASSIFICATION,), deps=("labelled_posts",))
