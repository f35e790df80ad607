"""`tweetstock run` and `tweetstock demo`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tweetstock_dagster.cli.common import (
    LakeOption,
    load_runner,
    open_lake,
    say,
    split_names,
    update,
)
from tweetstock_dagster.cli.results import print_results
from tweetstock_dagster.errors import UserError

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
    """Make what is out of date. The run shows in Dagster."""
    if force and not only:
        raise UserError("--force needs the assets to recompute, as in --only trained_models.")
    run_stages = load_runner()
    from tweetstock_dagster.engine.request import parse_request
    from tweetstock_dagster.sources.ledger import extent

    opened, request = parse_request(
        open_lake(lake), split_names(tickers), split_names(models), first, last
    )
    if extent.is_empty(opened):
        say("The lake has no data yet. Add posts and prices with `tweetstock ingest PATH`.")
    ran = run_stages(opened, until, split_names(only), force, request, say=say)
    if not ran:
        say("Nothing to do: all that was asked for is up to date.")
    print_results(opened, ran)


@app.command()
def demo(
    lake: Annotated[Path, typer.Option(help="The demo's own lake.")] = Path("demo_lake"),
) -> None:
    """Run the whole pipeline on a synthetic market, in a lake of its own."""
    from tweetstock_dagster.sources.demo import DESCRIPTION, demo_lake

    def tell(message: str) -> None:
        say(f"[synthetic] {message}")

    tell(DESCRIPTION)
    opened = demo_lake(lake)
    update(opened, tell)
    print_results(opened, ["signal_tests", "evaluations", "report"], tell)
    tell(f"Next: tweetstock ui --lake {lake}, or tweetstock sql --lake {lake}")
