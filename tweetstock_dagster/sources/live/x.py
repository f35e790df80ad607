"""X's recent search, through Tweepy."""

import os
import re
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import requests
import tweepy
from urllib3.exceptions import MaxRetryError

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.formats.times import TWITTER_EPOCH_MS
from tweetstock_dagster.sources.live.budget import Budget, BudgetSpentError
from tweetstock_dagster.sources.live.feed import Cursor, Page, open_streams, read_streams
from tweetstock_dagster.sources.live.journal import Journal
from tweetstock_dagster.sources.live.outcome import Fetched, RefusedError, TransientError
from tweetstock_dagster.sources.live.retries import TIMEOUT_SECONDS, rate_limited, retrying

TOKEN_VARIABLE = "X_BEARER_TOKEN"
# No expansions, because they are billed on top of the posts that the cap counts.
FIELDS = [
    "author_id",
    "created_at",
    "edit_history_tweet_ids",
    "lang",
    "note_tweet",
    "public_metrics",
    "referenced_tweets",
]
RATE_WINDOW_SECONDS = 15 * 60
# Search reaches back 7 days and refuses older ids. The margin keeps an id valid while we wait.
REACH_SECONDS = 7 * 86_400 - 3_600


def poll(lake: Lake, summary: Fetched) -> None:
    settings, journal = lake.settings.live, Journal(lake, "x")
    search = _Search(lake, Budget(journal, settings.x), summary)
    streams = open_streams(journal, settings.x.queries)
    horizon = time.time() - REACH_SECONDS
    for stream in streams:
        if any(sweep.polled_at < horizon for sweep in stream.sweeps):
            summary.notes.append(
                f"{stream.name}: posts are missing for good, as search reaches back only 7 days."
            )
        stream.drop_gaps(below=_first_id_at(horizon))
    try:
        with search.client.session:
            read_streams(journal, streams, search.pages, summary)
    except BudgetSpentError as stop:
        summary.notes.append(str(stop))
        summary.notes += [
            f"{stream.name}: {_share_read(stream.sweeps[-1], settings.first_days)}"
            for stream in streams
            if not stream.is_up_to_date and stream.name not in summary.failed
        ]
    summary.notes.append(
        f"{search.budget.spent:,} of this month's {settings.x.posts_per_month:,} posts are used."
    )


def _share_read(cursor: Cursor, first_days: int) -> str:
    """X does not say how many posts are left, so the share is one of time."""
    if cursor.oldest is None:
        return "read none (0%) of the new posts."
    now = time.time()
    since = max(cursor.done_at or cursor.reach(first_days), now - REACH_SECONDS)
    covered = now - ((cursor.oldest >> 22) + TWITTER_EPOCH_MS) / 1000
    return (
        f"read the newest {cursor.count:,} posts, which cover "
        f"{min(covered / (now - since), 0.99):.0%} of the {(now - since) / 3_600:.1f} hours that "
        "were due. Counts of its posts are too low."
    )


class _Session(requests.Session):
    """Adds what Tweepy lacks: another address, a timeout, and a token that it cannot log."""

    def __init__(self, base_url: str, token: str) -> None:
        super().__init__()
        self._base_url = base_url.rstrip("/")

        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        self.auth = authorize

    def request(self, method: str, url: str, **options: Any) -> requests.Response:  # type: ignore[override]
        url = self._base_url + url[url.index("/2/") :]
        return super().request(method, url, timeout=TIMEOUT_SECONDS, **options)


class _Search:
    def __init__(self, lake: Lake, budget: Budget, summary: Fetched) -> None:
        self.budget = budget
        self._settings = lake.settings.live
        self._summary = summary
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise UserError(f"Put X's bearer token, and nothing else, in ${TOKEN_VARIABLE}.")
        self.client = tweepy.Client(return_type=dict)
        self.client.session = _Session(self._settings.x.base_url, self._token)

    def pages(self, query: str, cursor: Cursor) -> Iterator[Page]:
        done = cursor.done or _first_id_at(cursor.reach(self._settings.first_days))
        since = max(done, _first_id_at(time.time() - REACH_SECONDS))
        if cursor.oldest and cursor.oldest <= since:
            yield Page({}, [], is_last=True)
            return
        parameters: dict[str, Any] = {"query": query, "since_id": since, "until_id": cursor.oldest}
        while True:
            body = retrying(partial(self._request, parameters), self._settings)
            if errors := body.get("errors"):
                self._summary.notes.append(f"{query}: X reported {len(errors)} partial errors.")
            parameters["next_token"] = body["meta"].get("next_token")
            ids = [int(post["id"]) for post in body.get("data", ())]
            yield Page(body, ids, is_last=not parameters["next_token"])
            if not parameters["next_token"]:
                return

    def _request(self, parameters: dict[str, Any]) -> dict[str, Any]:
        size = self.budget.reserve()
        try:
            body = self.client.search_recent_tweets(
                max_results=size, tweet_fields=FIELDS, **parameters
            )
        except tweepy.HTTPException as error:
            self.budget.give_back(size)
            raise self._refusal(error, parameters["query"]) from None
        except requests.RequestException as error:
            if error.args and isinstance(error.args[0], MaxRetryError):  # It never connected.
                self.budget.give_back(size)
            raise TransientError(f"No answer came from X ({type(error).__name__}).") from None
        self.budget.give_back(size - len(body.get("data", ())))
        if "meta" not in body:  # Taken for the last page, it would leave a gap.
            raise TransientError("X answered with errors in place of a page.")
        return body

    def _refusal(self, error: tweepy.HTTPException, query: str) -> Exception:
        status, text = error.response.status_code, error.response.text
        said = " ".join(str(error).replace(self._token, "[token]").split())[:300]
        if status == 402 or (status == 429 and re.search("usage-?cap", text, re.IGNORECASE)):
            return UserError(
                f"X's credits or usage cap are used up ({said}). Waiting will not help: add "
                "credits or raise the cap in X's developer console."
            )
        if status == 429:
            return rate_limited("X", error.response.headers, RATE_WINDOW_SECONDS)
        if status >= 500:
            return TransientError(f"X has a fault ({said}).")
        if status != 400:
            return UserError(
                f"X refused the request ({said}). Check ${TOKEN_VARIABLE}, and that its app may "
                "use recent search."
            )
        advice = (
            " Your plan may lack the $ operator: search for keywords, such as `AAPL OR Apple`, "
            "and list them in market.names."
        )
        return RefusedError(f"X refused the query ({said}).{advice if '$' in query else ''}")


def _first_id_at(epoch_seconds: float) -> int:
    """An id begins with its time, so ids alone can bound a search."""
    return (int(epoch_seconds * 1000) - TWITTER_EPOCH_MS) << 22
