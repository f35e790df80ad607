"""StockTwits' symbol streams. Each post is filed under its own time, whenever it is fetched."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote

import requests

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings.live import LiveSettings
from tweetstock_dagster.sources.live.feed import Cursor, Page, open_streams, read_streams
from tweetstock_dagster.sources.live.journal import Journal
from tweetstock_dagster.sources.live.outcome import Fetched, RefusedError, TransientError
from tweetstock_dagster.sources.live.retries import TIMEOUT_SECONDS, rate_limited, retrying

RATE_WINDOW_SECONDS = 3_600
# Paging back ends at about 800 messages. From this depth on, an end may be that limit.
DEEP = 600


def poll(lake: Lake, summary: Fetched) -> None:
    settings, journal = lake.settings.live, Journal(lake, "stocktwits")
    with requests.Session() as session:
        pages = partial(_pages, session, settings, summary)
        read_streams(journal, open_streams(journal, settings.stocktwits.symbols), pages, summary)


def _pages(
    session: requests.Session, settings: LiveSettings, summary: Fetched, symbol: str, cursor: Cursor
) -> Iterator[Page]:
    """StockTwits' limit looks like the end of the new posts.

    So an end that is in doubt is asked for again without `since`. If older posts come, nothing is
    missing, and if none come, it was the limit.
    """
    base = settings.stocktwits.base_url.rstrip("/")
    url = f"{base}/api/2/streams/symbol/{quote(symbol, safe='')}.json"
    reach = cursor.reach(settings.first_days)
    oldest, count, in_doubt, is_last = cursor.oldest, cursor.count, False, False
    while not is_last:
        # `max` includes its own id, so one less keeps pages from overlapping.
        parameters = {"since": None if in_doubt else cursor.done, "max": oldest and oldest - 1}
        body = retrying(partial(_request, session, url, parameters), settings)
        messages, more = body["messages"], body["cursor"].get("more")
        older = [int(m["id"]) for m in messages if oldest is None or int(m["id"]) < oldest]
        ids = [post_id for post_id in older if post_id > (cursor.done or 0)]
        oldest, count = min(ids, default=oldest), count + len(ids)
        if len(ids) < len(older) or (cursor.done is None and _before(messages, reach)):
            is_last = True
        elif ids:
            is_last = not more and count < DEEP
            in_doubt = not more
        elif oldest is None:  # Nothing is new.
            is_last = True
        elif in_doubt:
            summary.notes.append(_gap(symbol, cursor.done_at or reach, oldest))
            is_last = True
        else:
            in_doubt = True
        yield Page(body, ids, is_last)


def _gap(symbol: str, since: float, oldest: int) -> str:
    return (
        f"{symbol}: posts are missing from {datetime.fromtimestamp(since, UTC):%Y-%m-%d %H:%M} UTC "
        f"up to post {oldest}, as StockTwits pages back only about 800. Poll more often."
    )


def _before(messages: list[dict[str, Any]], moment: float) -> bool:
    return any(datetime.fromisoformat(m["created_at"]).timestamp() < moment for m in messages)


def _request(session: requests.Session, url: str, parameters: dict[str, Any]) -> dict[str, Any]:
    try:
        response = session.get(url, params=parameters, timeout=TIMEOUT_SECONDS)
        body = response.json() if response.ok else {}
    except requests.RequestException as error:
        raise TransientError(f"No answer came from StockTwits ({type(error).__name__}).") from None
    status = body.get("response", {}).get("status", response.status_code)
    if status == 429:
        raise rate_limited("StockTwits", response.headers, RATE_WINDOW_SECONDS)
    if status == 404:
        raise RefusedError("StockTwits has no such symbol.")
    if 400 <= status < 500:
        raise UserError(
            f"StockTwits refused the request (status {status}). It may block clients that have "
            "no agreement with it: check its terms, or ingest an export."
        )
    if not {"messages", "cursor"} <= body.keys():
        raise TransientError(f"StockTwits gave no page (status {status}).")
    return body
