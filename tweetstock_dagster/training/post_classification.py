"""The SSWN paper's other task: classify labelled posts, with SWN's scores and with SSWN's."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn import metrics
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import has_fit_parameter

from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.models import registry
from tweetstock_dagster.models.validation import VALIDATION_SHARE
from tweetstock_dagster.settings.models import ModelSettings
from tweetstock_dagster.text import tokens
from tweetstock_dagster.text.split import of_lists
from tweetstock_dagster.text.stemming import stems
from tweetstock_dagster.training import post_features

TEST_SHARE = 0.3
MIN_PER_CLASS = 20
ROC_RATES = np.linspace(0, 1, 101)


def split(labelled: pl.DataFrame, settings: ModelSettings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """70% and 30% of the polar posts. Copies count once, or they would sit on both sides."""
    posts = (
        labelled.filter(pl.col("label") != 0)
        .select("text", "label", tokens=tokens.tokens(pl.col("text")))
        .with_columns(wording=pl.col("tokens").list.join(" "))
        .filter(pl.col("wording") != "", pl.col("label").n_unique().over("wording") == 1)
        .sort("text")
        .unique("wording", keep="first", maintain_order=True)
    )
    posts = posts.sample(min(posts.height, settings.max_labelled_posts), seed=settings.seed)
    positive = int((posts["label"] > 0).sum())
    if min(positive, posts.height - positive) < MIN_PER_CLASS:
        raise TooLittleData(
            f"Classifying posts needs {MIN_PER_CLASS} distinct positive and as many negative "
            f"labelled posts, and the lake has {positive} and {posts.height - positive}. "
            "Add labelled text with `tweetstock ingest`."
        )
    posts = posts.with_columns(stems=stems(of_lists(posts["tokens"])))
    train, test = train_test_split(
        np.arange(posts.height),
        test_size=TEST_SHARE,
        stratify=posts["label"].to_numpy(),
        random_state=settings.seed,
    )
    return posts[train], posts[test]


def classify(labelled: pl.DataFrame, settings: ModelSettings) -> Iterator[dict[str, Any]]:
    """Rows of `post_classification`. Fits run one at a time, so that their timings compare."""
    train, test = split(labelled, settings)
    both, cut = pl.concat([train, test]), train.height
    labels = (both["label"] > 0).cast(pl.Int64).to_numpy()
    tfidf = post_features.tfidf(both["stems"], cut)
    means, source = post_features.mean_vectors(both["tokens"], cut, settings)
    for lexicon in ("swn", "sswn"):
        posts = post_features.with_scores(train, test, lexicon)
        matrix = sparse.hstack([post_features.score_matrix(posts), tfidf], "csr")
        special = {
            "elm": sparse.hstack([matrix, sparse.csr_array(means)], "csr"),
            "rnn": post_features.token_sequences(posts),
        }
        for name, model in registry.post_classifiers(settings).items():
            if name in settings.names:
                yield {
                    "model": name,
                    "lexicon": lexicon,
                    "embeddings": source if name in special else None,
                    **_measure(model, special.get(name, matrix), labels, cut),
                }


def _measure(model: Any, inputs: Any, labels: np.ndarray, cut: int) -> dict[str, Any]:
    started = time.perf_counter()
    if has_fit_parameter(model, "validation"):
        early = round(cut * (1 - VALIDATION_SHARE))
        model.fit(inputs[:early], labels[:early], validation=(inputs[early:cut], labels[early:cut]))
    else:
        model.fit(inputs[:cut], labels[:cut])
    fitted = time.perf_counter()
    if hasattr(model, "predict_proba"):
        margin = model.predict_proba(inputs[cut:])[:, 1] - 0.5
    else:
        margin = model.decision_function(inputs[cut:])
    scored = time.perf_counter()

    truth, said = labels[cut:], margin > 0
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, said, average="binary", zero_division=0
    )
    false_rates, true_rates, _ = metrics.roc_curve(truth, margin)
    return {
        "train_posts": cut,
        "test_posts": len(truth),
        "majority_accuracy": (truth == round(labels[:cut].mean())).mean(),
        "accuracy": metrics.accuracy_score(truth, said),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "auc": metrics.roc_auc_score(truth, margin),
        "roc_fpr": [0.0, *ROC_RATES.tolist()],
        "roc_tpr": [0.0, *np.interp(ROC_RATES, false_rates, true_rates).tolist()],
        "train_seconds": fitted - started,
        "score_seconds": scored - fitted,
    }
