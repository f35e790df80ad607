"""The records in a JSON value: API pages are opened, and posts get what they refer to."""

from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]
_WRAPPERS = (
    *("data", "messages", "posts", "statuses", "tweets", "results", "items", "records"),
    *("feed", "children", "post", "tweet", "prices", "chats", "list"),
)
# `unwrap` acts on a list or an object under one of the first keys, and on any value of the second.
HOLDERS = frozenset((*_WRAPPERS, "referenced_tweets", "referenced_posts"))
_ENVELOPES = frozenset(("time_us", "meta", "cursor"))
_BLUESKY_POST = "app.bsky.feed.post"
_NOTHING: Record = {}


def is_bare(value: Any) -> bool:
    """Whether a value is one record, which `unwrap` gives as it is."""
    return (
        isinstance(value, dict)
        and _ENVELOPES.isdisjoint(value)
        and not any(isinstance(value[key], list | dict) for key in HOLDERS.intersection(value))
        and not _is_by_column(value)
    )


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
    elif _is_by_column(value):
        for row in next(iter(value.values())):
            yield {name: column.get(row) for name, column in value.items()}
    else:
        yield _expand(value, includes)


def _is_by_column(value: Record) -> bool:
    """pandas writes a frame column by column."""
    return len(value) > 1 and all(isinstance(v, dict) and "0" in v for v in value.values())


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


def objects_in(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _index(includes: Any) -> Record:
    """The users and posts that an X page refers to, by kind and id."""
    kinds = includes.items() if isinstance(includes, dict) else ()
    return {
        f"{'user' if kind == 'users' else 'post'} {item.get('id')}": item
        for kind, items in kinds
        for item in objects_in(items)
    }


def _expand(post: Record, includes: Record) -> Record:
    """Puts an X post's author, and a retweet's original, inside it."""
    if includes and (author := includes.get(f"user {post.get('author_id')}")):
        post["author"] = author
    for reference in objects_in(post.get("referenced_tweets") or post.get("referenced_posts")):
        if reference.get("type") in ("retweeted", "reposted"):
            original = includes.get(f"post {reference.get('id')}", reference)
            author = includes.get(f"user {original.get('author_id')}")
            post |= {"is_repost": True, "retweeted_status": {"author": author, **original}}
    return post
