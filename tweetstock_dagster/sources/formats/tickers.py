"""Tickers as files spell them, in a cell or in a name. None is guessed."""

import re
from functools import lru_cache

import polars as pl

from tweetstock_dagster.market.symbols import canonical

# What stands in a ticker column where there is none. SUM, ALL, NA and NAN are real symbols.
_NO_TICKER = (
    r"^(nan|NaN|Sum|All|Mean|Other|(?i:#?n/a|n\.a\.?|null|none|unknown|average|"
    r"(sub-?|grand )?totals?))$"
)
# Yahoo's suffix for each prefix of Google's and TradingView's.
_EXCHANGES = {
    **dict.fromkeys(("NASDAQ", "NYSE", "AMEX", "NYSEARCA", "NYSEAMERICAN", "NYSEMKT"), ""),
    **dict.fromkeys(("ARCA", "BATS", "OTC", "OTCMKTS"), ""),
    **dict.fromkeys(("BINANCE", "BITSTAMP", "COINBASE", "KRAKEN"), ""),
    **{"LON": ".L", "LSE": ".L", "TSX": ".TO", "ETR": ".DE", "XETR": ".DE", "EPA": ".PA"},
    **{"AMS": ".AS", "TYO": ".T", "HKG": ".HK", "HKEX": ".HK", "NSE": ".NS", "ASX": ".AX"},
}
_PAIR = r"^(\w{2,})/(B?USD[CT]?|EUR|GBP|JPY|CHF|CAD|AUD|KRW|BTC|ETH)$"
_STOOQ_COUNTRIES = {"us": "", "uk": ".L", "de": ".DE", "jp": ".T", "hk": ".HK"}

_EXTENSIONS = re.compile(r"(?i)(\.(csv|tsv|txt|jsonl?|ndjson|xlsx?|parquet|pq|gz|zstd?|xz|bz2))+$")
_STOOQ_NAME = re.compile(r"([a-z0-9-]+)(?:\.|_(?=.._))(us|uk|de|jp|hk)(_[dwmqy])?")
# Without a suffix, a longer word is a company's name, a currency pair or the like.
SYMBOL = re.compile(r"[A-Z]{1,5}|\^[A-Z0-9]{1,9}|[A-Z0-9][A-Z0-9&]{,11}([.=-][A-Z]{1,4}){1,2}")
# The words that may stand beside a symbol in a name, without making it something else's.
_BESIDE = re.compile(
    r"(?i)[\d-]*|\d+(min|h|d|w|wk|m|mo|y)|adjusted|bars|copy|daily|data|eod|historical|history|"
    r"monthly|ohlcv?|prices?|quotes?|splits|stock|to|weekly|yahoo"
)
# Words in capitals that name a file, and companies whose names are as short as symbols.
_NO_SYMBOL = re.compile(
    r"BARS|CLOSE|CSV|DAILY|DATA|EOD|FINAL|INDEX|INPUT|OHLCV?|PRICE|QUOTE|STOCK|TABLE|"
    r"TRAIN|AMEX|DJIA|LSE|NYSE|TSX|WRDS|UK|US|AUD|CAD|CHF|EUR|GBP|JPY|USD|"
    r"ADOBE|APPLE|BAIDU|CHASE|CISCO|EXXON|FORD|INTEL|NIKE|NOKIA|PEPSI|SHELL|TESLA|VISA|YAHOO"
)
# In lower case a symbol looks like any word, so only these, which can be nothing else, count.
_WELL_KNOWN = re.compile(r"aapl|amd|amzn|gme|googl?|ibm|intc|jpm|msft|nflx|nvda|qqq|spy|tsla|xom")
_CAPITALISED_WORD = r"^\s*\p{Lu}\p{Ll}+\s*$"


def in_cell(cell: pl.Expr) -> pl.Expr:
    """`NASDAQ:ACME` as `ACME`, `BTC/USDT` as `BTC-USDT`; null for `N/A`, `Total` and the like."""
    bare = cell.str.normalize("NFKC").str.strip_chars()
    upper: pl.Expr = pl.when(~bare.str.contains(_NO_TICKER)).then(bare.str.to_uppercase())
    # Yahoo writes Hong Kong's numbers with four digits.
    upper = upper.str.replace(r"^(HKG|HKEX):\s*(\d+)$", "${1}:000${2}")
    upper = upper.str.replace(r"^(HKG|HKEX):0*(\d{4,})$", "${1}:${2}")
    exchange = upper.str.extract(r"^([A-Z]+):").replace_strict(_EXCHANGES, default=None)
    listed = pl.coalesce(upper.str.extract(r":\s*(.+)") + exchange, upper).str.strip_suffix(".")
    for country, suffix in _STOOQ_COUNTRIES.items():
        listed = listed.str.replace(rf"\.{country.upper()}$", suffix)
    return canonical(listed.str.replace(_PAIR, "${1}-${2}"))


def in_cells(cells: pl.Series) -> pl.Series:
    """As `in_cell`, reading each distinct cell once. Among capitals, `Median` is no symbol."""
    distinct = cells.drop_nulls().unique()
    symbols = distinct.to_frame().select(in_cell(pl.first())).to_series()
    is_word = distinct.str.contains(_CAPITALISED_WORD) & symbols.is_not_null()
    capitals = distinct.filter(symbols.is_not_null() & (distinct == distinct.str.to_uppercase()))
    words = distinct.filter(is_word).implode()
    if is_word.any() and cells.is_in(capitals.implode()).sum() >= cells.is_in(words).sum():
        symbols = symbols.set(is_word & ~symbols.is_in(capitals.implode()), None)
    return cells.replace_strict(distinct, symbols, default=None, return_dtype=pl.String)


def has_words(cells: pl.Series) -> bool:
    """Whether `in_cells` has to weigh some of these cells against the others."""
    return bool(cells.unique().str.contains(_CAPITALISED_WORD).any())


def ticker_in_name(name: str) -> str | None:
    """The symbol in a name like `AAPL.csv`, `aapl_us_d.csv` or `MSFT Historical Data.csv`."""
    return _ticker_in(name.replace("\\", "/").rpartition("/")[2])


@lru_cache(maxsize=4096)
def _ticker_in(name: str) -> str | None:
    stem = re.sub(r" ?\(\d+\)$", "", _EXTENSIONS.sub("", name))
    if stooq := _STOOQ_NAME.fullmatch(stem):
        return stooq[1] + _STOOQ_COUNTRIES[stooq[2]]
    if re.search(r"(?i)(stock|share|etf).price.history", stem):
        return None  # Investing.com names these by company.
    stem = re.sub(r"^([A-Z]{1,5})[_ ]([AB])$", r"\1-\2", stem)
    words = re.split(r"[\s_()]+|-(?=\d|[a-z]{4})", stem)
    if len(words) > 1 or not stem.isupper():  # `COPY.csv` is a fund.
        kept = [word for word in words if not _BESIDE.fullmatch(word)]
    else:
        kept = words
    if len(kept) != 1 or _NO_SYMBOL.fullmatch(word := kept[0]):
        return None
    # Exports put the symbol first. Later capitals are as often a currency or a version.
    is_placed = word == words[0] or not word.isalpha()
    return word if is_placed and (SYMBOL.fullmatch(word) or _WELL_KNOWN.fullmatch(word)) else None
