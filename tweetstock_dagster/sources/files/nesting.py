"""Nested JSON as flat rows: API pages are opened, and key paths become columns."""

from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from typing import Any

import polars as pl

from tweetstock_dagster.sources.files.table import printable
from tweetstock_dagster.sources.formats import exports
from tweetstock_dagster.sources.formats.exports import plain

Record = dict[str, Any]
DEPTH = 3
_WRAPPERS = (
    *("data", "messages", "posts", "statuses", "tweets", "results", "items", "records"),
    *("feed", "children", "post", "tweet", "prices", "chats", "list"),
)
_BLUESKY_POST = "app.bsky.feed.post"
_NOTHING: Record = {}


def unwrap(value: Any, includes: Record = _NOTHING) -> Iterator[Any]:
    """The records in a value, which may be a record, a list of them or an API's page."""
    if isinstance(value, list):
        for item in value:
            yield from unwrap(item, includes)
    elif not isinstance(value, dict):
        yield value
    elif "time_us" in value and "did" in value:
        yield from _jetstream(value)
    elif key := _wrapper(value):
        yield from unwrap(value[key], _index(value.get("includes")) or includes)
    elif value.keys() & {"meta", "cursor"} and value.keys() <= {"meta", "cursor", "__twarc"}:
        return  # A page with no results.
    elif len(value) > 1 and all(isinstance(v, dict) and "0" in v for v in value.values()):
        # pandas writes a frame column by column.
        for row in next(iter(value.values())):
            yield {name: column.get(row) for name, column in value.items()}
    else:
        yield _expand(value, includes)


def _wrapper(value: Record) -> str | None:
    """The key that holds a page's records. With an id it is a record itself, or a Telegram chat."""
    if "id" in value:
        return "messages" if isinstance(value.get("messages"), list) else None
    return next((key for key in _WRAPPERS if isinstance(value.get(key), list | dict)), None)


def _jetstream(event: Record) -> Iterator[Record]:
    """The post in an event of Bluesky's stream, most of which are likes, follows and deletions."""
    commit = event.get("commit")
    if isinstance(commit, dict) and commit.get("collection") == _BLUESKY_POST:
        uri = f"at://{event['did']}/{_BLUESKY_POST}/{commit.get('rkey')}"
        if record := commit.get("record"):
            yield {"uri": uri, "time_us": event["time_us"], "did": event["did"], "record": record}


def _objects(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _index(includes: Any) -> Record:
    """The users and posts that an X page refers to, by kind and id."""
    kinds = includes.items() if isinstance(includes, dict) else ()
    return {
        f"{'user' if kind == 'users' else 'post'} {item.get('id')}": item
        for kind, items in kinds
        for item in _objects(items)
    }


def _expand(post: Record, includes: Record) -> Record:
    """Puts an X post's author, and a retweet's original, inside it."""
    if includes and (author := includes.get(f"user {post.get('author_id')}")):
        post["author"] = author
    for reference in _objects(post.get("referenced_tweets") or post.get("referenced_posts")):
        if reference.get("type") in ("retweeted", "reposted"):
            original = includes.get(f"post {reference.get('id')}", reference)
            author = includes.get(f"user {original.get('author_id')}")
            post |= {"is_repost": True, "retweeted_status": {"author": author, **original}}
    return post


def wanted_paths(mapped: Iterable[str]) -> set[str]:
    """The plain names of the nested keys that lead to a field."""
    paths = [*mapped, *" ".join(exports.ALIASES.values()).split()]
    return {start for path in paths for start in accumulate(map(plain, path.split(".")))}


def flatten(
    records: list[Record], wanted: Collection[str] | None, prefix: str = "", depth: int = 1
) -> dict[str, pl.Series]:
    """A text column for each key path. Top-level keys that are not wanted come empty."""
    columns: dict[str, pl.Series] = {}
    for key in dict.fromkeys(key for keys in dict.fromkeys(map(tuple, records)) for key in keys):
        name = printable(prefix + key).replace("\0", "")
        if wanted is not None and plain(name) not in wanted:
            if depth == 1:  # Its name may mark the format.
                columns[name] = pl.repeat(None, len(records), dtype=pl.String, eager=True)
            continue
        values = [record.get(key) for record in records]
        kinds = set(map(type, values))
        if list in kinds:
            joined = _pieces_of_text if key == "text" else _by_key
            values = [joined(value) if isinstance(value, list) else value for value in values]
            kinds = set(map(type, values))
        if dict in kinds and depth < DEPTH:
            inner = [value if type(value) is dict else _NOTHING for value in values]
            columns |= flatten(inner, wanted, f"{name}.", depth + 1)
        if dict not in kinds or kinds - {dict, type(None)}:
            columns[name] = _as_text(values, kinds - {type(None)})
    return columns


def _pieces_of_text(pieces: list[Any]) -> str:
    """Telegram gives each link, cashtag and bold word as an object among the plain text."""
    return "".join(str(p.get("text", "") if isinstance(p, dict) else p) for p in pieces)


def _by_key(items: list[Any]) -> Record | str | None:
    """A list as words; a list of objects as one object of lists."""
    if objects := _objects(items):
        return {key: [item.get(key) for item in objects] for key in objects[0]}
    return " ".join(str(item) for item in items if isinstance(item, str | int | float)) or None


def _as_text(values: list[Any], kinds: set[type]) -> pl.Series:
    try:
        if kinds <= {str}:
            return pl.Series(values, dtype=pl.String)
        if kinds == {int}:
            return pl.Series(values, dtype=pl.Int64).cast(pl.String)
    except (UnicodeError, OverflowError, TypeError):
        pass
    # NaN, which is unequal to itself, stands for a missing value.
    missing = [value is None or isinstance(value, dict) or value != value for value in values]
    texts = [None if gap else printable(str(v)) for v, gap in zip(values, missing, strict=True)]
    return pl.Series(texts, dtype=pl.String)
