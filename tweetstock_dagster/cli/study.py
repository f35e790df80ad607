"""`tweetstock study`."""

from typing import Annotated

import typer

from tweetstock_dagster.api.running import update
from tweetstock_dagster.cli.common import LakeOption, open_lake, say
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
    style: Annotated[
        Format, typer.Option("--format", help="csv and json give every figure.")
    ] = Format.table,
    lake: LakeOption = None,
) -> None:
    """Test each signal of the posts against returns, volume and range, with no model."""
    import polars as pl

    from tweetstock_dagster.evaluation import SIGNAL

    opened = open_lake(lake)
    update(opened, say, stages=["signal_tests"])
    tests = opened.read("signal_tests").sort("p_holm", "p_value", "signal", nulls_last=True)
    if style is Format.table:
        figures = pl.col("^.*ic$").round(3), pl.col("t_stat", "partial_ic_t").round(1)
        tests = tests.with_columns(figures).select(SHOWN)
    print_rows(tests.columns, tests.iter_rows(), style)
    found = len(tests.filter(verdict=SIGNAL))
    say(f"{found} of {len(tests)} tests show a signal, after controls and Holm's correction.")
