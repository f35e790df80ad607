"""The lexicon, what it learns from, and what it lacks."""

import polars as pl

from tweetstock_dagster.lake.contract import UTC, Column, Contract

TERM = Column("term", pl.String, "A lower-case word, phrase or emoji; # is any number.", True)

LABELLED_POSTS = Contract(
    "labelled_posts",
    "One row per distinct labelled text, label and time.",
    (
        Column("text", pl.String, "The text.", required=True),
        Column("label", pl.Int64, "-1 bearish, 0 neutral, 1 bullish.", True, -1, 1),
        Column("created_at", UTC, "When it, or else the first post with its text, was posted."),
        Column("post_id", pl.String, "The post's id at its source."),
        Column("file", pl.String, "The file that it came from."),
    ),
)

SSWN_LEXICON = Contract(
    "sswn_lexicon",
    "One row per term and part of speech: the shipped SSWN, adapted to this lake's labels, votes "
    "and overrides.",
    (
        Column("id", pl.Int64, "An identifier that depends only on `term#pos`.", required=True),
        TERM,
        Column(
            "pos",
            pl.String,
            "WordNet's part of speech; `any`; or `pair` for two learned words that add to the "
            "terms they overlap.",
            required=True,
            values=("a", "n", "r", "v", "any", "pair"),
        ),
        Column("score", pl.Float64, "From -1 (bearish) to 1 (bullish).", True, -1, 1),
        Column(
            "origin",
            pl.String,
            "Where the entry comes from. `learned` is from this lake's labels, `corpus` from the "
            "public labelled sets.",
            required=True,
            values=("swn", "seeds", "paper", "market", "corpus", "learned", "votes", "override"),
        ),
    ),
    key=("term", "pos"),
)

UNKNOWN_TERMS = Contract(
    "unknown_terms",
    "One row per frequent word of the latest posts that SSWN lacks: candidates for votes.",
    (
        TERM,
        Column("posts", pl.Int64, "Distinct texts that use it.", required=True, low=1),
        Column("voters", pl.Int64, "People who have scored it so far.", required=True, low=0),
        Column("example", pl.String, "A post that uses it.", required=True),
    ),
    key=("term",),
)
