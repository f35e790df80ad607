"""`tweetstock evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.api import evaluating
from tweetstock_dagster.cli.common import DateOrderOption, LakeOption, open_lake, say
from tweetstock_dagster.cli.output import Format, print_rows

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()


@app.command()
def evaluate(
    file: Annotated[
        Path,
        typer.Argument(
            help="A table of ticker, session and probability (or forecast, for a continuous "
            "target), and optionally model and target. "
            "A row is made at its session's cutoff, and forecasts what follows.",
            exists=True,
            dir_okay=False,
        ),
    ],
    target: Annotated[str, typer.Option(help="For rows that name none.")] = "direction_1d",
    date_order: DateOrderOption = None,
    style: Annotated[
        Format, typer.Option("--format", help="csv and json give every figure.")
    ] = Format.table,
    lake: LakeOption = None,
) -> None:
    """Judge a file of your own forecasts against the lake's prices, by the models' rules."""
    table = evaluating.evaluate(open_lake(lake), say, file, target, date_order)
    shown = _headlines(table) if style is Format.table else table
    print_rows(shown.columns, shown.iter_rows(), style)
    for caveat in table["caveat"].drop_nulls().unique():
        say(caveat)


def _headlines(table: pl.DataFrame) -> pl.DataFrame:
    from tweetstock_dagster.evaluation.display import interval, rounded

    scores = [interval(name) for name in ("accuracy", "mcc", "auc")]
    if table["r2"].count():
        scores.append(rounded("r2"))
    verdicts = ["verdict"]
    if table["prices_auc"].count() or table["prices_r2"].count():
        verdicts.append("verdict_vs_prices")
    return table.select("model", "target", *verdicts, *scores, "rows", "reason")
