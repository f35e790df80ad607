"""Labelled posts as the SSWN paper's classifiers see them. Only training posts teach a step."""

from itertools import chain, pairwise

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from tweetstock_dagster.models import encoding, vectors
from tweetstock_dagster.models.encoding import Sequences
from tweetstock_dagster.sentiment import learning, lexicons, scoring
from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.settings.models import ModelSettings
from tweetstock_dagster.training.subsets import POST_END

SCORED_WORDS = 30
CROSS_FOLDS = 4


def with_scores(train: pl.DataFrame, test: pl.DataFrame, lexicon: str) -> pl.DataFrame:
    """The training posts, then the test posts, with the lexicon's `words`, `scores` and `score`.

    SSWN adapts to the training posts alone. Each of those is scored by a lexicon that has not seen
    it, or a classifier would trust the scores more than new posts deserve.
    """
    if lexicon == "swn":
        return _scored(pl.concat([train, test]), lexicons.shipped("swn"))
    # The shipped SSWN has learned from public labelled sets, which may be these very posts.
    prior = lexicons.unlearned()
    parts = [train[part] for part in np.array_split(np.arange(train.height), CROSS_FOLDS)]
    taught = [*(pl.concat(parts[:n] + parts[n + 1 :]) for n in range(CROSS_FOLDS)), train]
    return pl.concat(
        _scored(posts, learning.adapt(prior, seen.select("text", "label")))
        for posts, seen in zip([*parts, test], taught, strict=True)
    )


def _scored(posts: pl.DataFrame, lexicon: pl.DataFrame) -> pl.DataFrame:
    scorer, words = Scorer(lexicon), scoring.read(posts["text"])
    spelled = words.split.distinct.gather(words.split.codes).to_list()
    lists = [spelled[start:end] for start, end in pairwise(words.split.offsets)]
    return posts.with_columns(
        words=pl.Series(lists, dtype=pl.List(pl.String)),
        scores=scorer.word_scores(words),
        score=scorer.score(words),
    )


def score_matrix(posts: pl.DataFrame) -> sparse.csr_array:
    """The post's score and its scored words' in order, zero-padded, with the two signs apart."""
    scores = pl.col("scores").list.filter(pl.element() != 0)
    by_place = (scores.list.get(n, null_on_oob=True).alias(str(n)) for n in range(SCORED_WORDS))
    values = posts.select("score", *by_place).fill_null(0).to_numpy().clip(-1, 1)
    return sparse.csr_array(np.hstack([values.clip(0), (-values).clip(0)]))


def tfidf(stems: pl.Series, train_rows: int) -> sparse.csr_array:
    """TF-IDF of stems and their bigrams."""
    texts = stems.list.join(" ").to_list()
    vectorizer = TfidfVectorizer(
        token_pattern=r"\S+", ngram_range=(1, 2), max_features=20_000, sublinear_tf=True
    )
    return sparse.csr_array(vectorizer.fit(texts[:train_rows]).transform(texts))


def mean_vectors(
    tokens: pl.Series, train_rows: int, settings: ModelSettings
) -> tuple[np.ndarray, str]:
    """The direction of each post's mean word vector, and the vectors' source."""
    lstm, train = settings.lstm, tokens.head(train_rows)
    words = encoding.vocabulary(train, lstm.vocabulary)
    table, source = vectors.initial(
        Sequences.encode(train, words), words, lstm.dimensions, lstm.glove_file, settings.seed
    )
    texts = Sequences.encode(tokens, words)
    bounds = np.append(texts.starts, len(texts.ids))
    counts = sparse.csr_array(
        (np.ones(len(texts.ids)), texts.ids, bounds), (len(tokens), len(table))
    )
    return normalize(counts @ table), source


def token_sequences(posts: pl.DataFrame) -> pl.DataFrame:
    """The RNN's input: the words, each scored one followed by its rounded score as a token."""

    def marked(words: list[str], scores: list[float]) -> list[str]:
        marks = (f"<{score:+.1f}>" if abs(score) >= 0.05 else None for score in scores)
        return [*filter(None, chain.from_iterable(zip(words, marks, strict=True))), POST_END]

    return pl.DataFrame({"subsets": [[marked(*post)] for post in posts["words", "scores"].rows()]})
