"""`tweetstock run` and `tweetstock demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tweetstock_dagster.cli.common import (
    LakeOption,
    open_lake,
    print_table,
    running,
    say,
    split_names,
    update,
)
from tweetstock_dagster.errors import UserError

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake

app = typer.Typer()


@app.command()
def run(
    until: Annotated[
        Literal["lexicon", "features", "models", "report"] | None,
        typer.Option(
            metavar="STEP", help="The last step: lexicon, features, models or report (default)."
        ),
    ] = None,
    tickers: Annotated[str, typer.Option(help="Only these tickers, such as AAPL,MSFT.")] = "",
    first: Annotated[str, typer.Option("--from", help="The first day, as YYYY-MM-DD.")] = "",
    last: Annotated[str, typer.Option("--to", help="The last day, as YYYY-MM-DD.")] = "",
    models: Annotated[str, typer.Option(help="Only these models, such as elm,lstm.")] = "",
    only: Annotated[str, typer.Option(help="Only these assets, and what they need.")] = "",
    force: Annotated[
        bool, typer.Option("--force", help="Recompute the --only assets even if fresh.")
    ] = False,
    lake: LakeOption = None,
) -> None:
    """Materialise what is out of date, through Dagster."""
    if force and not only:
        raise UserError("--force needs the assets to recompute, as in --only trained_models.")
    with running() as run_stages:
        from tweetstock_dagster.pipeline import extent
        from tweetstock_dagster.pipeline.request import parse_request

        opened, request = parse_request(
            open_lake(lake), split_names(tickers), split_names(models), first, last
        )
        if extent.is_empty(opened):
            say("The lake has no data yet. Add posts and prices with `tweetstock ingest PATH`.")
        ran = run_stages(opened, until, split_names(only), force, request, say=say)
    if not ran:
        say("Nothing to do: all that was asked for is up to date.")
    _print_results(opened, ran)


@app.command()
def demo(
    lake: Annotated[Path, typer.Option(help="The demo's own lake.")] = Path("demo_lake"),
) -> None:
    """Run the whole pipeline on a synthetic market, in a lake of its own."""
    from tweetstock_dagster.pipeline.demo import DESCRIPTION, demo_lake

    def tell(message: str) -> None:
        say(f"[synthetic] {message}")

    tell(DESCRIPTION)
    opened = demo_lake(lake)
    update(opened, tell)
    _print_results(opened, ["evaluations", "report"])
    tell(f"Next: tweetstock ui --lake {lake}, or tweetstock sql --lake {lake}")


def _print_results(lake: "Lake", ran: list[str]) -> None:
    data = " on synthetic data" if lake.synthetic else ""
    if "evaluations" in ran:
        columns = ["model", "target", "accuracy", "mcc", "verdict", "verdict_vs_prices"]
        rows = lake.read("evaluations", columns).iter_rows()
        rounded = ([round(v, 3) if isinstance(v, float) else v for v in row] for row in rows)
        print_table(columns, rounded, f"Walk-forward results{data}")
    if "report" in ran:
        print(f"Report{data}: {lake.root / 'report.html'}")
