"""What people say terms mean: the votes and the overrides files of a lake."""

from pathlib import Path

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sentiment.scorer import PAIR, Scorer
from tweetstock_dagster.sentiment.scoring import read
from tweetstock_dagster.sentiment.words import as_terms
from tweetstock_dagster.text.tokens import strip_entities


def read_scores(path: Path, *columns: str) -> pl.DataFrame:
    """A file's `term`, `score` and `columns`, checked. Rows with no score yet are passed over."""
    wanted = ["term", *columns, "score"]
    if not path.exists() or not path.read_bytes().strip():
        return pl.DataFrame(schema=dict.fromkeys(wanted, pl.String) | {"score": pl.Float64})
    from tweetstock_dagster.sources.files import read_table
    from tweetstock_dagster.sources.formats.exports import plain
    from tweetstock_dagster.sources.options import Options

    # The mapping tells the reader which line is the header.
    table = read_table(path, Options(columns={"text": "term", "label": "score", "author": "voter"}))
    names = {plain(name): name for name in table.columns}
    if not names.keys() >= set(wanted):
        raise UserError(f"{path} needs a first line that names its columns: {','.join(wanted)}")
    cells = (pl.col(names[name]).str.strip_chars().replace("", None).alias(name) for name in wanted)
    table = table.select(cells).drop_nulls("score")
    parsed = table.with_columns(
        pl.col(columns).str.to_lowercase(),
        term=as_terms(table.select(strip_entities(pl.col("term"))).to_series()).replace("", None),
        score=pl.col("score").str.replace_many({",": ".", "−": "-"}).cast(float, strict=False),
    )
    sound = parsed.select(
        pl.all_horizontal(pl.all().is_not_null()) & pl.col("score").is_between(-1, 1)
    )
    for row in table.filter(~sound.to_series()).head(1).fill_null("").rows():
        raise UserError(
            f"{path}: fix the row {','.join(row)!r}. Fill in every column, with words or emoji "
            "(not a cashtag) as the term, and a score from -1 to 1."
        )
    # Someone who scores a term again has changed their mind.
    return parsed.unique(wanted[:-1], keep="last").sort(wanted[:-1])


def tally(votes: pl.DataFrame) -> pl.DataFrame:
    """Each term's mean `score` and number of `voters`."""
    return votes.group_by("term").agg(pl.col("score").mean().round(4), voters=pl.len())


def impose(lexicon: pl.DataFrame, scores: pl.DataFrame, origin: str) -> pl.DataFrame:
    """The lexicon in which these terms count as scored, and as nothing else.

    So their inflections and the learned pairs that touch them go. Longer phrases stay.
    """
    if scores.is_empty():
        return lexicon
    entries = scores.select("term", pos=pl.lit("any"), score="score", origin=pl.lit(origin))
    words = read(lexicon["term"].str.replace_all("#", "0.0"))
    hits = Scorer(entries).hits(words)
    whole = hits.last - hits.first + 1 == words.split.lengths[hits.row]
    index = pl.int_range(pl.len())
    hidden = index.is_in(hits.row[whole].tolist()) | pl.col("term").is_in(entries["term"].implode())
    hidden |= (pl.col("pos") == PAIR) & index.is_in(hits.row.tolist())
    return pl.concat([lexicon.remove(hidden), entries])
