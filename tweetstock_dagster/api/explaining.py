"""The posts and terms behind a score."""

from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.lake.store import Lake
    from tweetstock_dagster.sentiment.scorer import Scorer
    from tweetstock_dagster.text.mentions import Names

EITHER = "Give either a text in quotes, or --ticker with an optional --date."


class Part(NamedTuple):
    """The scores of a whole text, which has no `ticker`, or of what it says about one."""

    ticker: str | None
    scores: dict[str, float]
    terms: pl.DataFrame


class Session(NamedTuple):
    """`posts` are those that were kept, the strongest first."""

    ticker: str
    day: date
    excluded: int
    posts: pl.DataFrame


def of_text(text: str, sswn: Scorer, names: Names) -> list[Part]:
    """The whole text, and then each ticker if they do not simply share its score."""
    import polars as pl

    from tweetstock_dagster.sentiment.attribution.tickers import score_tickers
    from tweetstock_dagster.sentiment.explain import contributions, ticker_contributions
    from tweetstock_dagster.sentiment.scoring import score_texts

    whole = score_texts([text], sswn).row(0, named=True)
    parts = [Part(None, whole, contributions([text], sswn).drop("row"))]
    own = score_tickers([text], sswn, names)
    if len(own) > 1 or (own["sswn"] != whole["sswn"]).any():
        terms = ticker_contributions(pl.Series([text]), sswn, names)
        for ticker, score in own.select("ticker", "sswn").rows():
            about = terms.filter(ticker=ticker).drop("row", "ticker")
            parts.append(Part(ticker, {"sswn": score}, about))
    return parts


def text_terms(lake: Lake, text: str) -> pl.DataFrame:
    """The parts' terms in one frame, each beside its `ticker` and the part's `sswn`."""
    import polars as pl

    from tweetstock_dagster.sentiment.lexicons import names_at, scorer_at

    return pl.concat(
        terms.with_columns(ticker=pl.lit(ticker, pl.String), sswn=pl.lit(scores["sswn"]))
        for ticker, scores, terms in of_text(text, scorer_at(lake.root), names_at(lake.root))
    )


def of_session(lake: Lake, ticker: str, day: date | None) -> Session:
    """By default the ticker's latest session with posts."""
    import polars as pl

    from tweetstock_dagster.lake.columns import KEPT
    from tweetstock_dagster.market.symbols import parse_ticker

    ticker = parse_ticker(ticker)
    mentions = lake.scan("session_tweets").filter(ticker=ticker).collect()
    if mentions.is_empty():
        raise UserError(
            f"The lake has no scored posts about {ticker}. Ingest some, then `tweetstock run`."
        )
    sessions = mentions["session"].unique().sort()
    if day and day not in sessions:
        nearest = min(sessions, key=lambda session: (abs(session - day), session < day))
        raise UserError(f"{ticker} has no posts in a session on {day}. The nearest is {nearest}.")
    day = day or sessions[-1]
    mentions = mentions.filter(session=day)
    kept = mentions.filter(KEPT)
    days = mentions["created_at"].dt.date().sort()
    texts = lake.between("raw_tweets", days[0], days[-1]).select("post_id", "text").collect()
    posts = kept.join(texts, on="post_id").sort(-pl.col("sswn").abs(), "post_id")
    return Session(ticker, day, len(mentions) - len(kept), posts)


def terms(lake: Lake, session: Session) -> pl.DataFrame:
    """The terms about the session's ticker, the weightiest first."""
    import polars as pl

    from tweetstock_dagster.sentiment.explain import terms_of_mentions
    from tweetstock_dagster.sentiment.lexicons import lake_scorer
    from tweetstock_dagster.sources.ledger.extent import aliases

    names = lake.settings.market.names
    return (
        terms_of_mentions(session.posts, lake_scorer(lake), aliases(lake), names)
        .filter(pl.col("weight") != 0)
        .group_by("term", "origin", "score")
        .agg(posts=pl.col("row").n_unique(), weight=pl.col("weight").sum().round(3))
        .filter(pl.col("weight") != 0)
        .sort(-pl.col("weight").abs(), "term")
    )
