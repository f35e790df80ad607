"""The exports that are recognised, as data. A new one needs its column names, and maybe a `Format`.

Nested JSON keys are joined with dots. Names match whatever their case, spaces and punctuation.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate

_FULL_TEXT = "note_tweet.text note_post.text extended_tweet.full_text full_text rawContent text"
_ORIGINALS = ("retweeted_status", "retweetedTweet")

# For each field, the columns that may hold it, best first. A row takes the first that it fills.
ALIASES = {
    "text": f"{_FULL_TEXT} record.text tweet tweet_text tweet_content selftext body content "
    "message post post_text tweets sentence comment renderedContent embedded_text",
    "title": "title headline",
    "time": "indexedAt time_us date_unixtime created_at created_utc record.createdAt "
    "tweet_created_at timestamp datetime posted_at published_at post_date tweet_date created_time "
    "created published tweet_created timestamp_utc datetime_utc created_at_utc time_utc date_utc "
    "utc timestamp_ms time date session trade_date trading_day day dlycaldt datadate ex_date "
    "execution_date effective_date split_date unix unixtime unix_timestamp epoch",
    "clock": "hour time time_utc",
    "id": "id_str tweet_id status_id post_id message_id uri id ids",
    "versions": "edit_history_tweet_ids edit_history_post_ids edit_history.initial_tweet_id "
    "edit_info.edit.initialTweetId edit_info.initial.editTweetIds",
    "url": "tweet_url url link permalink",
    "author": "user.screen_name user.username author.username author.handle screen_name nickname "
    "username handle writer author user user_screen_name author_id user.id_str user_id did from",
    "language": "lang language tweet_language_iso_639_1 record.langs",
    "reposts": "public_metrics.retweet_count public_metrics.repost_count retweet_count "
    "retweets_count repost_count retweet_num retweets reposts rts reshares.reshared_count",
    "is_repost": "is_repost is_retweet is_a_rt retweet",
    "original_text": " ".join(
        f"{original}.{name}" for original in _ORIGINALS for name in [*_FULL_TEXT.split(), "content"]
    ),
    "original_author": "retweeted_status.user.screen_name retweeted_status.author.username "
    "retweetedTweet.user.username",
    "ticker": "ticker ticker_symbol stock_ticker symbol stock_symbol stock_name stock tickers "
    "symbols.symbol symbols source_tickers tic",
    "label": "label sentiment entities.sentiment.basic sentiment_label senti_label polarity target",
    "open": "open open_price opening_price openprc dlyopen prcod",
    "high": "high high_price askhi dlyhigh prchd",
    "low": "low low_price bidlo dlylow prcld",
    "close": "close close_last close_price closing_price last last_price price prc dlyprc prccd",
    "adj_close": "adj_close adjusted_close close_adjusted adjusted adj_close_price",
    "adj_divisor": "cfacpr dlycumfacpr ajexdi",
    "volume": "volume vol shares_traded dlyvol cshtrd",
    "split": "split split_ratio stock_splits splits split_factor split_coefficient ratio",
    "new_shares": "split_to numerator",
    "old_shares": "split_from denominator",
}
PATHS = " ".join(ALIASES.values()).split()
LABEL_WORDS = {
    **dict.fromkeys(("bullish", "bull", "positive", "pos"), 1),
    **dict.fromkeys(("bearish", "bear", "negative", "neg"), -1),
    **dict.fromkeys(("neutral", "neu"), 0),
}
# Yahoo's web table follows the names of its two closes with a sentence on each.
_TOOLTIP = re.compile(r"(?<=close)(adjusted)?closepriceadjusted.*")
SENTIMENT140_COLUMNS = ["polarity", "id", "date", "query", "user", "text"]
_SENTIMENT140_LABELS = {"0": "negative", "2": "neutral", "4": "positive"}


@dataclass(frozen=True)
class Format:
    """An export, known by having all the columns of one of its `markers`."""

    name: str
    markers: tuple[str, ...] = ()
    own_ids: bool = False  # Its ids are a platform's, however short.
    id_prefix: str = ""
    utc: bool = False  # A time without a zone is in UTC.
    zone_from_id: bool = False
    blank_is_zero: bool = False  # Of its repost counts.
    date_order: str | None = None
    adjusted: bool = False  # Its close allows for splits and dividends.
    signed: bool = False  # A negative price is a midpoint of quotes, and a volume of -99 is none.
    columns: Mapping[str, str] = field(default_factory=dict)  # Its own `--map`.
    byline: str = ""  # The pattern of a text cell that holds the post's heading and not its text.
    trailing_counts: str = ""  # The columns whose numbers also follow the text, a line each.
    labels: Mapping[str, str] = field(default_factory=dict)


def _api(name: str, *markers: str, id_prefix: str = "") -> Format:
    return Format(name, markers, own_ids=True, utc=True, id_prefix=id_prefix)


TWITTER_V1 = _api("Twitter v1.1", "id_str")
YFINANCE = Format("yfinance", ("stock_splits", "dividends close"), adjusted=True)
FORMATS = (
    TWITTER_V1,
    _api("X API v2", "edit_history_tweet_ids", "edit_history_post_ids", "public_metrics"),
    _api("snscrape", "rawContent", "renderedContent"),
    replace(_api("StockTwits", "body symbols user", "body entities user"), blank_is_zero=True),
    _api("Bluesky", "uri record", "uri indexedAt"),
    Format("Telegram", ("date_unixtime text",)),
    Format(
        "Scweet",
        ("user_screen_name embedded_text",),
        columns={"author": "UserName"},
        byline=r"(?m)^@\w+\s+·\s",
        trailing_counts="comments likes retweets",
    ),
    # Reddit numbers submissions and comments apart, so an id needs its kind.
    _api("Reddit submissions", "created_utc selftext", id_prefix="t3_"),
    _api("Reddit comments", "created_utc body subreddit", id_prefix="t1_"),
    Format("Followthehashtag", ("tweet_content hour",), own_ids=True, utc=True, blank_is_zero=True),
    _api("Kaggle tweets", "tweet_id post_date body"),
    Format("Kaggle stock tweets", ("tweet stock_name company_name",), utc=True),
    Format("twint", ("tweet conversation_id timezone",), own_ids=True, zone_from_id=True),
    Format(
        "Sentiment140",
        ("polarity query user text", "flag user text date"),
        own_ids=True,
        labels=_SENTIMENT140_LABELS,
    ),
    Format("Yahoo prices", ("adj_close close",)),
    YFINANCE,
    Format("Nasdaq prices", ("close_last",), date_order="mdy"),
    Format("Investing.com prices", ("price vol change",)),
    Format("Stooq prices", ("per openint",)),
    Format("CRSP prices", ("prc", "dlyprc"), signed=True),
)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column's name without case, spaces, punctuation or explanation."""
    return _TOOLTIP.sub("", re.sub(r"[\W_]", "", name.lower()))


