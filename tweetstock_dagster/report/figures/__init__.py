"""The charts, each a function from small frames to an image's `data:` address."""

from tweetstock_dagster.report.figures import forecasts, posts, signals, studies
from tweetstock_dagster.report.figures.canvas import style

__all__ = ["forecasts", "posts", "signals", "studies", "style"]
