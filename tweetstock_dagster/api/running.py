"""Opening a lake, and bringing it up to date."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tweetstock_dagster.api import Say, trying
from tweetstock_dagster.engine import quality
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.location import is_experiment, is_lake, lake_root
from tweetstock_dagster.workers import LIBRARIES, lasting_objects

if TYPE_CHECKING:
    from tweetstock_dagster.engine.request import Request
    from tweetstock_dagster.engine.stage import Step
    from tweetstock_dagster.lake.store import Lake


def open_store(path: Path | str | None, say: Say) -> Lake:
    """Opens or creates the lake, and says if it is new or synthetic."""
    from tweetstock_dagster.lake.store import Lake

    existed = is_lake(lake_root(path)) or is_experiment(lake_root(path))
    lake = Lake.open(path)
    if not existed:
        say(f"Created a new lake in {lake.root}. To use another, name it with --lake.")
    if lake.synthetic:
        say("This lake holds synthetic data: invented tickers, posts and prices.")
    return lake


def prepare(
    lake: Lake,
    say: Say,
    *,
    experiment: str | None,
    settings: Mapping[str, Any] | None,
    until: Step | None,
    tickers: Sequence[str],
    models: Sequence[str],
    first: str,
    last: str,
    only: Sequence[str],
    force: bool,
) -> tuple[Lake, Request]:
    """The lake or experiment to run, and the part of it that is asked for.

    All is checked before a setting or an experiment is saved, so a mistake leaves nothing behind.
    """
    from tweetstock_dagster.engine.catalog import Catalog
    from tweetstock_dagster.engine.request import checked_request, with_requested
    from tweetstock_dagster.experiments import shelf

    if force and not only:
        raise UserError("--force needs the assets to recompute, as in --only trained_models.")
    draft = shelf.draft(lake, experiment, settings)
    Catalog(draft).select(until, only)
    request = checked_request(draft, tickers, models, first, last)
    return with_requested(trying.destination(lake, say, experiment, settings), request), request


def run(lake: Lake, say: Say, **what: Any) -> list[str]:
    """As `update`, and says if the lake is empty or there is nothing to do."""
    from tweetstock_dagster.sources.ledger import extent

    if extent.is_empty(lake):
        say("The lake has no data yet. Add posts and prices with `tweetstock ingest PATH`.")
    ran = update(lake, say, **what)
    if not ran:
        say("Nothing to do: all that was asked for is up to date.")
    return ran


def failing_checks(lake: Lake) -> list[str]:
    """To be said also after a run that had nothing to do: a feed that stops changes no table."""
    from tweetstock_dagster.engine.quality.results import failing

    checks = failing(lake).select("table_name", "check_name", "detail")
    return [f"Failing check {table}.{check}: {detail}" for table, check, detail in checks.rows()]


def update(lake: Lake, say: Say, **what: Any) -> list[str]:
    """Runs the stages that are out of date, and returns their names."""
    return load_runner()(lake, say=say, **what)


def renew_report(lake: Lake, say: Say) -> None:
    """Writes the report and the Data Docs again, if the lake has them and they are out of date."""
    from tweetstock_dagster.engine.execute import renew_pages
    from tweetstock_dagster.engine.progress import Progress

    renew_pages(lake, Progress(say))


@cache
def load_runner() -> Callable[..., list[str]]:
    """Gives `runner.run`. Meanwhile a worker loads the checks and the stemmer."""
    LIBRARIES.start(quality.ENGINE, "nltk.stem.porter")
    with lasting_objects():
        from tweetstock_dagster.orchestration import runner

    return runner.run
