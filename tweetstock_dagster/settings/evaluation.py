"""How forecasts are judged."""

from tweetstock_dagster.settings.base import Section


class EvaluationSettings(Section):
    """How forecasts are judged."""
