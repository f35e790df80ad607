"""What a model reads for a target that is not in `labels`: columns of `training.panels`."""

from collections.abc import Sequence

from tweetstock_dagster.lake.columns import HAR_FEATURES
from tweetstock_dagster.settings.targets import Moment

LAST_BAR = tuple(f"last_{name}" for name in HAR_FEATURES)
LAST_HOUR = (
    "hour_return",
    "hour_abs_return",
    "return_recent",
    *(name for of in ("volume", "range") for name in (f"hour_{of}", f"{of}_recent", f"{of}_week")),
)
# Posts follow the calendar and so does volume. A twin that did not know it would credit the posts.
CALENDAR = (*(f"weekday_{day}" for day in range(1, 6)), "night_hours", "session_hours")
CLOCK = ("hour_number", "is_first_hour", "last_hour_is_next")


def of_ticker(moment: Moment) -> list[str]:
    """The features from a ticker's own prices."""
    return list(LAST_HOUR if moment == "hour" else LAST_BAR)


def of_market(moment: Moment) -> list[str]:
    """The features, not from posts, that all tickers share at a moment."""
    return ["market_volume", "market_range", *CALENDAR, *(CLOCK if moment == "hour" else ())]


def of_posts(moment: Moment, scorer: str) -> list[str]:
    if moment == "close":
        return ["abnormal_attention", "earnings_chatter", f"{scorer}_mean", "vader_mean"]
    if moment == "hour":
        # Earlier posts would echo earlier hours, of which the twin knows only the mean.
        return ["hour_attention", f"hour_{scorer}", "hour_vader"]
    names = ("attention", "earnings_chatter", scorer, "vader")
    return [f"overnight_{name}" for name in names]


def added(moment: Moment, features: str, own: Sequence[str]) -> list[str]:
    """What a model reads and its twin does not: the posts net of the market's, and the user's."""
    if features == "prices":
        return []
    scorer = "swn" if features == "swn" else "sswn"
    return [*(f"net_{name}" for name in of_posts(moment, scorer)), *own]
