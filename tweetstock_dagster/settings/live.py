"""Live sources, each off until configured."""

from tweetstock_dagster.settings.base import Section


class LiveSettings(Section):
    """Live sources, each off until configured."""
