"""Adapts a lexicon to labelled posts.

This is a logistic regression whose features are the scorer's own hits, and whose prior is the
lexicon. So its weights are lexicon entries, and the scorer applies exactly what was fitted.
"""

import polars as pl

from tweetstock_dagster.sentiment import regression
from tweetstock_dagster.sentiment.lexicons import COLUMNS
from tweetstock_dagster.sentiment.scorer import PAIR, Scorer, adjacent
from tweetstock_dagster.sentiment.scoring import read
from tweetstock_dagster.sentiment.words import Words

# A new word or pair needs this many posts, and only the most frequent of each are tried.
MIN_POSTS = 2
MAX_CANDIDATES = 100_000
# Smaller changes are noise, and would only make the table larger.
MIN_CHANGE = 0.002


def can_teach(labels: pl.DataFrame) -> bool:
    """With one class only, nothing tells its words from everyone's."""
    return labels["label"].n_unique() > 1


def adapt(lexicon: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """The lexicon after learning from `text` and `label` (-1, 0 or 1): old terms move, and the
    labels' words and pairs of words join. What changed has the origin "learned"."""
    if not can_teach(labels):
        return lexicon.select(COLUMNS)
    labels = labels.select("text", "label").unique().sort("text", "label")
    words = read(labels["text"])
    candidates = pl.concat([new_words(lexicon, words), _new_pairs(words)])
    candidates = candidates.join(lexicon, on=["term", "pos"], how="anti")
    scorer = Scorer(pl.concat([lexicon.select(COLUMNS), candidates]))
    fitted = regression.fit(scorer, words, labels["label"].to_numpy())
    changed = fitted.filter(pl.col("change").abs() >= MIN_CHANGE).select(
        "term",
        pos=pl.when("pair").then(pl.lit(PAIR)).otherwise(pl.lit("any")),
        score=(pl.col("score") * pl.col("trust") + pl.col("change")).clip(-1, 1),
        origin=pl.lit("learned"),
    )
    trust = fitted.select("origin", "trust").unique()
    trusted = lexicon.join(trust, on="origin", how="left").with_columns(
        (pl.col("score") * pl.col("trust").fill_null(1)).clip(-1, 1)
    )
    return replace(trusted.select(COLUMNS), changed).with_columns(pl.col("score").round(4))


def replace(lexicon: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """The lexicon with `entries` in place of their terms, whatever the part of speech."""
    kept = lexicon.join(entries, on=["term", pl.col("pos") == PAIR], how="anti")
    return pl.concat([kept, entries]).sort("term", "pos")


def _frequent(uses: pl.DataFrame, min_posts: int) -> pl.DataFrame:
    """The values of the columns beside `row` that enough rows use, with their count of `posts`."""
    keys = uses.drop("row").columns
    counts = uses.unique().group_by(keys).len("posts").filter(pl.col("posts") >= min_posts)
    return counts.sort(-pl.col("posts").cast(pl.Int64), *keys).head(MAX_CANDIDATES)


def new_words(lexicon: pl.DataFrame, words: Words, min_posts: int = MIN_POSTS) -> pl.DataFrame:
    """Entries for the frequent words that lack one. An inflection starts from its base's score."""
    split = words.split
    codes = _frequent(pl.DataFrame({"row": split.rows, "code": split.codes}), min_posts)["code"]
    found = split.distinct.gather(codes).to_frame("term").join(lexicon, on="term", how="anti")
    scorer = Scorer(lexicon)
    hits = scorer.hits(read(found["term"]))
    bases = scorer.entries[hits.entry].with_columns(term=found["term"].gather(hits.row))
    return found.join(bases.unique("term", keep="first"), on="term", how="left").select(
        "term",
        pos=pl.lit("any"),
        score=pl.col("score").fill_null(0.0),
        origin=pl.col("origin").fill_null("learned"),
    )


def _new_pairs(words: Words) -> pl.DataFrame:
    split, uses = words.split, adjacent(words)
    uses = uses.select("left", "right", row=split.rows[uses["at"].to_numpy()])
    pairs = _frequent(uses, MIN_POSTS)
    terms = split.distinct.gather(pairs["left"]) + " " + split.distinct.gather(pairs["right"])
    return terms.to_frame("term").with_columns(
        pos=pl.lit(PAIR), score=pl.lit(0.0), origin=pl.lit("learned")
    )
