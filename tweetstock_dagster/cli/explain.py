"""`tweetstock explain`."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.api import explaining
from tweetstock_dagster.cli.common import LakeOption, open_lake, print_table
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sentiment import polarity

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.lake.store import Lake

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
    from tweetstock_dagster.sentiment.lexicons import names_at, scorer_at

    if text is not None and not (ticker or day):
        for part in explaining.of_text(text, scorer_at(lake), names_at(lake)):
            if part.ticker:
                _print_scores({part.ticker: part.scores["sswn"]})
                _print_terms(part.terms, f"The terms about {part.ticker}")
            else:
                _print_scores(part.scores)
                _print_terms(part.terms, "SSWN's terms")
    elif text is None and ticker:
        opened = open_lake(lake)
        _print_session(
            opened, explaining.of_session(opened, ticker, day.date() if day else None), top
        )
    else:
        raise UserError(explaining.EITHER)


def _print_scores(scores: dict[str, float]) -> None:
    width = max(map(len, scores))
    for name, score in scores.items():
        print(f"{name:{width}} {score:+.3f}  {polarity(score)}")


def _print_terms(terms: pl.DataFrame, title: str) -> None:
    import polars as pl

    if terms.is_empty():
        print(f"{title}: none.")
        return
    # Adding 0.0 turns a rounded -0.0 into 0.0.
    shown = terms.with_columns(pl.col("score", "factor", "weight").round(3) + 0.0)
    print_table(shown.columns, shown.rows(), f"{title} sum to {terms['weight'].sum():+.3f}")


def _print_session(lake: Lake, session: explaining.Session, top: int) -> None:
    import polars as pl

    from tweetstock_dagster.sentiment.registry import SCORERS

    ticker, day, excluded, posts = session
    print(f"{ticker}, session {day}: {len(posts)} posts kept, {excluded} excluded")
    if posts.is_empty():
        return
    _print_scores(posts.select(*SCORERS).mean().row(0, named=True))
    strongest = posts.head(top).select(
        pl.col("sswn").round(3), pl.col("created_at").dt.strftime("%F %R").alias("UTC"), "text"
    )
    print_table(strongest.columns, strongest.rows(), "Strongest posts")
    terms = explaining.terms(lake, session).head(top)
    print_table(terms.columns, terms.rows(), "Strongest terms")
