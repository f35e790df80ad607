"""Rebuilds the shipped tables: `python -m tweetstock_dagster.sentiment.build LABELLED_DIR`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.files import replacing
from tweetstock_dagster.sentiment.build.sswn import build
from tweetstock_dagster.sentiment.lexicons import DATA


def main(
    labelled: Annotated[Path, typer.Argument(help="The folder of tfns_train.csv and surge.csv.")],
    out: Annotated[Path, typer.Option(help="Where to write the tables.")] = DATA,
) -> None:
    """Build swn.parquet and sswn.parquet from NLTK's corpora, the term lists and labelled sets."""
    try:
        tables = build(labelled)
    except LookupError as error:
        if "nltk" not in str(error).lower():
            raise
        sys.exit(
            "Error: NLTK's corpora are missing. Run `tweetstock fetch nltk`, or set NLTK_DATA."
        )
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    for name, table in tables.items():
        with replacing(out / f"{name}.parquet") as aside:
            table.write_parquet(aside, compression_level=19)
        print(f"{out / name}.parquet: {len(table):,} entries")


if __name__ == "__main__":
    typer.run(main)
