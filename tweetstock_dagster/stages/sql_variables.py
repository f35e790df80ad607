"""What every SQL template can use beside `ref` and `source`, so that no list is typed twice."""

from tweetstock_dagster.lake.columns import LAG_SESSIONS, PRICE_FEATURES
from tweetstock_dagster.sentiment import NEUTRAL_BAND
from tweetstock_dagster.sentiment.daily import STATISTICS
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.settings import targets

VARIABLES = {
    "scorers": tuple(SCORERS),
    "score_features": tuple(f"{scorer}_{name}" for scorer in SCORERS for name in STATISTICS),
    "price_features": PRICE_FEATURES,
    "lags": LAG_SESSIONS,
    "neutral_band": NEUTRAL_BAND,
    "targets": targets.LABELS,
    "direction_days": targets.DIRECTION_DAYS,
}
