"""Live sources, each off until configured."""

from datetime import date
from typing import Annotated

from pydantic import Field

from tweetstock_dagster.settings.base import Section

Url = Annotated[str, Field(pattern=r"^https?://[^\s/]+")]


class XSettings(Section):
    """X's recent search. It is billed by the post, and needs `$X_BEARER_TOKEN`."""

    queries: tuple[Annotated[str, Field(min_length=1, max_length=512)], ...] = ()
    """Search queries, such as `"$AAPL OR $MSFT"`. With none, the source is off."""
    posts_per_poll: int = Field(default=1_000, ge=10)
    """The most posts that one poll may read."""
    posts_per_month: int = Field(default=5_000, ge=10)
    """The most posts that this lake may read in a calendar month (UTC), spread over its days."""
    base_url: Url = "https://api.x.com"
    """Where the API is."""


class StockTwitsSettings(Section):
    """StockTwits' symbol streams."""

    symbols: tuple[str, ...] = ()
    """Symbols as StockTwits spells them, such as `"BRK.B"`. With none, the source is off."""
    base_url: Url = "https://api.stocktwits.com"
    """Where the API is."""


class YahooSettings(Section):
    """Prices from Yahoo, through yfinance."""

    tickers: tuple[str, ...] = ()
    """Tickers to keep up to date. With none, the source is off."""
    since: date = date(2010, 1, 1)
    """The first day of their history."""
    hourly: bool = False
    """Whether to fetch their hourly bars too. Yahoo keeps those for two years."""


class LiveSettings(Section):
    """Live sources, each off until configured."""

    x: XSettings = XSettings()
    stocktwits: StockTwitsSettings = StockTwitsSettings()
    yahoo: YahooSettings = YahooSettings()
    first_days: int = Field(default=1, ge=1)
    """How many days back the first poll of a query or symbol reaches. X keeps 7."""
    attempts: int = Field(default=4, ge=1, le=10)
    """Tries of a request that meets a server error, a lost connection or a rate limit."""
    backoff_seconds: float = Field(default=1, ge=0)
    """The pause before the second try. It doubles each time."""
    max_wait_seconds: float = Field(default=960, ge=0)
    """The longest wait for a rate limit to lift. A longer one ends the poll; the next resumes."""
