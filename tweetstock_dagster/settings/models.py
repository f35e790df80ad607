"""Which models are trained, and how."""

from tweetstock_dagster.settings.base import Section


class ModelSettings(Section):
    """Which models are trained, and how."""
