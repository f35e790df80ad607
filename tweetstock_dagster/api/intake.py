"""Taking data in, from files, frames and the live sources, and taking it out again."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tweetstock_dagster.api import Say
from tweetstock_dagster.api.frames import Frame, Given, as_polars
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.pulse import Pulse

if TYPE_CHECKING:
    import polars as pl

    from tweetstock_dagster.lake.store import Lake
    from tweetstock_dagster.sources.ledger.summary import Summary
    from tweetstock_dagster.sources.options import Options

# A frame has no file of its own to be ingested from again, so the lake keeps one here.
FRAMES = "frames"
NOTHING_FOUND = "Found no posts, prices or labelled text there."


class Polled(NamedTuple):
    """The counts are None where the whole source failed."""

    source: str
    posts: int | None
    prices: int | None
    notes: list[str]
    errors: list[str]


def ingest(lake: Lake, say: Say, given: Sequence[Given], options: Options) -> Summary:
    """Takes all that can be read in one commit. The rest is in `Summary.failed`."""
    from tweetstock_dagster.lake.warehouse import publish
    from tweetstock_dagster.sources.ledger import ingest as ledger

    with _as_files(lake, given) as paths:
        summary = ledger.ingest(lake, paths, options, say)
    publish(lake)
    return summary


def is_fruitless(summary: Summary) -> bool:
    return not (summary.taken or summary.failed or summary.known or summary.formats)


def next_step(lake: Lake) -> str:
    if lake.version("predictions") is None:
        return "Next: `tweetstock run` builds the tables."
    return "Next: `tweetstock predict` forecasts from the new data. `tweetstock run` also retrains."


def as_frame(summary: Summary) -> pl.DataFrame:
    """A row for each kind of data that was taken in."""
    import polars as pl

    schema: dict[str, Any] = {
        "kind": pl.String,
        "new": pl.Int64,
        "duplicates": pl.Int64,
        "first": pl.Date,
        "last": pl.Date,
        "tickers": pl.List(pl.String),
    }
    rows = [
        (kind, got.rows - got.duplicates, got.duplicates, got.first, got.last, list(got.tickers))
        for kind, got in summary.taken.items()
    ]
    return pl.DataFrame(rows, schema, orient="row")


def undo(lake: Lake, given: Sequence[Given]) -> tuple[list[str], list[str]]:
    """The files that were taken out, and a note on each of which an earlier version stays."""
    from tweetstock_dagster.lake.warehouse import publish
    from tweetstock_dagster.sources.ledger import undo as ledger

    with _as_files(lake, given) as paths:
        removed = ledger.undo(lake, paths)
    publish(lake)
    return removed, [
        f"An earlier version of {name} stays. Undo it again to take that out."
        for name in sorted({*removed} & _listed(lake))
    ]


def poll(lake: Lake, say: Say, sources: Sequence[str]) -> Iterator[Polled]:
    """Polls the named sources, else all that are on. One that fails does not stop the others."""
    from tweetstock_dagster.sources.live import SOURCES, TransientError, configured

    names = sources or configured(lake.settings)
    if unknown := [name for name in names if name not in SOURCES]:
        raise UserError(f"There is no source {unknown[0]!r}. Choose from {', '.join(SOURCES)}.")
    if not names:
        raise UserError(
            "No live source is on. Set live.x.queries, live.stocktwits.symbols or "
            f"live.yahoo.tickers in {lake.root / 'tweetstock.toml'}."
        )
    for name in names:
        try:
            with Pulse(say, f"Polling {name}"):
                got = SOURCES[name](lake)
        except TransientError as error:
            resume = "What was fetched is kept: poll again later."
            yield Polled(name, None, None, [], [f"{name}: {error} {resume}"])
        except UserError as error:
            yield Polled(name, None, None, [], [f"{name}: {error}"])
        else:
            notes = [f"{name}: {note}" for note in got.notes]
            errors = [f"{name}: {item} failed. {why}" for item, why in got.failed.items()]
            yield Polled(name, got.posts, got.prices, notes, errors)


def fetch(lake: Lake, say: Say, resource: str, mirror: str | None) -> Path:
    from tweetstock_dagster.sources.live import fetch as resources

    fetchers = {"stocknet": resources.stocknet, "glove": resources.glove, "nltk": resources.nltk}
    if resource not in fetchers:
        raise UserError(f"There is no resource {resource!r}. Choose from {', '.join(fetchers)}.")
    with Pulse(say, f"Fetching {resource}"):
        return fetchers[resource](lake.root / "downloads", mirror)


@contextmanager
def _as_files(lake: Lake, given: Sequence[Given]) -> Iterator[list[Path | str]]:
    """A frame is saved as Parquet and read like any file. It stays while the ledger lists it."""
    if lake.synthetic:
        raise UserError("Your data never goes into a synthetic lake. Name another with --lake.")
    paths: list[Path | str] = []
    saved: list[Path] = []
    try:
        for item in given:
            if isinstance(item, str | PathLike):
                paths.append(item if isinstance(item, str) else Path(item))
            else:
                saved.append(_save(lake, item))
                paths.append(saved[-1])
        yield paths
    finally:
        for path in saved:
            if str(path) not in _listed(lake):
                path.unlink(missing_ok=True)


def _save(lake: Lake, frame: Frame) -> Path:
    from tweetstock_dagster.lake.files import replacing
    from tweetstock_dagster.sources.files.streams import digest

    content = io.BytesIO()
    as_polars(frame).rechunk().write_parquet(content)
    path = lake.root / FRAMES / f"frame-{digest(content.getvalue())}.parquet"
    with replacing(path) as aside:
        aside.write_bytes(content.getbuffer())
    return path


def _listed(lake: Lake) -> set[str]:
    return set(lake.read("ingested_files", ["file"])["file"])
