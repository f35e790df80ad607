"""What each check's failure means, in plain words, and what to do about it."""

from typing import NamedTuple


class Advice(NamedTuple):
    """`found` words one fault from the columns that its probe shows.

    `query` lists what is at fault, where `quality_results` would not.
    """

    problem: str
    remedy: str
    found: str | None = None
    query: str | None = None


_MEND = (
    "If the table is a SQL model of yours, mend its query. Otherwise find the file that these rows "
    "came from, take it back with `tweetstock ingest --undo`, and mend it. Then run again."
)
BY_CHECK = {
    "unique_key": Advice("Some rows are there twice", _MEND),
    "required_values": Advice("A required value is missing", _MEND),
    "values_in_range": Advice("A number is impossible", _MEND),
    "allowed_values": Advice("A value is not one of those allowed", _MEND),
    "posts_before_cutoff": Advice("A post counts for a session that had already ended", _MEND),
    "possible_prices": Advice(
        "Some bars cannot be real, and were left out",
        "`rejected_rows` has each one's file and line. Ingest a sound bar for that session.",
    ),
    "within_day_range": Advice(
        "An open or close is outside its day's low and high",
        "Check whether the file mixes adjusted and raw prices.",
    ),
    "no_missing_sessions": Advice(
        "Some sessions have no price",
        "Ingest the bars of those days. If the market was shut, check `market.exchange`.",
    ),
    "no_suspected_splits": Advice(
        "A jump in price looks like a split",
        "No return crosses it. Ingest adjusted closes, or a file of splits.",
    ),
    "no_outages": Advice(
        "The feed of posts was down",
        "These sessions count as missing, not as quiet. Ingest their posts if you have them.",
        found="{posts} posts, where the usual is {usual_posts}",
    ),
    "no_stray_posts": Advice(
        "Some posts are dated far from all the others",
        "Their sessions are left out of training and tests. If the dates are wrong, take the file "
        "back with `tweetstock ingest --undo`, and mend it.",
    ),
    "no_spam_surges": Advice(
        "Far more of a ticker's posts were excluded than usual",
        "Excluded posts feed no feature. Read them, with their `exclusion_reason` in "
        "`session_tweets`. If they are real opinions, loosen the `[cleaning]` settings.",
        found="{post_count} of {raw_count} posts were kept",
    ),
    # These two are judged when they are asked for, so no stored row need list them.
    "fresh_prices": Advice(
        "Prices have stopped arriving",
        "Check what brings in your prices. The day is that of the ticker's last bar.",
        query="select ticker, max(session) as last_bar from prices group by 1 order by 2",
    ),
    "fresh_posts": Advice(
        "Posts have stopped arriving",
        "Check what collects your posts. The day is the last session that has any.",
        query="select session, posts from feed_sessions order by session desc",
    ),
}
_SQL_TEST = Advice(
    "A SQL test found wrong rows",
    "The test is the file of that name under `dbt_like_sql/tests`. Mend the data, the model or the "
    "test, and run again.",
)


def on(check: str) -> Advice:
    """A check that is not listed is a SQL test."""
    return BY_CHECK.get(check, _SQL_TEST)
