import zipfile

import numpy as np
import polars as pl
import pytest

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.models import sentiment_vectors, vectors
from tweetstock_dagster.models.encoding import FIRST_WORD, Sequences, vocabulary
from tweetstock_dagster.models.lstm import LSTMClassifier
from tweetstock_dagster.training import dataset
from tweetstock_dagster.training.subsets import POST_END

WORDS = ["up", "café", "absent"]
TEXTS = Sequences.encode(pl.Series([WORDS]), WORDS)
GLOVE = "<user> 9 9 9\n\x85 8 8 8\nup 0.5 -1 2\ncafé 1 2 3\r\n"


def initial(path, dimensions=3):
    return vectors.initial(TEXTS, WORDS, dimensions, str(path), seed=0)


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("glove.twitter.27B.13d.txt", "up" + " 7" * 13)
        archive.writestr("glove.twitter.27B.3d.txt", GLOVE)
    return path


def test_a_text_file_sets_the_size_and_a_zip_is_picked_from_by_it(tmp_path):
    (tmp_path / "own.txt").write_text(GLOVE, "utf-8")
    table, source = initial(tmp_path / "own.txt", dimensions=200)
    assert source == "own.txt"
    assert table[FIRST_WORD : FIRST_WORD + 2].tolist() == [[0.5, -1, 2], [1, 2, 3]]
    assert np.array_equal(initial(zipped(tmp_path / "glove.zip"))[0], table)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("none.txt", None, "no GloVe file"),
        ("prose.txt", "up we go", "not a GloVe file"),
        ("cut.txt", "up 1 2 3\ncafé 1", "no usable vectors"),
        ("other.txt", "hinauf 1 2 3", "none of the 3 words"),
        ("cut.zip", "PK", "not a GloVe file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(UserError, match=message):
        initial(tmp_path / name)


def test_a_zip_without_that_size_lists_its_files(tmp_path):
    with pytest.raises(UserError, match=r"27B\.13d\.txt"):
        initial(zipped(tmp_path / "glove.zip"), dimensions=200)


def test_the_download_is_used_unless_another_file_is_set(lake):
    def file(lake):
        return dataset.settings_for(lake).models.lstm.glove_file

    assert file(lake) is None
    (lake.root / "downloads").mkdir()
    download = zipped(lake.root / "downloads" / "glove.twitter.27B.zip")
    assert file(lake) == str(download)
    own = lake.override({"models": {"lstm": {"glove_file": "own.txt"}}})
    assert file(own) == str(lake.root / "own.txt")


def test_fitted_vectors_bring_together_words_with_the_same_neighbours():
    words = ["cat", "dog", "oil", "pet", "crude"]
    texts = pl.Series([["pet", "cat"], ["pet", "dog"], ["crude", "oil"]] * 5)
    table = vectors.fitted(Sequences.encode(texts, words), FIRST_WORD + 5, 200, seed=0)
    cat, dog, oil = table[FIRST_WORD : FIRST_WORD + 3] / np.sqrt(200)
    assert cat @ dog > 0.9 > 0.1 > abs(cat @ oil)


def opposites():
    """Posts in which "zig" and "zag" have the same neighbours, but for a word SSWN knows."""
    random, rows = np.random.default_rng(0), []
    for n in range(600):
        word, view = [("zig", "bullish"), ("zag", "bearish"), ("zug", "bullish")][n % 3]
        filler = random.choice(["desk", "table", "note", "train", "noon"], 8).tolist()
        rows.append([filler[0], word, *filler[1:], view, POST_END])
    return rows


@pytest.mark.parametrize("signal", ["sswn", "labels"])
def test_sentiment_vectors_part_words_of_opposite_posts(signal):
    rows = opposites()
    labels = np.array([row[-2] == "bullish" for row in rows]).astype(int)
    if signal == "sswn":
        # A subset holds several posts, and each has its own side.
        rows, labels = [[w for row in rows[n : n + 3] for w in row] for n in range(0, 600, 3)], None
    texts = pl.Series(rows)
    words = vocabulary(texts, 100)
    encoded = Sequences.encode(texts, words)
    general, _ = vectors.initial(encoded, words, 16, None, seed=0)
    special = sentiment_vectors.specialised(general, texts, encoded, labels, seed=0)
    zig, zag, zug = (special - general)[
        [FIRST_WORD + words.index(w) for w in ("zig", "zag", "zug")]
    ]
    assert zig @ zug > 0 > zig @ zag
    assert np.array_equal(
        special, sentiment_vectors.specialised(general, texts, encoded, labels, 0)
    )


def test_posts_of_one_side_leave_the_vectors_as_they_are():
    general = np.ones((FIRST_WORD + 3, 4), np.float32)
    assert sentiment_vectors.specialised(general, pl.Series([WORDS]), TEXTS, None, 0) is general


def test_the_lstm_takes_sentiment_vectors_and_an_older_fit_has_general_ones():
    rows = opposites()[:60]
    frame, y = pl.DataFrame({"subsets": [[row] for row in rows]}), np.arange(60) % 3 != 1
    small = {"units": 4, "dimensions": 8, "max_epochs": 1}
    fit = LSTMClassifier(**small, embeddings="sswn").fit(frame, y.astype(int), (frame, y))
    assert fit.embeddings_ == "training posts and SSWN's calls"
    assert fit.predict_proba(frame).shape == (60, 2)
