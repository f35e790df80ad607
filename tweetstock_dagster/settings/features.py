"""Settings from posts to daily features."""

from datetime import date
from typing import Literal, Self

from pydantic import Field, model_validator

from tweetstock_dagster.settings.base import Section


class Alias(Section):
    """Another symbol under which a security was written."""

    symbol: str
    """The symbol as posts write it."""
    ticker: str
    """The symbol that the prices use."""
    since: date | None = None
    """The first day on which the alias holds."""
    until: date | None = None
    """The last day on which the alias holds."""


class MarketSettings(Section):
    """Sessions and symbols."""

    exchange: str = "XNYS"
    """The `exchange_calendars` code of the exchange."""
    minutes_before_close: int = Field(0, ge=0, le=720)
    """Moves each session's cutoff this many minutes before its close."""
    tickers: tuple[str, ...] = ()
    """Tickers to track although they have no prices."""
    names: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Company and brand names that count as a mention, such as `AAPL = ["Apple", "iPhone"]`."""
    aliases: tuple[Alias, ...] = ()
    """Dated aliases, each with `symbol`, `ticker` and optional `since` and `until`."""
    sectors: dict[str, str] = Field(default_factory=dict)
    """Each ticker's sector, such as `AAPL = "technology"`. The signal study controls for it."""
    outage_share: float = Field(0.1, ge=0, le=1)
    """The feed is down when a session has less than this share of the usual number of posts."""
    outage_min_median: int = Field(20, ge=0)
    """How many posts must have been due before a lull is an outage. A feed whose usual number is
    lower takes several sessions to be declared down."""


class CleaningSettings(Section):
    """The rules that exclude a post from the features."""

    reach_days: int = Field(7, ge=0, le=28)
    """How far back the duplicate, template and prolific rules look. 0 turns them off."""
    min_words: int = Field(6, ge=1)
    """A shorter text is never a template, and is a duplicate only as a repost or by its author."""
    template_repeats: int = Field(3, ge=1)
    """A post is template spam after this many with the same words, numbers and tickers apart."""
    max_cashtags: int = Field(4, ge=1)
    """A post that names more tickers than this is cashtag stuffing."""
    languages: tuple[str, ...] = ("en",)
    """The languages to keep. An empty list keeps all."""
    exclude_promotions: bool = True
    """Leaves out posts that sell a service, such as "join our free alerts room"."""
    exclude_trade_alerts: bool = True
    """Leaves out bots' trade alerts, and options watchlists with a trigger on either side."""
    prolific_posts: int = Field(20, ge=0)
    """An author with more posts than this within reach may be prolific. 0 turns the rule off."""
    prolific_ratio: float = Field(10.0, ge=1)
    """Such an author is prolific with over this many times the posts of the average other one."""
    blocked_authors: tuple[str, ...] = ()
    """Authors whose posts, and reposts of them, are always left out. Case and an @ are ignored."""
    kept_authors: tuple[str, ...] = ()
    """Authors whose posts no rule leaves out."""

    @model_validator(mode="after")
    def _no_author_in_both(self) -> Self:
        blocked, kept = (
            {author.strip().removeprefix("@").lower() for author in authors}
            for authors in (self.blocked_authors, self.kept_authors)
        )
        if both := sorted(blocked & kept):
            raise ValueError(f"{both[0]} is in blocked_authors and kept_authors. Remove one")
        return self


class OperationsSettings(Section):
    """How the work is divided and where it runs."""

    date_grain: Literal["month", "day"] = "month"
    """The size of Dagster's date partitions. Rows are daily either way."""
    dask_address: str | None = None
    """A Dask scheduler that takes the heavy work, such as `tcp://scheduler:8786`."""
    keep_versions_hours: int = Field(168, ge=1)
    """How long superseded files stay, for analysts' open connections."""
    keep_runs: int = Field(30, ge=1)
    """How many of the latest runs keep their logs in the lake's Dagster instance."""
    landing_quiet_seconds: int = Field(10, ge=0)
    """A file in `landing/` counts as fully written when it has not changed for this long."""
    refresh_minutes_after_close: int = Field(30, ge=0, le=360)
    """When features and predictions are refreshed after each session."""
    backfill_cron: str = "7 * * * *"
    """When missing, failed and stale partitions are filled, in the exchange's time zone."""
    training_cron: str = "0 6 * * 6"
    """When the models are retrained."""
    cleanup_cron: str = "0 3 * * 0"
    """When superseded files are deleted."""
