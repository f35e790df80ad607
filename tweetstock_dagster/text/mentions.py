"""Which securities a post is about."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

import polars as pl

from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.settings.features import Alias, MarketSettings
from tweetstock_dagster.text.tokens import strip_entities

# Old symbol, new symbol, and the first day of trading under the new one.
_RENAMES = (
    ("FB", "META", date(2022, 6, 9)),
    ("PCLN", "BKNG", date(2018, 2, 27)),
    ("UTX", "RTX", date(2020, 4, 3)),
    ("ANTM", "ELV", date(2022, 6, 28)),
    ("SQ", "XYZ", date(2025, 1, 21)),
)
# Before Meta Platforms took the symbol, it belonged to the fund that became METV.
_FORMER_HOLDERS = (Alias(symbol="META", ticker="METV", until=date(2022, 1, 30)),)


def aliases_for(
    market: MarketSettings, tracked: Collection[str], priced: Collection[str]
) -> list[Alias]:
    """The user's aliases, then the built-in ones that lead to a tracked ticker.

    A security goes by the symbol of its prices, so `$FB` stays FB in a lake that has FB's prices.
    """
    own = [
        alias.model_copy(
            update={"symbol": parse_ticker(alias.symbol), "ticker": parse_ticker(alias.ticker)}
        )
        for alias in market.aliases
    ]
    renamed = [
        Alias(symbol=old, ticker=new, until=day)
        for old, new, day in _RENAMES
        if new in tracked and old not in priced
    ]
    undashed = [
        Alias(symbol=ticker.replace("-", ""), ticker=ticker)
        for ticker in sorted(tracked)
        if ticker.endswith(("-A", "-B")) and len(ticker) > 4
        if ticker.replace("-", "") not in priced
    ]
    return [*own, *renamed, *undashed, *_FORMER_HOLDERS]


def find_mentions(
    posts: pl.DataFrame, aliases: Sequence[Alias], names: Mapping[str, Sequence[str]]
) -> pl.DataFrame:
    """One row per post and ticker, with `matched_by` and `disagrees`."""
    # A ticker column is filled in when the export is made, with the symbols of that later day.
    current = [alias for alias in aliases if alias not in _FORMER_HOLDERS]
    found = [
        _each(posts, pl.col("cashtags"), "cashtag", aliases),
        *([_each(posts, _named(names), "name", ())] if any(names.values()) else []),
        _each(posts, pl.col("source_tickers"), "source", current),
    ]
    pairs = pl.concat(found).filter(pl.struct("row", "ticker").hash().is_first_distinct())
    pairs = pairs.sort("row", maintain_order=True)
    facts = posts.with_columns(has_cashtags=pl.col("cashtags").list.len() > 0)
    return (
        facts.drop("cashtags", "source_tickers", "text", strict=False)[pairs["row"]]
        .hstack(pairs.drop("row"))
        .with_columns(disagrees=(pl.col("matched_by") == "source") & pl.col("has_cashtags"))
    )


def _each(
    posts: pl.DataFrame, tickers: pl.Expr, matched_by: str, aliases: Sequence[Alias]
) -> pl.DataFrame:
    """Each post's row number with each of its tickers."""
    return (
        posts.select("created_at", row=pl.row_index(), ticker=tickers)
        .explode("ticker")
        .drop_nulls("ticker")
        .select("row", _resolve(aliases), matched_by=pl.lit(matched_by))
    )


def _resolve(aliases: Sequence[Alias]) -> pl.Expr:
    ticker, day = pl.col("ticker"), pl.col("created_at").cast(pl.Date)
    replacements = (
        pl.when(
            ticker == alias.symbol, day.is_between(alias.since or date.min, alias.until or date.max)
        ).then(pl.lit(alias.ticker))
        for alias in aliases
    )
    return pl.coalesce(*replacements, ticker).alias("ticker")


def _named(names: Mapping[str, Sequence[str]]) -> pl.Expr:
    """The tickers whose company or brand names are whole words of the text, in any case."""
    owners: dict[str, list[str]] = {}
    for ticker, group in names.items():
        for name in group:
            owners.setdefault(pl.select(_spaced(pl.lit(name))).item(), []).append(
                parse_ticker(ticker)
            )
    owners.pop(" ", None)
    return (
        _spaced(strip_entities(pl.col("text")))
        .str.extract_many(list(owners), overlapping=True)
        .list.eval(pl.element().replace_strict(owners, return_dtype=pl.List(pl.String)).explode())
    )


def _spaced(text: pl.Expr) -> pl.Expr:
    """Lower-case words with one space on each side, so a plain search finds whole words."""
    return (" " + text.str.to_lowercase() + " ").str.replace_all(r"[^\p{L}\p{N}]+", " ")
