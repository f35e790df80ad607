import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from benchmarks.sentiment import bigram_regression
from tweetstock_dagster.sentiment import polarity
from tweetstock_dagster.sentiment.build import corpora
from tweetstock_dagster.sentiment.learning import adapt, new_words
from tweetstock_dagster.sentiment.lexicons import shipped, unlearned
from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.sentiment.scoring import read


def labelled(*groups):
    """Posts from (phrase, label, count), padded with words that mean nothing."""
    generator, padding = np.random.default_rng(0), [f"pad{c}" for c in "abcdefghijklmnop"]
    rows = [
        (" ".join([*generator.choice(padding, 3), phrase, "today"]), label)
        for phrase, label, count in groups
        for _ in range(count)
    ]
    return pl.DataFrame(rows, schema=["text", "label"], orient="row")


def meanings(labels, *texts):
    return list(map(polarity, Scorer(adapt(shipped("sswn"), labels)).score(read(texts))))


def test_a_few_labels_teach_new_words_and_spare_the_rest():
    labels = labelled(("zorbly", 1, 8), ("quaffle", -1, 8))
    found = meanings(labels, "zorbly", "quaffle", "not zorbly", "bullish", "bearish", "today")
    assert found == ["positive", "negative", "negative", "positive", "negative", "neutral"]


def test_labels_can_reverse_a_shipped_term():
    labels = labelled(("moon", -1, 200), ("crash", 1, 200))
    assert meanings(labels, "moon", "crash") == ["negative", "positive"]


def test_an_inflection_starts_from_its_base():
    found = new_words(shipped("sswn"), read(["plunged zorbly"] * 2))
    base = shipped("sswn").filter(term="plunge")["score"].item()
    assert dict(found.select("term", "score").rows()) == {"plunged": base, "zorbly": 0}


def test_word_order_is_learned():
    labels = labelled(("zig zag", 1, 40), ("zag zig", -1, 40))
    assert meanings(labels, "zig zag", "zag zig") == ["positive", "negative"]


def test_a_mostly_bullish_feed_leaves_common_words_neutral():
    labels = labelled(("zorbly", 1, 400), ("quaffle", -1, 30))
    assert meanings(labels, "today", "quaffle today") == ["neutral", "negative"]


def test_neutral_labels_quieten_a_term():
    labels = labelled(("rocket", 0, 200), ("zorbly", 1, 100), ("quaffle", -1, 100))
    assert meanings(labels, "pada padb padc rocket today") == ["neutral"]


@pytest.mark.parametrize("label", [-1, 0, 1])
def test_one_class_teaches_nothing(label):
    assert_frame_equal(adapt(shipped("sswn"), labelled(("zorbly", label, 30))), shipped("sswn"))


@pytest.mark.parametrize("texts", [["", "$AAPL"], ["zorbly", "quaffle"], ["up", "up"]])
def test_labels_with_nothing_to_learn_do_no_harm(texts):
    labels = pl.DataFrame({"text": texts, "label": [1, -1]})
    assert meanings(labels, "bullish", "bearish") == ["positive", "negative"]


def test_the_order_and_repeats_of_labels_do_not_matter():
    labels = labelled(("zorbly up", 1, 200), ("quaffle up", -1, 200))
    lexicon = adapt(shipped("sswn"), labels)
    again = adapt(shipped("sswn"), pl.concat([labels.reverse(), labels.head(9)]))
    assert_frame_equal(lexicon, again, check_exact=True)
    assert not lexicon.select("term", "pos").is_duplicated().any()


@pytest.mark.slow
def test_8000_labels_beat_a_bigram_regression(shared):
    posts = corpora.sentiment140(shared / "data/labelled").sample(fraction=1, shuffle=True, seed=1)
    train, test = posts.head(8000), posts.slice(8000)
    ours = roc_auc_score(test["label"], Scorer(adapt(unlearned(), train)).score(read(test["text"])))
    assert ours > max(0.84, roc_auc_score(test["label"], bigram_regression(train, test["text"])))
