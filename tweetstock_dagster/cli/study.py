"""`tweetstock study`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tweetstock_dagster.api import studying
from tweetstock_dagster.cli.common import (
    DateOrderOption,
    ExperimentOption,
    LakeOption,
    open_lake,
    say,
)
from tweetstock_dagster.cli.output import Format, print_rows

app = typer.Typer()
SHOWN = (
    "signal",
    "outcome",
    "verdict",
    "ic",
    "t_stat",
    "partial_ic",
    "partial_ic_t",
    "detectable_ic",
    "tradable",
)


@app.command()
def study(
    file: Annotated[
        Path | None,
        typer.Argument(
            help="Your own signals: a table of ticker, session and columns of numbers. "
            "Default: those of the lake's posts."
        ),
    ] = None,
    moment: Annotated[
        studying.Moment | None,
        typer.Option(help="When in its session a row of the file was known. Default: close."),
    ] = None,
    table: Annotated[
        studying.Table, typer.Option(help="The tests, or the detail behind them.")
    ] = "tests",
    date_order: DateOrderOption = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="For numbers like 1,234.")
    ] = None,
    style: Annotated[
        Format, typer.Option("--format", help="csv and json give every figure.")
    ] = Format.table,
    experiment: ExperimentOption = None,
    lake: LakeOption = None,
) -> None:
    """Test each signal against returns, volume and range, with no model."""
    import polars as pl

    found = studying.study(open_lake(lake, experiment), say, file, moment, date_order, decimal)
    rows = found[table]
    if style is Format.table and table == "tests":
        figures = pl.col("^.*ic$").round(3), pl.col("t_stat", "partial_ic_t").round(1)
        rows = rows.with_columns(figures).select(SHOWN)
    print_rows(rows.columns, rows.iter_rows(), style)
    for line in studying.conclusions(found["tests"]):
        say(line)
