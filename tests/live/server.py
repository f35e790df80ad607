"""A loopback server, and imitations of X and StockTwits built from their documented shapes."""

import json
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

DROP = "the connection is closed with no answer"


class Request(NamedTuple):
    path: str
    query: dict
    headers: dict


class Reply(NamedTuple):
    status: int
    body: object = b""
    headers: dict | None = None


@contextmanager
def serving(answer):
    """Yields the URL of a server that replies with `answer(request)`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            reply = answer(Request(url.path, dict(parse_qsl(url.query)), dict(self.headers)))
            if reply == DROP:
                return
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(body)} | (reply.headers or {})).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Feed:
    """Serves `posts` (id to time). `faults` replaces the replies to some requests, by number."""

    def __init__(self):
        self.posts, self.requests, self.faults, self.served = {}, [], {}, []

    def publish(self, count, age=600.0, spacing=0.001):
        for number in range(count):
            moment = time.time() - age + number * spacing
            post_id = ((int(moment * 1000) - 1_288_834_974_657) << 22) + len(self.posts)
            self.posts[post_id] = datetime.fromtimestamp(int(moment), UTC)

    def __call__(self, request):
        self.requests.append(request)
        fault = self.faults.get(len(self.requests))
        return fault(request) if callable(fault) else fault or self.page(request)

    def newest_first(self, above, below, size):
        ids = sorted((i for i in self.posts if above < i < below), reverse=True)
        self.served += ids[:size]
        return ids[:size], len(ids) > size

    def stamp(self, post_id):
        return f"{self.posts[post_id]:%Y-%m-%dT%H:%M:%S}Z"


class X(Feed):
    """`edits` gives the id that an edited post had at first."""

    def __init__(self):
        super().__init__()
        self.edits = {}

    def page(self, request):
        query, size = request.query, int(request.query["max_results"])
        since = int(query.get("since_id", 0))
        too_old = since and ((since >> 22) + 1_288_834_974_657) / 1000 < time.time() - 7 * 86_400
        if request.path != "/2/tweets/search/recent" or not 10 <= size <= 100 or too_old:
            return Reply(400, {"title": "Invalid Request"})
        below = int(query.get("next_token") or query.get("until_id") or 2**63)
        ids, more = self.newest_first(since, below, size)
        body = {"meta": {"result_count": len(ids)} | ({"next_token": str(ids[-1])} if more else {})}
        if ids:
            body["data"] = [self.post(i, query["tweet.fields"].split(",")) for i in ids]
        return Reply(200, body)

    def post(self, post_id, fields):
        versions = sorted({self.edits.get(post_id, post_id), post_id})
        on_request = {
            "edit_history_tweet_ids": list(map(str, versions)),
            "created_at": self.stamp(post_id),
            "author_id": "7",
            "lang": "en",
            "public_metrics": {"retweet_count": 2},
            "note_tweet": {"text": f"Post {post_id}, whole: $AAPL"},
        }
        post = {"id": str(post_id), "text": "Post…"}
        return post | {name: value for name, value in on_request.items() if name in fields}

    def empty_page(self, request):
        return Reply(200, {"meta": {"result_count": 0, "next_token": request.query["next_token"]}})


class StockTwits(Feed):
    """Serves only the newest 800 posts. `at_limit` is how it says that there are no more."""

    at_limit = "empty page"

    def page(self, request):
        if request.path != "/api/2/streams/symbol/AAPL.json":
            return Reply(404, {"response": {"status": 404}, "errors": [{"message": "Not found"}]})
        query = request.query
        since, below = int(query.get("since", 0)), int(query.get("max", 2**63)) + 1
        hidden = max(sorted(self.posts)[:-800], default=0)
        ids, more = self.newest_first(max(since, hidden), below, 30)
        if hidden > since and not more:
            if self.at_limit == "always more" and not ids:
                return self.empty_page(request)
            more = bool(ids) and self.at_limit != "last page"
        messages = [
            {
                "id": i,
                "body": f"Post {i}, whole: $AAPL",
                "created_at": self.stamp(i),
                "user": {"id": 7, "username": "zz_fake"},
                "symbols": [{"symbol": "AAPL"}],
                "entities": {"sentiment": None},
            }
            for i in ids
        ]
        cursor = {"more": more, "since": max(ids, default=None), "max": min(ids, default=None)}
        return Reply(200, {"response": {"status": 200}, "cursor": cursor, "messages": messages})

    def empty_page(self, request):
        cursor = {"more": True, "since": None, "max": int(request.query["max"])}
        return Reply(200, {"response": {"status": 200}, "cursor": cursor, "messages": []})
