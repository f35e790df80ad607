"""The shipped SSWN, adapted to the lake's labels, votes and overrides."""

from pathlib import Path

import polars as pl

from tweetstock_dagster.engine.stage import Output, Scope, Stage
from tweetstock_dagster.lake.contract import Column, Contract
from tweetstock_dagster.lake.store import Lake

VOTES, OVERRIDES = Path("lexicon/votes.csv"), Path("lexicon/overrides.csv")
TERM = Column("term", pl.String, "A lower-case word, phrase or emoji; # is any number.", True)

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


def compute(lake: Lake, scope: Scope) -> Output:
    from tweetstock_dagster.sentiment import labels, lexicons, people

    settings, given = lake.settings.lexicon, lake.read("labelled_posts")
    votes = people.tally(people.read_scores(lake.root / VOTES, "voter"))
    overrides = people.read_scores(lake.root / OVERRIDES)
    usable = labels.usable(given, settings.learn_until)

    lexicon, notes = lexicons.shipped("sswn"), []
    if len(usable):
        from tweetstock_dagster.sentiment import learning

        lexicon = learning.adapt(lexicon, usable)
        notes.append(
            f"Learned from {len(usable):,} labels."
            if learning.can_teach(usable)
            else "Every label is the same, so none teaches anything: add labels of another class."
        )
    if unused := len(given) - len(usable):
        notes.append(f"{unused:,} labels on dated posts are unused: see lexicon.learn_until.")
    lexicon = people.impose(lexicon, votes.filter(pl.col("voters") >= settings.min_voters), "votes")
    lexicon = people.impose(lexicon, overrides, "override")
    metadata = {"labels_used": len(usable), "labels_unused": unused}
    return Output(
        {"sswn_lexicon": lexicons.with_ids(lexicon)},
        {**metadata, "note": " ".join(notes)} if notes else metadata,
    )


def content(lake: Lake, name: Path) -> bytes | None:
    path = lake.root / name
    return path.read_bytes() if path.exists() else None


def _inputs(lake: Lake) -> object:
    settings = lake.settings.lexicon
    return settings.learn_until, settings.min_voters, content(lake, VOTES), content(lake, OVERRIDES)


STAGE = Stage(
    name="sswn_lexicon",
    step="lexicon",
    compute=compute,
    tables=(SSWN_LEXICON,),
    deps=("labelled_posts",),
    inputs=_inputs,
)
