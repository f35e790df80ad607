"""StockTwits' symbol streams. Each post is filed under its own time, whenever it is fetched."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote

import requests

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings.live import LiveSettings
from tweetstock_dagster.sources.live.feed import Cursor, Page, read_streams
from tweetstock_dagster.sources.live.journal import Journal
from tweetstock_dagster.sources.live.outcome import RefusedError, Summary, TransientError
from tweetstock_dagster.sources.live.retries import TIMEOUT_SECONDS, rate_limited, retrying

RATE_WINDOW_SECONDS = 3_600


def poll(lake: Lake) -> Summary:
    settings, summary = lake.settings.live, Summary()
    with requests.Session() as session:
        pages = partial(_pages, session, settings)
        read_streams(Journal(lake, "stocktwits"), settings.stocktwits.symbols, pages, summary)
    return summary


def _pages(
    session: requests.Session, settings: LiveSettings, symbol: str, cursor: Cursor
) -> Iterator[Page]:
    base = settings.stocktwits.base_url.rstrip("/")
    url = f"{base}/api/2/streams/symbol/{quote(symbol, safe='')}.json"
    reach = cursor.reach(settings.first_days)
    oldest = cursor.oldest
    while True:
        # `max` includes its own id, so one less keeps pages from overlapping.
        parameters = {"since": cursor.done, "max": oldest and oldest - 1}
        body = retrying(partial(_request, session, url, parameters), settings)
        messages = body["messages"]
        ids = [int(message["id"]) for message in messages]
        yield Page(body, ids)
        if not body["cursor"].get("more") or (cursor.done is None and _before(messages, reach)):
            return
        reached = min(ids, default=body["cursor"].get("max"))
        if not reached or (oldest and reached >= oldest):
            raise TransientError(f"StockTwits has more posts for {symbol}, but gave none of them.")
        oldest = reached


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
            f"StockTwits refused the request (status {status}). It may no longer serve this "
            "stream without an agreement: check its terms, or ingest an export."
        )
    if not {"messages", "cursor"} <= body.keys():
        raise TransientError(f"StockTwits gave no page (status {status}).")
    return body
