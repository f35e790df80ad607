"""Staged posts as one row per post. The result depends on the set of files, not their order."""

from datetime import date

import polars as pl
import xxhash

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import disputes, selections, staging

_TEXT, _TIME, _ID = pl.col("text"), pl.col("created_at"), pl.col("post_id")
_TRUSTED = pl.col("trusted_id")
_CUT_MARK = r"(…|\.\.\.)\s*(https?://\S*)?$"


def merged_posts(lake: Lake, first: date, last: date) -> pl.DataFrame:
    """The rows of `raw_tweets` from one UTC day to another."""
    ledger = staging.ledger(lake)
    rows = settled_rows(lake, ledger, first, last)
    if not (linking := ledger.filter(pl.col("links") > 0)).is_empty():
        rows = _with_links(rows, staging.scan(lake, "links", linking))
    return merge(rows.drop("file_id").collect()).drop("identity")


def settled_rows(lake: Lake, ledger: pl.DataFrame, first: date, last: date) -> pl.LazyFrame:
    """The staged posts of these days, such that the rows of each post lie within one of them."""
    disputed = disputes.rows(lake, ledger)
    # Of the times given for one id, the latest is the one that cannot look ahead.
    redated = disputed.filter(_TRUSTED).filter(_is_first_version("post_id"))
    redated = redated.with_columns(_TIME.max().over("post_id"))
    others = _one_author_per_id(disputed.filter(~_TRUSTED)).with_columns(post_id=None)
    settled = pl.concat([redated, others])
    return pl.concat(
        [
            selections.posts(lake, ledger, first, last).join(disputed, on="post_id", how="anti"),
            settled.cast({"post_id": pl.String}).filter(staging.POST_DAY.is_between(first, last)),
        ]
    )


def merge(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each post, with the fullest text and all that any of its rows knew."""
    rows = identify(rows)
    repeated = pl.col("identity").is_duplicated()
    combined = (
        rows.filter(repeated)
        .filter(_is_first_version("identity"))
        .sort(_TEXT.str.replace(_CUT_MARK, "").str.len_bytes(), "text")
        .group_by("identity")
        .agg(
            _ID.min(),
            _TEXT.last(),
            # A handle sorts after a numeric id.
            pl.col("created_at", "author", "language", "is_repost", "reposts").max(),
            pl.col("source_tickers").explode().drop_nulls(),
        )
    )
    tickers = pl.col("source_tickers")
    several = pl.when(tickers.list.len() > 1).then(tickers)  # Sorting even an empty list is slow.
    return (
        pl.concat([rows.filter(~repeated).select(combined.columns), combined])
        .with_columns(
            _ID.fill_null(pl.col("identity")),
            pl.coalesce(several.list.unique().list.sort(), tickers, []).alias("source_tickers"),
        )
        .sort("created_at", "post_id")
    )


def _is_first_version(key: str) -> pl.Expr:
    """An edited post keeps the earliest words and time that are known, so no edit restates it."""
    version = pl.col("edit_id").fill_null(0)
    return version == version.min().over(key)


def _one_author_per_id(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Rows with one id, time and text are one post, however each names its author.

    An id as long as a tweet's is untrusted because it was rounded, so it shows nothing.
    """
    is_whole = _ID.str.len_chars() < 18
    shared = pl.col("author").max().over("post_id", "created_at", "text")
    return rows.with_columns(author=pl.when(is_whole).then(shared).otherwise("author"))


def _with_links(rows: pl.LazyFrame, links: pl.LazyFrame) -> pl.LazyFrame:
    linked = links.join(rows, on="post_id", how="semi").group_by("post_id").agg("ticker")
    tickers = pl.concat_list(pl.col("source_tickers", "ticker").fill_null([]))
    return rows.join(linked, on="post_id", how="left").with_columns(source_tickers=tickers)


def identify(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `identity`: a trusted id, or that of a better-known copy, or a hash of the content."""
    known, rest = rows.filter(_TRUSTED).with_columns(identity=_ID), rows.filter(~_TRUSTED)
    if rest.is_empty():
        return known
    if rest["post_id"].drop_nulls().is_duplicated().any():
        rest = _one_author_per_id(rest.lazy()).collect()
    content = pl.concat_str(
        _TIME.dt.epoch("s"),
        pl.col("author").str.to_lowercase().fill_null(""),
        _TEXT.str.replace_all(r"\s+", " "),
        separator=" ",
    )
    hashes = [f"h{xxhash.xxh3_64_hexdigest(c.encode())}" for c in rest.select(content).to_series()]
    rest = rest.with_columns(identity=pl.Series(hashes))
    signed = pl.col("author").is_not_null()
    for group in (rest.filter(signed), rest.filter(~signed)):
        known = pl.concat([known, _adopt(group, known)])
    return known


def _adopt(rows: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """Gives a row the identity of the known post that it is a copy of, if there is one.

    Exports differ in spacing, emoji and links, drop the seconds, and cut long texts short.
    """
    if rows.is_empty() or known.is_empty():
        return rows
    minute = _TIME.dt.truncate("1m")
    known = known.filter(minute.is_in(rows.select(minute).to_series().implode()))
    words = _TEXT.str.to_lowercase().str.replace_all(r"https?:\S*|[^\p{L}\p{N}]", "")

    def keyed(frame: pl.DataFrame) -> pl.LazyFrame:
        return frame.lazy().select(
            "identity",
            minute=minute,
            second=_TIME.dt.second(),
            # A numeric id says nothing against a handle.
            author=pl.col("author").str.to_lowercase().str.extract(r".*\D.*", 0),
            words=words,
            start=pl.when(words == "").then(_TEXT).otherwise(words.str.head(40)),
            cut=_TEXT.str.contains(_CUT_MARK),
        )

    mine, theirs = pl.col("words"), pl.col("words_right")
    same_second = pl.col("second") == pl.col("second_right")
    twins = (
        keyed(rows)
        .join(keyed(known), on=["minute", "start"])
        .filter(
            (mine == theirs)
            | (pl.col("cut") & theirs.str.starts_with(mine))
            | (pl.col("cut_right") & mine.str.starts_with(theirs)),
            same_second | (pl.min_horizontal("second", "second_right") == 0),
            (pl.col("author") == pl.col("author_right")).fill_null(True),
        )
        .sort(~same_second, "identity_right")
        .group_by("identity")
        .agg(twin=pl.col("identity_right").first())
    )
    alone = pl.col("twin").is_null()
    return (
        rows.join(twins.collect(), on="identity", how="left")
        .with_columns(post_id=pl.when(alone).then(_ID), identity=pl.coalesce("twin", "identity"))
        .drop("twin")
    )
