"""The other symbols under which people write about a tracked ticker."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.settings.features import Alias, MarketSettings

# People write an old symbol for a while after a renaming. Later, another security may take it.
_HABIT = timedelta(days=180)


class FormerMeaning(Alias):
    """What a symbol meant before its present holder took it."""


def aliases_for(
    market: MarketSettings, tracked: Collection[str], priced: Collection[str]
) -> list[Alias]:
    """The user's aliases, then the built-in ones. The first that holds on a post's day applies.

    A security goes by the symbol of its prices, so a symbol that has prices joins no other.
    """
    own = [
        alias.model_copy(
            update={"symbol": parse_ticker(alias.symbol), "ticker": parse_ticker(alias.ticker)}
        )
        for alias in market.aliases
    ]
    former = [
        FormerMeaning(symbol=symbol, ticker=holder, until=day)
        for symbol, holder, day in _known()["former_holders"]
    ]
    spelled = [
        Alias(symbol=spelling, ticker=ticker)
        for ticker in [*sorted(priced), *sorted(set(tracked) - set(priced))]
        for spelling in _spellings(ticker, market.exchange)
    ]
    joined = [
        alias
        for family in _families(tracked)
        for alias in _joined(family, tracked, priced, market.exchange)
    ]
    # A family comes first, so that `$BRKB` goes wherever `$BRK.B` goes.
    return [*own, *former, *(alias for alias in [*joined, *spelled] if alias.symbol not in priced)]


def _spellings(ticker: str, exchange: str) -> list[str]:
    """How cashtags write the ticker, besides its own form."""
    if re.fullmatch(r"[A-Z]{3,}-[AB]", ticker):
        return [ticker.replace("-", "")]
    if re.fullmatch(r"[A-Z]{6}=X", ticker):
        return [ticker.removesuffix("=X")]
    if ticker.endswith("-USD"):
        coin = ticker.removesuffix("-USD")
        # On a stock exchange, a coin's bare symbol can be a stock's or a fund's.
        bare = [coin] if exchange == "24/7" else []
        return [f"{coin}.X", f"{coin}USD", *bare]
    if exchange == "24/7" and ticker.isalpha():
        return [f"{ticker}.X"]
    return []


def _families(tracked: Collection[str]) -> list[tuple[str, ...]]:
    """Each company's symbols, for the companies that have a tracked one."""
    roots = sorted({ticker[:-2] for ticker in tracked if re.fullmatch(r"[A-Z]+-[AB]", ticker)})
    groups: Iterable[Iterable[str]] = [
        *_known()["families"],
        *((new, old) for old, new, _ in _known()["renamings"]),
        *((f"{root}-A", f"{root}-B") for root in roots),
    ]
    family_of: dict[str, tuple[str, ...]] = {}
    for group in groups:
        members = (member for symbol in group for member in family_of.get(symbol, [symbol]))
        family = tuple(dict.fromkeys(members))
        family_of |= dict.fromkeys(family, family)
    return sorted({family_of[ticker] for ticker in tracked if ticker in family_of})


def _joined(
    family: tuple[str, ...], tracked: Collection[str], priced: Collection[str], exchange: str
) -> Iterator[Alias]:
    """Leads a family's symbols to the one with prices, or else to the one that is tracked."""
    first_days = {new: day for _, new, day in _known()["renamings"]}
    last_days = {old: day + _HABIT for old, _, day in _known()["renamings"]}
    candidates = [s for s in family if s in priced] or [s for s in family if s in tracked]
    ticker = candidates[0]
    for symbol in family:
        if symbol == ticker or symbol in priced:
            continue
        # Without prices to go by, two share classes that the user tracks stay apart.
        if symbol in candidates and symbol not in last_days:
            continue
        if symbol in first_days:
            yield FormerMeaning(
                symbol=symbol, ticker=symbol, until=first_days[symbol] - timedelta(days=1)
            )
        ends: list[date] = [last_days[s] for s in (symbol, ticker) if s in last_days]
        for spelling in (symbol, *_spellings(symbol, exchange)):
            yield Alias(symbol=spelling, ticker=ticker, until=min(ends, default=None))


@cache
def _known() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("relatives.toml").read_text("utf-8"))
