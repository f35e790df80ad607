"""Which models' fits are not what the lake would make now."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.lake.store import Lake


def stale_fits(lake: Lake) -> dict[str, str]:
    """The listed models that `run` would train, each with a sentence on what their fits predate."""
    planner = Planner(lake)
    stale = planner.stale(planner.catalog.stages["trained_models"])["key"].sort()
    fits = lake.scan("trained_models").select("model", "settings").unique().collect()
    fitted_with = dict(fits.iter_rows())
    return {model: _sentence(lake, model, fitted_with.get(model)) for model in stale}


def _sentence(lake: Lake, model: str, fitted_with: str | None) -> str:
    now = lake.settings.models.fit_settings(model)
    changed = list(_differences(json.loads(fitted_with), now, "models")) if fitted_with else []
    if changed:
        return f"The fits were made under other settings: {', '.join(changed)}."
    return "The fits were made from other data, settings or code than the lake has now."


def _differences(then: Mapping[str, Any], now: Mapping[str, Any], section: str) -> Iterator[str]:
    for name, value in now.items():
        if isinstance(value, Mapping):
            yield from _differences(then.get(name, {}), value, f"{section}.{name}")
        elif name in then and then[name] != value:
            yield f"{section}.{name} was {json.dumps(then[name])}"