MARKERS = {plain(name) for known in FORMATS for name in " ".join(known.markers).split()}


def wanted_paths(mapped: Iterable[str]) -> frozenset[str]:
    """The plain names of the nested keys that lead to a field."""
    paths = [*mapped, *PATHS]
    return frozenset(start for path in paths for start in accumulate(map(plain, path.split("."))))


def recognise(columns: Iterable[str]) -> Format | None:
    """The first format whose markers are among the columns."""
    return _recognise(tuple(columns))


@lru_cache(maxsize=256)
def _recognise(columns: tuple[str, ...]) -> Format | None:
    names = {plain(part) for name in columns for part in (name, name.partition(".")[0])}
    for known in FORMATS:
        if any(names.issuperset(map(plain, marker.split())) for marker in known.markers):
            return known
    return None


_PLAIN_ALIASES = {field: [*map(plain, names.split())] for field, names in ALIASES.items()}
_ALL_ALIASES = {name for names in _PLAIN_ALIASES.values() for name in names}


def find_fields(columns: Iterable[str], mapped: Mapping[str, str]) -> dict[str, list[str]]:
    """For each field that the table has, its columns, best first. `mapped` is the user's choice."""
    present = {plain(name): name for name in reversed(list(columns)) if plain(name)}
    if _ALL_ALIASES.isdisjoint(present) and not mapped:
        return {}
    taken = {plain(name) for name in mapped.values()}
    fields = {
        field: [present[name] for name in names if name in present and name not in taken]
        for field, names in _PLAIN_ALIASES.items()
    }
    if fields["close"]:  # Beside prices, a comment is no post, and an unnamed index is the date.
        if "column1" in present and not fields["time"]:
            fields["time"] = [present["column1"]]
        fields["text"] = [name for name in fields["text"] if plain(name) != "comment"]
    for name, column in mapped.items():
        # One `--map` serves several files, so those without its column are read as usual.
        if not column or plain(column) in present:
            fields[name] = [present[plain(column)]] if column else []
    return {field: names for field, names in fields.items() if names}


def content_of(fields: Iterable[str]) -> str | None:
    """What a table with these fields holds: posts, labels, prices, splits or links."""
    has = set(fields)
    if "time" in has and has & {"close", "adj_close"} and "text" not in has:
        return "prices"
    if has & {"text", "title"} and has & {"time", "label"}:
        return "posts" if "time" in has else "labels"
    if "time" in has and ("split" in has or has >= {"new_shares", "old_shares"}):
        return "splits"
    return "links" if has == {"id", "ticker"} else None
