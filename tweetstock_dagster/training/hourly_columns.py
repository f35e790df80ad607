"""The columns of `hourly_panel` that a model may read."""

from tweetstock_dagster.sentiment.registry import SCORERS

HOURLY_PRICE_FEATURES = (
    "hour_number",
    "hour_return",
    "hour_abs_return",
    "hour_volume",
    "hour_range",
    "return_recent",
    "volume_recent",
    "range_recent",
    "volume_week",
    "range_week",
)
HOURLY_POST_FEATURES = tuple(
    f"{span}_{name}"
    for span in ("hour", "session")
    for name in ("log_posts", "attention", *SCORERS)
)
