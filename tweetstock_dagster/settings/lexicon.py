"""How the lexicon adapts and scores."""

from datetime import date

from pydantic import Field

from tweetstock_dagster.settings.base import Section


class LexiconSettings(Section):
    """How the lexicon adapts and scores."""

    learn_until: date | None = None
    """Labels on dated posts teach the lexicon up to this UTC day. Unset, they are not used."""

    min_voters: int = Field(10, ge=1)
    """A term in `lexicon/votes.csv` joins the lexicon once this many people have scored it."""

    unknown_min_posts: int = Field(5, ge=1)
    """A word that the lexicon lacks is listed in `unknown_terms` once this many posts use it."""
