"""Changed settings, which replace the lake's results only when asked to."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tweetstock_dagster.api import Say

if TYPE_CHECKING:
    from tweetstock_dagster.lake.store import Lake


def destination(
    lake: Lake, say: Say, experiment: str | None, settings: Mapping[str, Any] | None
) -> Lake:
    """The lake or experiment to run, with the settings saved in it.

    Unsaved settings would leave the run's results out of date at once. So with no `experiment`
    they become the lake's own if that outdates nothing, and else an experiment named after them.
    """
    if experiment is None and not settings:
        return lake
    from tweetstock_dagster.experiments import changes, shelf

    if experiment is not None or not settings:
        return shelf.start(lake, experiment, settings)
    changed = lake.override(settings)
    if not changes.nested(lake.settings.model_dump(), changed.settings.model_dump()):
        return lake
    if not _outdates(lake, changed):
        say(f"The settings are saved in {lake.results / 'tweetstock.toml'}: they outdate nothing.")
        return lake.configure(settings)
    started = shelf.start(lake, None, settings)
    say(
        f"The settings would replace the lake's results, so they run as the experiment "
        f"{started.experiment}. `tweetstock compare` shows it, and `adopt` makes it the lake's own."
    )
    return started


def adopt(lake: Lake, name: str) -> str:
    """Makes the experiment's settings and results the lake's own, and says what has changed."""
    from tweetstock_dagster.experiments import changes, shelf

    before = lake.open(lake.root).settings
    changed = changes.in_words(changes.between(before, shelf.adopt(lake, name).settings))
    return f"Adopted {name}: {changed or 'no setting differed'}."


def _outdates(lake: Lake, changed: Lake) -> bool:
    from tweetstock_dagster.engine.planner import Planner

    before, after = Planner(lake), Planner(changed)
    return any(
        stage.inputs(lake) != stage.inputs(changed) or before.keys(stage) != after.keys(stage)
        for stage in before.catalog.stages.values()
        if len(before.made(stage))
    )
