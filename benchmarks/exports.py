"""Any number of posts, none like another, in the formats that people export."""

import csv
import gzip
import io
import json
import random
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

Record = dict[str, Any]
_TWITTER_TIME = "%a %b %d %H:%M:%S %z %Y"


class Post(NamedTuple):
    """`model` is the StockNet tweet that gives it its author, its language and half of its text."""

    ticker: str
    at: datetime
    id: int
    text: str
    model: Record


def posts(stocknet: Path, count: int) -> list[Post]:
    """In the order of their tickers and times."""
    rng = random.Random(0)
    models = [
        (path.parent.name, json.loads(path.read_bytes().partition(b"\n")[0]))
        for path in sorted(stocknet.glob("tweet/raw/*/*"))[:: max(1, 100_000 // count)]
    ]
    found = []
    for number, (ticker, model) in enumerate(rng.choices(models, k=count)):
        head, tail = model["text"].split(), rng.choice(models)[1]["text"].split()
        text = " ".join([*head[: len(head) // 2 + 1], *tail[len(tail) // 2 :], f"${ticker}"])
        day = datetime.strptime(model["created_at"], _TWITTER_TIME)
        at = day.replace(hour=rng.randrange(24), minute=rng.randrange(60))
        found.append(Post(ticker, at, 10**18 + 1000 * number + 1, text, model))
    return sorted(found, key=lambda post: post[:3])


def write(posts: list[Post], name: str, folder: Path, files: int) -> Path:
    """Writes about so many files in the format of that name, laid out as StockNet's are."""
    size = len(posts) / files
    for number, own in groupby(enumerate(posts), lambda each: int(each[0] / size)):
        part = [post for _, post in own]
        path = folder / "tweet/raw" / part[0].ticker / f"{part[0].at:%F}_{number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(FORMATS[name](part))
    return folder


def _v1(post: Post) -> Record:
    own = {"id": post.id, "id_str": str(post.id), "text": post.text}
    own["created_at"] = post.at.strftime(_TWITTER_TIME)
    return {key: value for key, value in post.model.items() if key != "retweeted_status"} | own


def _v2(post: Post) -> Record:
    """As the API's, a post has only the keys that apply to it."""
    tags = [
        {"start": tag.start(), "end": tag.end(), "tag": tag[1]}
        for tag in re.finditer(r"[$#](\w+)", post.text)
    ]
    counts = dict.fromkeys(("retweet_count", "reply_count", "like_count", "quote_count"), 0)
    record = {
        "id": str(post.id),
        "edit_history_tweet_ids": [str(post.id)],
        "conversation_id": str(post.id),
        "author_id": post.model["user"]["id_str"],
        "created_at": f"{post.at:%FT%T}.000Z",
        "lang": post.model.get("lang"),
        "text": post.text,
        "possibly_sensitive": False,
        "public_metrics": counts,
        "entities": {"cashtags": tags, "urls": post.model["entities"]["urls"]},
    }
    if original := post.model.get("retweeted_status"):
        record["referenced_tweets"] = [{"type": "retweeted", "id": original["id_str"]}]
    elif replied := post.model.get("in_reply_to_status_id_str"):
        record["referenced_tweets"] = [{"type": "replied_to", "id": replied}]
    return record


def _v2_pages(posts: list[Post]) -> Iterator[Record]:
    for start in range(0, len(posts), 100):
        page = posts[start : start + 100]
        users = [{"id": p.model["user"]["id_str"], "username": _author(p)} for p in page]
        yield {"data": list(map(_v2, page)), "includes": {"users": users}, "meta": {}}


def _stocktwits(posts: list[Post]) -> bytes:
    messages = [
        {
            "id": post.id,
            "body": post.text,
            "created_at": f"{post.at:%FT%TZ}",
            "user": {"id": post.model["user"]["id"], "username": _author(post)},
            "symbols": [{"id": 1, "symbol": post.ticker}],
            "entities": {"sentiment": None},
        }
        for post in posts
    ]
    return _lines({"messages": messages[n : n + 30]} for n in range(0, len(posts), 30))


def _reddit(post: Post) -> Record:
    own = {"id": f"{post.id:x}", "author": _author(post), "body": post.text}
    return own | {"created_utc": int(post.at.timestamp()), "subreddit": "stocks", "score": 1}


def _author(post: Post) -> str:
    return post.model["user"]["screen_name"]


def _row(post: Post) -> Record:
    own = {"id": str(post.id), "created_at": f"{post.at:%F %T}+00:00", "text": post.text}
    return own | {"author": _author(post), "lang": post.model.get("lang")}


def _lines(records: Iterator[Record]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _csv(rows: list[Record]) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _parquet(posts: list[Post]) -> bytes:
    pl.DataFrame(map(_row, posts)).write_parquet(file := io.BytesIO())
    return file.getvalue()


FORMATS: dict[str, Callable[[list[Post]], bytes]] = {
    "X v2, JSON lines": lambda posts: _lines(map(_v2, posts)),
    "X v2, gzip": lambda posts: gzip.compress(_lines(map(_v2, posts)), 1),
    "X v2, pages": lambda posts: _lines(_v2_pages(posts)),
    "X v2, JSON array": lambda posts: json.dumps(list(map(_v2, posts))).encode(),
    "Twitter v1.1": lambda posts: _lines(map(_v1, posts)),
    "StockTwits": _stocktwits,
    "Reddit": lambda posts: _lines(map(_reddit, posts)),
    "CSV": lambda posts: _csv(list(map(_row, posts))),
    "Parquet": _parquet,
}
