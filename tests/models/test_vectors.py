import zipfile

import numpy as np
import polars as pl
import pytest

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.models import vectors
from tweetstock_dagster.models.encoding import FIRST_WORD, Sequences
from tweetstock_dagster.training import dataset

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
