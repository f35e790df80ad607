"""How the lexicon adapts and scores."""

from datetime import date

from tweetstock_dagster.settings.base import Section


class LexiconSettings(Section):
    """How the lexicon adapts and scores."""

    learn_until: date | None = None
    """Labels on dated posts teach the lexicon up to this day. Unset, they are not used."""
