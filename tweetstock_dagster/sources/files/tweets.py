"""The fast path for Twitter v1.1 JSON lines, the one format that comes by the gigabyte.

Nine tenths of a line is never used, and is skipped unparsed. Any line that is out of the ordinary
is left to `records`, which gives the same result.
"""

from collections.abc import Iterable

import msgspec
import polars as pl


class _User(msgspec.Struct, gc=False):
    screen_name: str


class _Extended(msgspec.Struct, gc=False):
    full_text: str


class _History(msgspec.Struct, gc=False):
    initial_tweet_id: str


class _Status(msgspec.Struct, gc=False):
    user: _User
    text: str | None = None
    full_text: str | None = None
    extended_tweet: _Extended | None = None


class Tweet(_Status, gc=False, kw_only=True):
    id_str: str
    created_at: str
    lang: str | None = None
    retweet_count: int | None = None
    retweeted_status: _Status | None = None
    edit_history: _History | None = None
    # Keys that researchers add make a line extraordinary.
    ticker: None = None
    symbol: None = None
    label: None = None
    sentiment: None = None


_decode = msgspec.json.Decoder(Tweet).decode


def decode(lines: Iterable[bytes | str]) -> list[Tweet] | None:
    """A tweet for each line, or None unless every line is an ordinary one."""
    try:
        return list(map(_decode, lines))
    except (ValueError, RecursionError):
        return None


def columns(tweets: list[Tweet]) -> dict[str, pl.Series]:
    originals = [tweet.retweeted_status for tweet in tweets]
    values: dict[str, list] = {
        "id_str": [tweet.id_str for tweet in tweets],
        "created_at": [tweet.created_at for tweet in tweets],
        "text": list(map(_whole_text, tweets)),
        "user.screen_name": [tweet.user.screen_name for tweet in tweets],
        "lang": [tweet.lang for tweet in tweets],
        "retweet_count": [
            t.retweet_count if t.retweet_count is None else str(t.retweet_count) for t in tweets
        ],
        "retweeted_status.text": [o and _whole_text(o) for o in originals],
        "retweeted_status.user.screen_name": [o and o.user.screen_name for o in originals],
        "edit_history.initial_tweet_id": [
            t.edit_history and t.edit_history.initial_tweet_id for t in tweets
        ],
    }
    return {name: pl.Series(column, dtype=pl.String) for name, column in values.items()}


def _whole_text(status: _Status) -> str | None:
    extended = status.extended_tweet
    return (extended and extended.full_text) or status.full_text or status.text
