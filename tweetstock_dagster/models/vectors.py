"""Initial word vectors: GloVe's where there is a file, else fitted on the training posts."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from tweetstock_dagster.errors import TooLittleData, UserError
from tweetstock_dagster.models.encoding import FIRST_WORD, Sequences

FITTED = "training posts"
WINDOW = 5
# The size of a coordinate, much like GloVe's.
SCALE = 0.4


def initial(
    texts: Sequences, words: list[str], dimensions: int, glove_file: str | None, seed: int
) -> tuple[np.ndarray, str]:
    """A vector for each id, and the name of their source."""
    random, count = np.random.default_rng(seed), FIRST_WORD + len(words)
    if glove_file is None:
        # Opposites such as "buy" and "sell" share their neighbours; noise keeps them apart.
        vectors = fitted(texts, count, dimensions, seed) + random.normal(size=(count, dimensions))
        return (vectors * SCALE / np.sqrt(2)).astype(np.float32), FITTED
    path = Path(glove_file)
    if not path.is_file():
        raise UserError(f"There is no GloVe file at {path}. Fix or unset models.lstm.glove_file.")
    known = read_glove(path, frozenset(words), dimensions, path.stat().st_mtime_ns)
    vectors = random.normal(0, SCALE, (count, len(next(iter(known.values())))))
    for row, word in enumerate(words, FIRST_WORD):
        vectors[row] = known.get(word, vectors[row])
    return vectors.astype(np.float32), path.name


def fitted(texts: Sequences, count: int, dimensions: int, seed: int) -> np.ndarray:
    """A truncated SVD of the positive pointwise mutual information of nearby words."""
    text_of = np.repeat(np.arange(len(texts.lengths)), texts.lengths)
    pairs = sparse.csr_array((count, count), dtype=np.float32)
    for distance in range(1, WINDOW + 1):
        together = text_of[:-distance] == text_of[distance:]
        left, right = texts.ids[:-distance][together], texts.ids[distance:][together]
        pairs += sparse.csr_array((np.ones(len(left), np.float32), (left, right)), pairs.shape)
    both = (pairs + pairs.T).tocoo()
    totals = both.sum(axis=1)
    both.data = np.log(both.data * totals.sum() / (totals[both.row] * totals[both.col])).clip(0)
    rank = min(dimensions, count)
    axes, strengths, _ = randomized_svd(both.tocsr(), rank, n_iter=1, random_state=seed)
    vectors = normalize(axes * np.sqrt(strengths)) * np.sqrt(dimensions)
    return np.pad(vectors, ((0, 0), (0, dimensions - rank)))


@lru_cache(maxsize=1)
def read_glove(
    path: Path, words: frozenset[str], dimensions: int, modified: int = 0
) -> dict[str, np.ndarray]:
    """The vectors of `words`, streamed. `modified` keeps an edited file out of the cache."""
    wanted = {word.encode(): word for word in words}
    found: dict[str, np.ndarray] = {}
    try:
        with _open(path, dimensions) as lines:
            for line in lines:
                word, _, values = line.partition(b" ")
                if word in wanted:
                    found[wanted.pop(word)] = np.array(values.split(), np.float32)
                if not wanted:
                    break
    except (ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path} is not a GloVe file ({error}). Download it again.") from None
    if not found:
        # One thin ticker must not stop the others' fits, so this is no fatal error.
        raise TooLittleData(
            f"{path} has none of the {len(words)} words in the training posts, and the LSTM needs "
            "at least one. Ingest more posts, or fix or unset models.lstm.glove_file."
        )
    sizes = {len(vector) for vector in found.values()}
    if len(sizes) != 1 or 0 in sizes or not np.isfinite(np.stack([*found.values()])).all():
        raise UserError(
            f"{path} has no usable vectors for the posts' words. A GloVe file has a word and its "
            "numbers on each line, all of one length. Fix or unset models.lstm.glove_file."
        )
    return found


@contextmanager
def _open(path: Path, dimensions: int) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        with path.open("rb") as lines:
            yield lines
        return
    with zipfile.ZipFile(path) as archive:
        texts = [name for name in archive.namelist() if name.endswith(".txt")]
        sized = [name for name in texts if name.endswith(f".{dimensions}d.txt")]
        if not sized and len(texts) != 1:
            raise UserError(
                f"{path} has no file of {dimensions} dimensions. Set models.lstm.dimensions for "
                f"one of these: {', '.join(texts)}."
            )
        with archive.open((sized or texts)[0]) as lines:
            yield lines
