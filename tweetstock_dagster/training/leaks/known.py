"""When each table's rows became known."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from tweetstock_dagster.lake.columns import BEFORE_OPEN
from tweetstock_dagster.lake.duck import identifier, literal
from tweetstock_dagster.training.leaks import Known

TIMES: dict[Known, pl.Expr] = {
    "close": pl.col("cutoff"),
    "pre_open": pl.col("opens_at") - BEFORE_OPEN,
    "bar": pl.col("closes_at"),
}
IN_ADVANCE = ("sessions", "stg_sessions", "listings", "sswn_lexicon", "labelled_posts")
# Any other table with a session is known at that session's cutoff.
BY_SESSION: dict[str, Known] = {
    **dict.fromkeys(("prices", "price_disagreements"), "bar"),
    **dict.fromkeys(("stg_prices", "price_features", "activity"), "bar"),
    **dict.fromkeys(("feed_nights", "overnight_sentiment"), "pre_open"),
}
# A row with one of these columns is known at that time.
_TIMED_BY = ("created_at", "ends_at", "issued_at")
_WITH_HINDSIGHT = ("feed_gaps", "signal_ics")
# The shipped models whose every row is known all at once, and so can be cut like a table.
CUT_WHOLE = (*IN_ADVANCE, *BY_SESSION, "feature_panel", "hourly_bars")
_KEYS = ("ticker", "session", "cutoff")


def as_of(
    table: str, source: str, columns: Sequence[str], sessions: pl.DataFrame, at: datetime
) -> str:
    """A SELECT of what was known of `table` at a time, from the view `source` that has all of it.

    The session that is under way keeps its rows without their values, so that a query can still
    give it a lagged value. Nothing is known of a table whose rows have no time.
    """
    now = f"{literal(at)}::timestamptz"
    timed_by = next((name for name in _TIMED_BY if name in columns), None)
    hidden: dict[str, str] = {}
    if table in IN_ADVANCE:
        where = "true"
    elif timed_by:
        where = f"{timed_by} <= {now}"
        # An export counts a post's reposts up to the day on which it was made.
        hidden = {"reposts": "true", "reposts_seen": f"cutoff > {now}"}
    elif "session" in columns and table not in _WITH_HINDSIGHT:
        ended = TIMES[BY_SESSION.get(table, "close")] <= at
        today = sessions.filter(pl.col("closes_at") >= at).head(1).with_columns(ended=ended)
        where = f"session <= {literal(today['session'].item())}"
        if not today["ended"].item():
            is_today = f"session = {literal(today['session'].item())}"
            hidden = {name: is_today for name in columns if name not in _KEYS}
    else:
        where = "false"
    selected = (
        f"CASE WHEN NOT ({hidden[name]}) THEN {identifier(name)} END AS {identifier(name)}"
        if name in hidden
        else identifier(name)
        for name in columns
    )
    return f"SELECT {', '.join(selected)} FROM {source} WHERE {where}"
