"""Starts, adopts and drops a lake's experiments."""

import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import Timeout

from tweetstock_dagster.engine import borrowing, stamps
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.experiments import changes as differences
from tweetstock_dagster.lake.files import write_text
from tweetstock_dagster.lake.location import EXPERIMENTS, SETTINGS_FILE, experiment_names
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.plain import edit

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.=+-]{0,63}")
_HEADING = "# This experiment's settings. [live] and [operations] are the lake's.\n"


def draft(lake: Lake, name: str | None, changes: Mapping[str, Any] | None) -> Lake:
    """The settings that a run would have, in memory only."""
    if name and name in experiment_names(lake.root) and not changes:
        return lake.open_experiment(name)
    return lake.override(changes or {})


def start(lake: Lake, name: str | None, changes: Mapping[str, Any] | None = None) -> Lake:
    """The experiment, to run like any lake. Without a name, it is named after its settings.

    It gets the lake's present settings with `changes`, and keeps them until it is given others.
    """
    lake = draft(lake, name, changes)
    if name in experiment_names(lake.root) and not changes:
        return lake
    if name is None:
        name = f"auto-{stamps.number(differences.between(Settings(), lake.settings)):010x}"
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise UserError(
            f"{name!r} cannot name an experiment's folder. Use a text of up to 64 letters, digits "
            "and _ . = + -, and start with a letter or digit."
        )
    Catalog(lake)  # Settings that no run could use leave nothing behind.
    folder = lake.root / EXPERIMENTS / name
    with lake.lock():
        if name not in experiment_names(lake.root) and (folder.is_file() or any(folder.glob("*"))):
            raise UserError(f"{folder} is there already, and is no experiment. Use another name.")
        _save(folder / SETTINGS_FILE, _HEADING, Settings(), lake.settings)
    return lake.open_experiment(name)


def adopt(lake: Lake, name: str) -> Lake:
    """Gives the lake the experiment's settings, fits and tables. The experiment stays."""
    experiment, path = lake.open_experiment(name), lake.root / SETTINGS_FILE
    Catalog(experiment)  # The lake gets no settings that it could not run.
    with _at_rest(experiment):
        with lake.lock():
            text = path.read_text("utf-8-sig") if path.exists() else ""
            _save(path, text, Lake.open(lake.root).settings, experiment.settings)
        planner = Planner(Lake.open(lake.root))
        for stage in planner.catalog.stages.values():
            with lake.lock(f"stage-{stage.name}"):
                borrowing.inherit(planner, stage, experiment)
    publish(planner.lake)
    return planner.lake


def drop(lake: Lake, name: str) -> None:
    """Deletes its settings and results. Its tries still count, and `cleanup` deletes its fits."""
    named = {each.experiment: each for each in lake.all_results() if each.experiment}
    # Found without its settings, so that one whose file cannot be read can be dropped too.
    experiment = named.get(name) or lake.open_experiment(name)
    with _at_rest(experiment), lake.lock():
        experiment.results.rename(experiment.results.with_name(f".dropped-{uuid.uuid4().hex}"))
        for folder in lake.root.glob(f"{EXPERIMENTS}/.dropped-*"):
            shutil.rmtree(folder)


@contextmanager
def _at_rest(experiment: Lake) -> Iterator[None]:
    try:
        held = experiment.lock(f"experiment-{experiment.experiment}").acquire(timeout=0)
    except Timeout:
        raise UserError(f"{experiment.experiment} is running. Wait for it, or stop it.") from None
    with held:
        yield


def _save(path: Path, text: str, before: Settings, after: Settings) -> None:
    """Edits the `text` of one set of settings into that of another, and keeps its comments."""
    import tomlkit

    document = tomlkit.parse(text)
    edit(document, differences.between(before, after))
    write_text(path, tomlkit.dumps(document))
