"""`tweetstock predict`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tweetstock_dagster.api import forecasting
from tweetstock_dagster.api.arguments import as_names
from tweetstock_dagster.cli.common import LakeOption, open_lake, say
from tweetstock_dagster.cli.output import Format, print_rows

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()


@app.command()
def predict(
    tickers: Annotated[str, typer.Option(help="Only these tickers, such as AAPL,MSFT.")] = "",
    models: Annotated[str, typer.Option(help="Only these models, such as elm,lstm.")] = "",
    style: Annotated[
        Format, typer.Option("--format", help="csv and json give every column.")
    ] = Format.table,
    lake: LakeOption = None,
) -> None:
    """Forecast from each ticker's latest close, night and hour. Nothing is retrained."""
    rows, failure = forecasting.predict(open_lake(lake), say, as_names(tickers), as_names(models))
    say("Each row forecasts what follows its cutoff: the probability that its target is 1 (up).")
    if rows["forecast"].count():
        say(
            "A continuous target's forecast is its value: of ours, a return, or the log of volume "
            "or range relative to the usual."
        )
    shown = _for_reading(rows) if style is Format.table else rows
    print_rows(shown.columns, shown.iter_rows(), style)
    for warning in forecasting.warnings(rows):
        say(warning)
    if failure:
        raise failure


def _for_reading(rows: pl.DataFrame) -> pl.DataFrame:
    """What fits a terminal."""
    import polars as pl

    stale = (pl.when(f"stale_{kind}").then(pl.lit(kind)) for kind in ("posts", "prices"))
    return rows.select(
        "ticker",
        "model",
        "target",
        pl.col("cutoff").dt.strftime("%F %R").alias("cutoff (UTC)"),
        forecast=pl.coalesce("probability", "forecast").round(4),
        stale=pl.concat_str(stale, separator=", ", ignore_nulls=True),
    )
