"""Ticker symbols: one spelling for each security."""

import polars as pl

from tweetstock_dagster.errors import UserError

# Class A and B shares take a dash, as at Yahoo. Other suffixes name an exchange, and stay.
_SHARE_CLASS = r"^([A-Z]{1,5})[./_ ]([AB])$"
_VALID = r"^\^?[A-Z0-9][A-Z0-9.=&-]{0,19}$"
# Yahoo's suffixes, and the exchanges that close at the same hour as theirs.
_SAME_CLOSE = {
    "TO V": "XNYS XNAS NYSE NASDAQ XTSE",
    "L IL IR DE F PA AS BR LS MI MC SW VI ST": (
        "XLON XDUB XETR XFRA XPAR XAMS XBRU XLIS XMIL XMAD XSWX XWBO XSTO"
    ),
    "NS BO": "XBOM XNSE",
    "SS SZ": "XSHG",
    "KS KQ": "XKRX",
    "T": "XTKS",
    "HK": "XHKG",
    "TW": "XTAI",
    "SI": "XSES",
    "AX": "XASX",
    "NZ": "XNZE",
    "OL": "XOSL",
    "CO": "XCSE",
    "HE": "XHEL",
    "JO": "XJSE",
    "SA": "BVMF",
    "MX": "XMEX",
}


def trades_elsewhere(ticker: pl.Expr, exchange: str) -> pl.Expr:
    """Whether the symbol's suffix names an exchange whose close is not that of `exchange`."""
    others = (key.split() for key, codes in _SAME_CLOSE.items() if exchange not in codes.split())
    suffixes = [f".{suffix}" for group in others for suffix in group]
    return ticker.str.extract(r"\.[A-Z]+$", 0).is_in(suffixes).fill_null(False)


def canonical(symbol: pl.Expr) -> pl.Expr:
    """`$brk.b` and `BRK-B.US` as `BRK-B`; null for what cannot be a symbol."""
    bare = symbol.str.strip_chars().str.to_uppercase().str.strip_prefix("$").str.strip_suffix(".US")
    return bare.str.replace(_SHARE_CLASS, "${1}-${2}").str.extract(_VALID, 0)


def parse_ticker(text: str) -> str:
    """A ticker that the user typed, in its one spelling."""
    ticker: str | None = pl.select(canonical(pl.lit(text))).item()
    if ticker is None:
        raise UserError(f"{text!r} is not a ticker. Write one like AAPL, BRK-B or VOD.L.")
    return ticker
