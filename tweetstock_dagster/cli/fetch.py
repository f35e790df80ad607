"""`tweetstock fetch`."""

import shlex
from typing import Annotated, Literal

import typer

from tweetstock_dagster.api import intake
from tweetstock_dagster.cli.common import LakeOption, open_lake, say

app = typer.Typer()

NEXT = {
    "stocknet": "tweetstock ingest {path}{lake}",
    "glove": "tweetstock run --models lstm{lake}",
    "nltk": "export NLTK_DATA={path}",
}


@app.command()
def fetch(
    resource: Annotated[
        Literal["stocknet", "glove", "nltk"],
        typer.Argument(help="StockNet's posts and prices, GloVe-Twitter, or NLTK's corpora."),
    ],
    mirror: Annotated[
        str | None, typer.Option(help="A URL that stands in for GitHub or the model hub.")
    ] = None,
    lake: LakeOption = None,
) -> None:
    """Download a public resource, pinned and checked, and print its path."""
    opened = open_lake(lake)
    say(f"Fetching {resource} into {opened.root / 'downloads'}")
    path = intake.fetch(opened, say, resource, mirror)
    print(path)
    option = f" --lake {shlex.quote(str(lake))}" if lake else ""
    say(f"Next: {NEXT[resource].format(path=shlex.quote(str(path)), lake=option)}")
