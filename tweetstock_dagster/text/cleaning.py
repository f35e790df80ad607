"""Cleans posts, and says which are excluded. Every rule looks only backwards."""

from datetime import datetime, timedelta

import polars as pl

from tweetstock_dagster.market.symbols import canonical
from tweetstock_dagster.settings.features import CleaningSettings
from tweetstock_dagster.text.tokens import CASHTAG, stems, tokens, without_links

# Twitter's codes for posts of only cashtags, links, handles or emoji.
_NO_LANGUAGE = ["", "und", "zxx", "art", "qam", "qct", "qht", "qme", "qst"]


def clean_posts(posts: pl.DataFrame, rules: CleaningSettings, since: datetime) -> pl.DataFrame:
    """Rows of `clean_tweets` for the posts from `since` on. Earlier posts serve as history."""
    body, time = pl.col("body"), pl.col("created_at")
    cashtags = body.str.extract_all(CASHTAG).list.eval(canonical(pl.element()))
    posts = (
        posts.lazy()
        .sort("created_at", "post_id")
        .with_columns(body=without_links(pl.col("text")))
        .with_columns(
            tokens=tokens(body),
            cashtags=cashtags.list.unique(maintain_order=True),
            wording=body.str.to_lowercase().str.replace_many([" ", "\n", "\r"], [""]).hash(),
        )
        .with_columns(template=pl.col("tokens").list.join(" ").hash())
        .collect()
    )
    reach = timedelta(days=rules.reach_days)
    is_long = pl.col("tokens").list.len() >= rules.min_words
    by_same_author = pl.col("author").is_not_null() & (
        time.shift().over("wording", "author") >= time - reach
    )
    is_duplicate = (pl.col("first_copy") != pl.col("post_id")) & (
        is_long | pl.col("is_repost") | by_same_author
    )
    is_template = is_long & (
        time.shift(rules.template_repeats).over("template", "is_repost") >= time - reach
    )
    reason = (
        pl.when(_is_foreign(rules.languages))
        .then(pl.lit("language"))
        .when(pl.col("cashtags").list.len() > rules.max_cashtags)
        .then(pl.lit("cashtag_stuffing"))
        .when(is_duplicate & bool(reach))
        .then(pl.lit("duplicate"))
        .when(is_template & bool(reach))
        .then(pl.lit("template_spam"))
    )
    posts = (
        posts.join(_first_copies(posts, reach), on="post_id", how="left", maintain_order="left")
        .with_columns(exclusion_reason=reason)
        .filter(time >= since)
    )
    return posts.with_columns(
        stems=stems(posts["tokens"]),
        copy_of=pl.when(exclusion_reason="duplicate").then("first_copy"),
    )


def _first_copies(posts: pl.DataFrame, reach: timedelta) -> pl.DataFrame:
    """For each post whose wording recurs, the earliest post within reach that has it."""
    copies = posts.select("post_id", "created_at", "wording").filter(
        pl.col("wording").is_duplicated()
    )
    return (
        copies.with_columns(pl.col("created_at") - reach)
        .join_asof(
            copies.rename({"post_id": "first_copy"}),
            on="created_at",
            by="wording",
            strategy="forward",
            check_sortedness=False,
        )
        .select("post_id", "first_copy")
    )


def _is_foreign(languages: tuple[str, ...]) -> pl.Expr:
    """By the source's language code; without one, English needs mostly Latin letters."""
    if not languages:
        return pl.lit(False)
    code = pl.col("language").fill_null("").str.to_lowercase().str.slice(0, 3).str.strip_chars("-_")
    unknown = code.is_in(_NO_LANGUAGE)
    if languages != ("en",):
        return ~unknown & ~code.is_in(languages)
    body = pl.when(unknown).then("body")
    foreign_letters = body.str.count_matches(r"[\p{L}--\p{Latin}--\p{Common}]")
    latin_letters = pl.when(foreign_letters > 0).then(body).str.count_matches(r"\p{Latin}")
    return pl.when(unknown).then(foreign_letters > latin_letters).otherwise(code != "en")
