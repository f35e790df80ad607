"""Puts SSWN together: the knowledge base, the paper's terms, market language, labelled posts."""

from pathlib import Path

import polars as pl

from tweetstock_dagster.sentiment import learning, regression
from tweetstock_dagster.sentiment.build import (
    corpora,
    knowledge_base,
    seeds,
    sentiwordnet,
    term_lists,
)
from tweetstock_dagster.sentiment.lexicons import with_ids
from tweetstock_dagster.sentiment.scorer import Scorer
from tweetstock_dagster.sentiment.scoring import read

# On traders' posts, a dictionary's sense of a word is weak evidence.
GENERAL_WEIGHT = 0.3
SPREAD, MAX_CHANGE = 0.25, 0.2
MIN_POSTS = 5
MIN_NEW_SCORE = 0.02


def common_senses(senses: pl.DataFrame) -> pl.DataFrame:
    """The senses of ordinary words: no stop words, and no names."""
    return senses.filter(
        sentiwordnet.is_content_term(),
        ~pl.col("lemma").is_in(seeds.proper_names()),
        ~pl.col("term").is_in(term_lists.names()),
    )


def general_lexicon(senses: pl.DataFrame, committee: pl.DataFrame) -> pl.DataFrame:
    """The knowledge base, at the weight that it has in SSWN."""
    entries = knowledge_base.knowledge_base(senses, committee)
    entries = entries.with_columns((pl.col("score") * GENERAL_WEIGHT).round(3))
    return entries.filter(pl.col("score") != 0)


def overlay(under: pl.DataFrame, over: pl.DataFrame) -> pl.DataFrame:
    """`over`, and the entries of `under` that would hide none of its terms from the scorer."""
    hiding = Scorer(over).hits(read(under["term"])).row
    return pl.concat([under.remove(pl.int_range(pl.len()).is_in(hiding.tolist())), over])


def with_market_language(general: pl.DataFrame) -> pl.DataFrame:
    """SSWN before it has seen a labelled post."""
    return overlay(general, learning.replace(term_lists.paper_terms(), term_lists.market_terms()))


def learn(lexicon: pl.DataFrame, labels: pl.DataFrame, dictionary: pl.Series) -> pl.DataFrame:
    """Adds what labelled posts teach, and keeps each entry's earlier score as its `prior`.

    This is more careful than learning in a lake, since the result must hold on other feeds: a term
    moves by half its score at most, so none is reversed, and new words come from `dictionary`.
    """
    labels = labels.filter(pl.col("label") != 0)
    words = read(labels["text"])
    candidates = learning.new_words(lexicon, words, MIN_POSTS).filter(
        pl.col("origin") == "learned",
        pl.col("term").is_in(dictionary.implode()),
        pl.col("term").str.len_chars() > 3,  # shorter ones are often tickers
    )
    extended = pl.concat([lexicon, candidates.with_columns(origin=pl.lit("corpus"))])
    fitted = regression.fit(Scorer(extended), words, labels["label"].to_numpy(), SPREAD)
    score, new = pl.col("score"), pl.col("origin") == "corpus"
    limit = pl.when(new).then(MAX_CHANGE).otherwise((score.abs() / 2).clip(0, MAX_CHANGE))
    moved = score + pl.col("change").clip(-limit, limit)
    return (
        extended.join(fitted.select("term", "change"), on="term")
        .with_columns(score=moved.clip(-1, 1), prior=pl.when(~new).then(score))
        .with_columns(pl.col("score", "prior").round(3) + 0.0)
        .filter(~new | (score.abs() >= MIN_NEW_SCORE))
        .drop("change")
        .sort("term", "pos")
    )


def build(labelled: Path) -> dict[str, pl.DataFrame]:
    """The shipped tables by name, from NLTK's corpora and the folder of labelled sets."""
    labels = pl.concat([corpora.tfns(labelled, "train"), corpora.surge(labelled)])
    senses = sentiwordnet.read_senses()
    common = common_senses(senses)
    prior = with_market_language(general_lexicon(common, seeds.classify(senses)))
    return {
        "swn": sentiwordnet.swn_table(senses),
        "sswn": with_ids(learn(prior, labels, common["term"])),
    }
