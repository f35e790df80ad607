"""Cleans posts, and says which are excluded. Every rule looks only backwards."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import polars as pl

from tweetstock_dagster.settings.features import CleaningSettings
from tweetstock_dagster.text import authors, cashtags, junk
from tweetstock_dagster.text.split import Split, applied, at_spaces, of_lists
from tweetstock_dagster.text.stemming import stems
from tweetstock_dagster.text.tokens import tokens, without_links

_TIME, _BODY = pl.col("created_at"), pl.col("body")
_TRACE = ("post_id", "created_at", "author", "is_repost", "template", "wording", "words")
# Twitter's codes for posts of only cashtags, links, handles or emoji.
_NO_LANGUAGE = ["", "und", "zxx", "art", "qam", "qct", "qht", "qme", "qst"]


def clean_posts(
    posts: pl.DataFrame, rules: CleaningSettings, history: Sequence[pl.DataFrame] = ()
) -> pl.DataFrame:
    """Rows of `clean_tweets`. `history` has the `traces` of the days before, in order."""
    posts, words = _with_words(posts)
    seen = pl.concat([*history, posts.select(_TRACE)])
    posts = posts.join(_repeats(seen, rules), on="post_id", how="left", maintain_order="left")
    posts = posts.with_columns(is_prolific=authors.is_prolific(seen, rules).tail(len(posts)))
    author, reposted = pl.col("author"), pl.col("text").str.extract("^RT @([A-Za-z0-9_]+)")
    is_blocked = (authors.is_by(rules.blocked_authors, name) for name in (author, reposted))
    reason = (
        pl.when(authors.is_by(rules.kept_authors, author))
        .then(pl.lit(None, pl.String))
        .when(pl.any_horizontal(is_blocked))
        .then(pl.lit("blocked_author"))
        .when(_is_foreign(rules.languages))
        .then(pl.lit("language"))
        .when(pl.col("cashtags").list.len() > rules.max_cashtags)
        .then(pl.lit("cashtag_stuffing"))
        .when("is_duplicate")
        .then(pl.lit("duplicate"))
        .when("is_template")
        .then(pl.lit("template_spam"))
        .when(junk.is_promotion(rules))
        .then(pl.lit("promotion"))
        .when(junk.is_trade_alert(rules))
        .then(pl.lit("trade_alert"))
        .when("is_prolific")
        .then(pl.lit("prolific_author"))
    )
    return (
        posts.with_columns(
            cashtags=cashtags.symbols(applied(posts["body"], cashtags.candidates(_BODY))),
            stems=stems(words),
        )
        .with_columns(exclusion_reason=reason)
        .with_columns(copy_of=pl.when(exclusion_reason="duplicate").then("first_copy"))
    )


def traces(posts: pl.DataFrame) -> pl.DataFrame:
    """All that the rules need to know of earlier posts, which is little beside their words."""
    return _with_words(posts)[0].select(_TRACE)


def _with_words(posts: pl.DataFrame) -> tuple[pl.DataFrame, Split]:
    """The posts in time order, and their tokens, which are looked for once in each piece."""
    posts = posts.sort("created_at", "post_id").with_columns(body=without_links(pl.col("text")))
    pieces = at_spaces(posts["body"])
    words = pieces.refine(of_lists(applied(pieces.distinct, tokens(pl.first()))))
    squeezed = pieces.distinct.str.to_lowercase().str.replace_many(["\n", "\r"], [""])
    letters = replace(pieces, distinct=squeezed).lists().list.join("")
    posts = posts.with_columns(tokens=words.lists(), words=words.lengths, letters=letters.hash())
    posts = posts.with_columns(template=pl.col("tokens").list.join(" ").hash())
    return posts.with_columns(wording=pl.struct("template", "letters").hash()), words


def _repeats(seen: pl.DataFrame, rules: CleaningSettings) -> pl.DataFrame:
    """For each post whose words recur: `first_copy` within reach, `is_duplicate`, `is_template`."""
    reach = timedelta(days=rules.reach_days)
    recurring = seen.filter(pl.col("template").is_duplicated() & bool(reach)).with_columns(
        is_long=pl.col("words") >= rules.min_words, reach_start=_TIME - reach
    )
    copies = recurring.select("wording", first_copy="post_id", reach_start="created_at")

    def recurs(times: int, *within: str) -> pl.Expr:
        return _TIME.shift(times).over(pl.struct(within).hash()) >= pl.col("reach_start")

    by_same_author = pl.col("author").is_not_null() & recurs(1, "wording", "author")
    return recurring.join_asof(
        copies, on="reach_start", by="wording", strategy="forward", check_sortedness=False
    ).select(
        "post_id",
        "first_copy",
        is_duplicate=(pl.col("first_copy") != pl.col("post_id"))
        & (pl.col("is_long") | pl.col("is_repost") | by_same_author),
        is_template=pl.col("is_long") & recurs(rules.template_repeats, "template", "is_repost"),
    )


def source_language() -> pl.Expr:
    """The code that a post's source gave, without its region. Null where it names no language."""
    code = pl.col("language").str.to_lowercase().str.slice(0, 3).str.strip_chars("-_")
    return pl.when(~code.is_in(_NO_LANGUAGE)).then(code)


def _is_foreign(languages: tuple[str, ...]) -> pl.Expr:
    """By the source's language code; without one, English needs mostly Latin letters."""
    if not languages:
        return pl.lit(False)
    code = source_language()
    unknown = code.is_null()
    if languages != ("en",):
        return ~unknown & ~code.is_in(languages)
    body = pl.when(unknown).then("body")
    foreign_letters = body.str.count_matches(r"[\p{L}--\p{Latin}--\p{Common}]")
    latin_letters = pl.when(foreign_letters > 0).then(body).str.count_matches(r"\p{Latin}")
    return pl.when(unknown).then(foreign_letters > latin_letters).otherwise(code != "en")
