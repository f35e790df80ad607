"""`tweetstock run` and `tweetstock demo`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from tweetstock_dagster.api import running
from tweetstock_dagster.api.arguments import as_names, as_settings
from tweetstock_dagster.cli.common import LakeOption, open_lake, say
from tweetstock_dagster.cli.results import print_results
from tweetstock_dagster.errors import FailedAlone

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
    experiment: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Keep its settings and results beside the lake's own."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="SETTING=VALUE", help="A setting, such as models.folds=3."),
    ] = None,
    lake: LakeOption = None,
) -> None:
    """Make what is out of date. The run shows in Dagster."""
    running.load_runner()  # First, so that its worker starts while the lake is opened.
    stages = as_names(only)
    opened, request = running.prepare(
        open_lake(lake),
        say,
        experiment=experiment,
        settings=as_settings(assignments or ()),
        until=until,
        tickers=as_names(tickers),
        models=as_names(models),
        first=first,
        last=last,
        only=stages,
        force=force,
    )
    try:
        ran = running.run(opened, say, until=until, stages=stages, force=force, request=request)
    except FailedAlone as failure:
        print_results(opened, failure.ran)
        raise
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
    running.update(opened, tell)
    print_results(opened, ["signal_tests", "evaluations", "report"], tell)
    tell(f"Next: tweetstock explore --lake {shlex.quote(str(lake))}")
