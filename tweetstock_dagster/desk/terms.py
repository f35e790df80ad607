"""The terms behind posts' scores: the strongest for each ticker, and where a text has them."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from tweetstock_dagster.desk.views import Snapshot
from tweetstock_dagster.sentiment.explain import terms_of_mentions
from tweetstock_dagster.sentiment.lexicons import lake_scorer
from tweetstock_dagster.sentiment.scoring import read
from tweetstock_dagster.settings.features import Alias
from tweetstock_dagster.sources.ledger import extent

# A term that weighs less than this in a post is not marked in it.
_FAINT = 0.05
# Common words and punctuation add up over many posts, and tell a reader nothing.
_IS_TELLING = (pl.col("score").abs() >= 0.25) & ~pl.col("term").str.contains("^[!?.,;:]+$")


class Piece(NamedTuple):
    """A stretch of a text, with the terms that score in it and their weight."""

    text: str
    terms: tuple[str, ...] = ()
    weight: float = 0.0


@lru_cache(maxsize=1)
def _aliases(snapshot: Snapshot) -> list[Alias]:
    return extent.aliases(snapshot.lake)


def with_text(snapshot: Snapshot, mentions: pl.DataFrame) -> pl.DataFrame:
    """Rows of `session_tweets` with their `text` and `language`."""
    first, last = mentions.select(first=pl.min("created_at"), last=pl.max("created_at")).row(0)
    texts = snapshot.select(
        """
        select post_id, text, language from raw_tweets
        where created_at between $first and $last and post_id in (select unnest($ids::varchar[]))
        """,
        first=first,
        last=last,
        ids=mentions["post_id"].unique().to_list(),
    )
    return mentions.join(texts, "post_id", maintain_order="left")


def _terms(snapshot: Snapshot, mentions: pl.DataFrame) -> pl.DataFrame:
    lake = snapshot.lake
    names = lake.settings.market.names
    return terms_of_mentions(mentions, lake_scorer(lake), _aliases(snapshot), names)


def strongest(snapshot: Snapshot, mentions: pl.DataFrame, count: int) -> pl.DataFrame:
    """For each `ticker`, a list of `terms` with each one's total `weight`, the weightiest first."""
    mentions = with_text(snapshot, mentions)
    terms = _terms(snapshot, mentions)
    weight = pl.col("weight")
    return (
        terms.with_columns(ticker=mentions["ticker"].gather(terms["row"]))
        .filter(_IS_TELLING)
        .group_by("ticker", "term")
        .agg(weight.sum().round(3))
        .filter(weight.abs() >= _FAINT)
        .sort(-weight.abs(), "term")
        .group_by("ticker")
        .agg(terms=pl.struct("term", "weight").head(count))
    )


def kept_mentions(
    snapshot: Snapshot, day: date, until: datetime, tickers: Sequence[str]
) -> pl.DataFrame:
    return snapshot.select(
        """
        select post_id, ticker, created_at, matched_by from session_tweets
        where session = $day and created_at <= $until and exclusion_reason is null
        """,
        day=day,
        until=until,
    ).filter(pl.col("ticker").is_in(list(tickers)))


def marked(snapshot: Snapshot, mentions: pl.DataFrame) -> list[list[Piece]]:
    """Each row's `text` in pieces, which joined are the text again."""
    found = _terms(snapshot, mentions).remove(origin="rule")
    terms = found.select("row", "words", "term", "weight").rows_by_key("row")
    chunks = [re.findall(r"[^ \n]+|[ \n]+", text) for text in mentions["text"]]
    split = read([chunk for text in chunks for chunk in text]).split
    words = iter(split.joined(split.offsets[:-1], split.offsets[1:]))
    return [
        _pieces(text, [next(words) for _ in text], terms.get(row, []))
        for row, text in enumerate(chunks)
    ]


def _pieces(
    chunks: list[str], words: list[str], terms: list[tuple[str, str, float]]
) -> list[Piece]:
    """`words` are those that the scorer sees in each chunk, and `terms` are in reading order."""
    places = [place for place, some in enumerate(words) for _ in some.split()]
    flat = " ".join(words).split()
    pieces: list[Piece] = []
    start, done, before = 0, 0, None
    for phrase, term, weight in terms:
        wanted = phrase.split()
        # A learned pair may start at the word that the term before it starts at.
        starts = range(start + (phrase == before), len(flat))
        at = next((at for at in starts if flat[at : at + len(wanted)] == wanted), None)
        if at is None:
            continue
        start, before = at, phrase
        if abs(weight) < _FAINT:
            continue
        first, end = places[at], places[at + len(wanted) - 1] + 1
        if first < done:
            text, others, sum_so_far = pieces.pop()
            pieces.append(
                Piece(text + "".join(chunks[done:end]), (*others, term), sum_so_far + weight)
            )
        else:
            pieces.append(Piece("".join(chunks[done:first])))
            pieces.append(Piece("".join(chunks[first:end]), (term,), weight))
        done = max(done, end)
    return [*pieces, Piece("".join(chunks[done:]))]
