"""`tweetstock tune`."""

from typing import Annotated

import typer

from tweetstock_dagster.api import trials
from tweetstock_dagster.api.arguments import as_names
from tweetstock_dagster.cli.common import LakeOption, open_lake, print_table, say

app = typer.Typer()
SHOWN = 10
COLUMNS = (
    "validation_loss",
    "validation_accuracy",
    "dropout",
    "batch_size",
    "units",
    "bidirectional",
    "layers",
    "max_subsets",
    "min_posts",
)


@app.command()
def tune(
    minutes: Annotated[
        float | None, typer.Option(help="The time budget: no trial starts after it. Default: 30.")
    ] = None,
    sweeps: Annotated[
        str, typer.Option(help="Some of dropout,batch_size,units,layers,subsets,grid.")
    ] = "",
    apply: Annotated[bool, typer.Option(help="Save the winner as the lake's setting.")] = False,
    lake: LakeOption = None,
) -> None:
    """Tune the LSTM on validation dates. Run it again to carry on where it stopped."""
    ranked = trials.tune(open_lake(lake), say, minutes, as_names(sweeps), apply)
    title = f"The best of {ranked.height} trials. Validation figures flatter the winner."
    print_table(COLUMNS, ranked.head(SHOWN).select(COLUMNS).iter_rows(), title)
    if not apply:
        say("`tweetstock tune --apply --minutes 0` makes the winner the lake's setting.")
