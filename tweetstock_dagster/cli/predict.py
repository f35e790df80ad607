"""`tweetstock predict`."""

from typing import Annotated

import typer

from tweetstock_dagster.api import forecasting
from tweetstock_dagster.api.arguments import as_names
from tweetstock_dagster.cli.common import LakeOption, open_lake, say
from tweetstock_dagster.cli.output import Format, print_rows

app = typer.Typer()


@app.command()
def predict(
    tickers: Annotated[str, typer.Option(help="Only these tickers, such as AAPL,MSFT.")] = "",
    models: Annotated[str, typer.Option(help="Only these models, such as elm,lstm.")] = "",
    style: Annotated[Format, typer.Option("--format", help="How to print rows.")] = Format.table,
    lake: LakeOption = None,
) -> None:
    """Forecast from each ticker's latest close, night and hour. Nothing is retrained."""
    rows, failure = forecasting.predict(open_lake(lake), say, as_names(tickers), as_names(models))
    say("Each row forecasts what follows its cutoff: the probability that its target is 1 (up).")
    if rows["forecast"].count():
        say(
            "`forecast` is a continuous target's value: of ours, a return, or the log of volume or "
            "range relative to the usual."
        )
    print_rows(rows.columns, rows.iter_rows(), style)
    for warning in forecasting.warnings(rows):
        say(warning)
    if failure:
        raise failure
