"""Which securities a post is about."""

from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market.relatives import FormerMeaning
from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.settings.features import Alias
from tweetstock_dagster.text.tokens import strip_entities

# The company and brand names of each ticker.
Names = Mapping[str, Sequence[str]]


def find_mentions(posts: pl.DataFrame, aliases: Sequence[Alias], names: Names) -> pl.DataFrame:
    """One row per post and ticker, with `matched_by` and `disagrees`."""
    # A ticker column is filled in when the export is made, with the symbols of that later day.
    current = [alias for alias in aliases if not isinstance(alias, FormerMeaning)]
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
    pairs = (
        posts.select(day=pl.col("created_at").cast(pl.Date), row=pl.row_index(), ticker=tickers)
        .explode("ticker")
        .drop_nulls("ticker")
    )
    return pairs.select("row", resolved(pairs, aliases), matched_by=pl.lit(matched_by))


def resolved(pairs: pl.DataFrame, aliases: Sequence[Alias]) -> pl.Series:
    """Each pair's ticker, by the first alias that holds on its day."""
    table = pl.DataFrame(
        [(a.symbol, a.ticker, a.since or date.min, a.until or date.max) for a in aliases],
        schema={"ticker": pl.String, "meant": pl.String, "since": pl.Date, "until": pl.Date},
        orient="row",
    )
    found = (
        pairs.with_row_index("pair")
        .join(table, on="ticker", maintain_order="left_right")
        .filter(pl.col("day").is_between("since", "until"))
        .unique("pair", keep="first")
    )
    return pairs["ticker"].clone().scatter(found["pair"], found["meant"])


def owners_of(names: Names) -> dict[str, list[str]]:
    """The tickers that each name stands for, by its `spaced` form."""
    if any(isinstance(group, str) for group in names.values()):
        raise UserError('Give each ticker a list of names, such as {"AAPL": ["Apple"]}.')
    pairs = [(name, ticker) for ticker, group in names.items() for name in group]
    tickers = {ticker: parse_ticker(ticker) for ticker in names}
    table = pl.DataFrame(pairs, {"name": pl.String, "ticker": pl.String}, orient="row")
    owners: dict[str, list[str]] = {}
    for name, ticker in table.with_columns(name=spaced(pl.col("name"))).rows():
        owners.setdefault(name, []).append(tickers[ticker])
    owners.pop(" ", None)
    return owners


def _named(names: Names) -> pl.Expr:
    """The tickers whose company or brand names are whole words of the text, in any case."""
    owners = owners_of(names)
    return (
        spaced(strip_entities(pl.col("text")))
        .str.extract_many(list(owners), overlapping=True)
        .list.eval(pl.element().replace_strict(owners, return_dtype=pl.List(pl.String)).explode())
    )


def spaced(text: pl.Expr) -> pl.Expr:
    """Lower-case words with one space on each side, so a plain search finds whole words."""
    return (" " + text.str.to_lowercase() + " ").str.replace_all(r"[^\p{L}\p{N}]+", " ")
