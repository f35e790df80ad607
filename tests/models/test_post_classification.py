import numpy as np
import polars as pl
import pytest

from tests.models import planted
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.errors import TooLittleData
from tweetstock_dagster.settings.models import MODEL_NAMES
from tweetstock_dagster.sources.ledger.frames import ingest_frames
from tweetstock_dagster.training import post_classification, post_features

SETTINGS = planted.settings().models


def labelled(size=400, telling=True):
    """Invented words, so that only learning can tell the classes apart."""
    random = np.random.default_rng(0)
    labels = random.choice([-1, 0, 1], size)
    moods = np.array(["zork", "meh", "blick"])[(labels if telling else labels * 0) + 1]
    filler = ["".join(letters) for letters in random.choice(list("bcdfghjklm"), (300, 5))]
    texts = [" ".join([mood, *random.choice(filler, 4)]) for mood in moods]
    return pl.DataFrame({"text": texts, "label": labels})


def test_the_split_is_70_30_without_neutral_posts_or_copies():
    posts = labelled()
    copies = posts.with_columns(text="RT @someone: " + pl.col("text").str.to_uppercase())
    train, test = post_classification.split(pl.concat([posts, copies]), SETTINGS)
    assert train.height + test.height == (posts["label"] != 0).sum()
    assert test.height / (train.height + test.height) == pytest.approx(0.3, abs=0.01)
    assert not set(train["wording"]) & set(test["wording"])


def test_one_class_says_how_many_posts_are_needed():
    with pytest.raises(TooLittleData, match=r"needs 20 .* and 0\."):
        post_classification.split(labelled().filter(label=1), SETTINGS)


@pytest.mark.slow
def test_no_post_is_scored_by_a_lexicon_that_learned_its_label():
    train, test = post_classification.split(labelled(telling=False), SETTINGS)
    scored = post_features.with_scores(train, test, "sswn")
    for part in (scored.head(train.height), scored.tail(test.height)):
        assert abs(np.corrcoef(part["score"], part["label"])[0, 1]) < 0.25


@pytest.mark.slow
def test_all_nine_classify_with_both_lexicons(lake):
    ingest_frames(lake, "labels", labels=labelled(900))
    build(lake, stages=["post_classification"])
    results = lake.read("post_classification")
    nine = set(MODEL_NAMES) - {"lstm"}
    assert set(results["model", "lexicon"].rows()) == {
        (m, x) for m in nine for x in ("swn", "sswn")
    }
    assert results["accuracy"].min() > 0.85
    for row in results.iter_rows(named=True):
        assert np.trapezoid(row["roc_tpr"], row["roc_fpr"]) == pytest.approx(row["auc"], abs=0.02)
