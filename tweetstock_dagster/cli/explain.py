"""`tweetstock explain`."""

from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.cli.common import LakeOption, open_lake, print_table
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sentiment import polarity

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.lake.store import Lake
    from tweetstock_dagster.sentiment.scorer import Scorer
    from tweetstock_dagster.text.mentions import Names

app = typer.Typer()


# A text may start with a dash: "-5% today".
@app.command(context_settings={"ignore_unknown_options": True})
def explain(
    text: Annotated[str | None, typer.Argument(help="A text, in single quotes.")] = None,
    ticker: Annotated[str | None, typer.Option(help="A ticker of the lake, instead.")] = None,
    day: Annotated[
        datetime | None,
        typer.Option(
            "--date", formats=["%Y-%m-%d"], help="Its session. Default: the latest with posts."
        ),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many posts and terms to list.")] = 15,
    lake: LakeOption = None,
) -> None:
    """Show the terms behind a text's score, or the posts and terms behind a ticker's session."""
    from tweetstock_dagster.market.symbols import parse_ticker
    from tweetstock_dagster.sentiment.lexicons import names_at, scorer_at

    if text is not None and not (ticker or day):
        _explain_text(text, scorer_at(lake), names_at(lake))
    elif text is None and ticker:
        _explain_session(open_lake(lake), parse_ticker(ticker), day.date() if day else None, top)
    else:
        raise UserError("Give either a text in quotes, or --ticker with an optional --date.")


def _print_scores(scores: dict[str, float]) -> None:
    width = max(map(len, scores))
    for name, score in scores.items():
        print(f"{name:{width}} {score:+.3f}  {polarity(score)}")


def _explain_text(text: str, sswn: "Scorer", names: "Names") -> None:
    import polars as pl

    from tweetstock_dagster.sentiment.attribution.tickers import score_tickers
    from tweetstock_dagster.sentiment.explain import contributions, ticker_contributions
    from tweetstock_dagster.sentiment.scoring import score_texts

    whole = score_texts([text], sswn).row(0, named=True)
    _print_scores(whole)
    _print_terms(contributions([text], sswn), "SSWN's terms")
    own = score_tickers([text], sswn, names)
    if len(own) > 1 or (own["sswn"] != whole["sswn"]).any():
        terms = ticker_contributions(pl.Series([text]), sswn, names)
        for ticker, score in own.select("ticker", "sswn").rows():
            _print_scores({ticker: score})
            _print_terms(terms.filter(ticker=ticker).drop("ticker"), f"The terms about {ticker}")


def _print_terms(terms: "pl.DataFrame", title: str) -> None:
    import polars as pl

    if terms.is_empty():
        print(f"{title}: none.")
        return
    # Adding 0.0 turns a rounded -0.0 into 0.0.
    shown = terms.drop("row").with_columns(pl.col("score", "factor", "weight").round(3) + 0.0)
    print_table(shown.columns, shown.rows(), f"{title} sum to {terms['weight'].sum():+.3f}")


def _explain_session(lake: "Lake", ticker: str, day: date | None, top: int) -> None:
    import polars as pl

    from tweetstock_dagster.lake.columns import KEPT
    from tweetstock_dagster.sentiment.explain import terms_about
    from tweetstock_dagster.sentiment.lexicons import lake_scorer
    from tweetstock_dagster.sentiment.registry import SCORERS
    from tweetstock_dagster.sources.ledger.extent import aliases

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
    print(f"{ticker}, session {day}: {len(kept)} posts kept, {len(mentions) - len(kept)} excluded")
    if kept.is_empty():
        return
    _print_scores(kept.select(*SCORERS).mean().row(0, named=True))

    days = kept["created_at"].dt.date().sort()
    texts = lake.between("raw_tweets", days[0], days[-1]).select("post_id", "text").collect()
    posts = kept.join(texts, on="post_id").sort(-pl.col("sswn").abs(), "post_id")
    strongest = posts.head(top).select(
        pl.col("sswn").round(3), pl.col("created_at").dt.strftime("%F %R").alias("UTC"), "text"
    )
    print_table(strongest.columns, strongest.rows(), "Strongest posts")
    terms = (
        terms_about(ticker, posts, lake_scorer(lake), aliases(lake), lake.settings.market.names)
        .group_by("term", "origin", "score")
        .agg(posts=pl.col("row").n_unique(), weight=pl.col("weight").sum().round(3))
        .filter(pl.col("weight") != 0)
        .sort(-pl.col("weight").abs(), "term")
        .head(top)
    )
    print_table(terms.columns, terms.rows(), "Strongest terms")
