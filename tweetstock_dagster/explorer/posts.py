"""A session's posts, with their scoring terms marked."""

from typing import Any

from tweetstock_dagster.desk import period, staleness, terms
from tweetstock_dagster.desk.posts import EXCLUDED, KEPT, ORDERS, Posts
from tweetstock_dagster.explorer.visit import Visit, as_ticker
from tweetstock_dagster.lake.registry import contracts

ROWS = 40


def page(visit: Visit) -> dict[str, Any]:
    snapshot = visit.snapshot
    days = period.sessions_of_feed(snapshot, visit.now)
    session = period.session_on(days, visit.day() or visit.screen().period.session.day)
    ticker = as_ticker(visit.text("ticker")) if visit.text("ticker") else None
    posts = Posts(snapshot, session.day, ticker)

    kinds = posts.kinds()
    reasons = dict(kinds.remove(kind=KEPT).select("kind", "posts").rows())
    kept = kinds.filter(kind=KEPT)
    counts = {KEPT: int(kept["posts"].sum()), EXCLUDED: sum(reasons.values()), **reasons}
    kind = visit.choice("show", (KEPT, EXCLUDED, *_every_reason()))
    order = visit.choice("order", ORDERS)
    pager = visit.pager(counts.get(kind, 0), ROWS)
    rows = posts.page(kind, order, pager.rows)
    was_down = session.cutoff <= visit.now and days.filter(session=session.day)["feed_down"].item()
    return {
        "ticker": ticker,
        "session": session,
        "days": days["session"].to_list(),
        "stale": list(staleness.of_lake(snapshot, visit.now)),
        "was_down": was_down,
        "counts": counts,
        "mood": kept["mood"].first(),
        "kind": kind,
        "order": order,
        "orders": ORDERS,
        "posts": list(zip(rows.to_dicts(), terms.marked(snapshot, rows), strict=True)),
        "pager": pager,
    }


def _every_reason() -> tuple[str, ...]:
    columns = contracts()["session_tweets"].columns
    return next(column.values for column in columns if column.name == "exclusion_reason")
