"""`tweetstock tune`."""

from typing import Annotated

import typer

from tweetstock_dagster.cli.common import (
    LakeOption,
    open_lake,
    print_table,
    say,
    split_names,
    update,
)

app = typer.Typer()
SHOWN = 10
COLUMNS = (
    "dropout",
    "batch_size",
    "units",
    "bidirectional",
    "layers",
    "max_subsets",
    "min_posts",
    "validation_loss",
    "validation_accuracy",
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
    from tweetstock_dagster.training import tuning

    opened = open_lake(lake)
    given = {"minutes": minutes, "sweeps": split_names(sweeps) or None}
    changes = {name: value for name, value in given.items() if value is not None}
    update(opened.override({"models": {"tuning": changes}}), stages=["tuning_trials"], force=True)

    trials = opened.read("tuning_trials")
    if trials.is_empty():
        raise typer.Exit(1)
    best = tuning.ranked(trials).head(SHOWN).select(COLUMNS)
    title = f"The best of {trials.height} trials. Validation figures flatter the winner."
    print_table(COLUMNS, best.iter_rows(), title)
    if apply:
        opened.configure({"models": tuning.winner(trials).as_settings()})
        say("The winner is now in tweetstock.toml. `tweetstock run` trains and tests it.")
    else:
        say("`tweetstock tune --apply --minutes 0` makes the winner the lake's setting.")
