"""Sentiment-specific word vectors, after the unified model of Tang et al. (2014).

Vectors of context alone put "buy" beside "sell". Here a small network reads three words at a time
and scores how natural they are, and how bullish. A real window must be more natural than one whose
middle word is random, and further to its post's side.
"""

import numpy as np
import polars as pl
from scipy import sparse

from tweetstock_dagster.models.encoding import FIRST_WORD, PADDING, Sequences
from tweetstock_dagster.sentiment import NEUTRAL_BAND
from tweetstock_dagster.training.subsets import POST_END

SIGNALS = {"sswn": "SSWN's calls", "labels": "the labels"}
HIDDEN, BATCH, EPOCHS, MAX_WINDOWS, LEARNING_RATE = 20, 512, 5, 500_000, 0.1
# The weight of the sentiment's loss; the rest is the context's.
SENTIMENT_SHARE = 0.5


def specialised(
    vectors: np.ndarray, texts: pl.Series, encoded: Sequences, labels: np.ndarray | None, seed: int
) -> np.ndarray:
    """The vectors after learning from the texts' `labels` (0 or 1), or else from SSWN's calls."""
    tokens = texts.explode(empty_as_null=False).alias("token")
    is_end = (tokens == POST_END).to_numpy()
    opens = np.roll(is_end, 1)
    opens[encoded.starts] = True
    post = opens.cumsum() - 1
    if labels is None:
        sides = _calls(tokens, post)[post]
    else:
        sides = np.repeat(np.where(labels > 0, 1, -1), encoded.lengths)

    ids = np.where(is_end, PADDING, encoded.ids)
    left = np.where(opens, PADDING, np.roll(ids, 1))
    right = np.where(np.roll(opens, -1), PADDING, np.roll(ids, -1))
    used = (sides != 0) & (ids >= FIRST_WORD)
    windows, sides = np.column_stack([left, ids, right])[used], sides[used]
    if len(np.unique(sides)) < 2:
        return vectors
    return _trained(vectors, windows, sides, np.random.default_rng(seed))


def _calls(tokens: pl.Series, post: np.ndarray) -> np.ndarray:
    """The shipped SSWN's call on each post: -1, 0 or 1."""
    from tweetstock_dagster.sentiment.lexicons import shipped_scorer
    from tweetstock_dagster.sentiment.scoring import read

    words = pl.DataFrame({"post": post, "token": tokens.replace(POST_END, "")})
    posts = words.group_by("post", maintain_order=True).agg(pl.col("token").str.join(" "))
    scores = shipped_scorer("sswn").score(read(posts["token"]))
    return np.sign(scores).astype(int) * (np.abs(scores) >= NEUTRAL_BAND)


def _trained(
    vectors: np.ndarray, windows: np.ndarray, sides: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """AdaGrad on the two hinge losses, with both sides drawn equally often."""
    table, width = vectors.copy(), 3 * vectors.shape[1]
    hidden = random.normal(0, width**-0.5, (width, HIDDEN)).astype(np.float32)
    output = random.normal(0, HIDDEN**-0.5, (HIDDEN, 2)).astype(np.float32)
    squares = [np.full_like(weights, 1e-6) for weights in (table, hidden, output)]
    chance = 0.5 / np.where(sides > 0, (sides > 0).sum(), (sides < 0).sum())
    batches = max(min(EPOCHS * len(sides), MAX_WINDOWS) // BATCH, EPOCHS)

    for batch in random.choice(len(sides), (batches, BATCH), p=chance):
        real, corrupt = windows[batch], windows[batch]
        corrupt[:, 1] = random.integers(FIRST_WORD, len(table), BATCH)
        ids = np.vstack([real, corrupt])
        inputs = table[ids].reshape(2 * BATCH, width)
        units = np.clip(inputs @ hidden, -1, 1)
        scores = units @ output
        signs = np.column_stack([np.ones(BATCH), sides[batch]])
        falls_short = signs * (scores[:BATCH] - scores[BATCH:]) < 1
        slope = -signs * falls_short * [1 - SENTIMENT_SHARE, SENTIMENT_SHARE] / BATCH

        by_score = np.vstack([slope, -slope]).astype(np.float32)
        by_unit = by_score @ output.T * (np.abs(units) < 1)
        rows, which = np.unique(ids.ravel(), return_inverse=True)
        uses = sparse.csr_array((np.ones(ids.size, np.float32), (which, np.arange(ids.size))))
        by_word = uses @ (by_unit @ hidden.T).reshape(ids.size, -1)
        for weights, square, part, gradient, rate in (
            (table, squares[0], rows, by_word, LEARNING_RATE),
            (hidden, squares[1], ..., inputs.T @ by_unit, LEARNING_RATE * width**-0.5),
            (output, squares[2], ..., units.T @ by_score, LEARNING_RATE * HIDDEN**-0.5),
        ):
            square[part] += gradient**2
            weights[part] -= rate * gradient / np.sqrt(square[part])
    return table
