"""Each model's code, which is found by name: editing one model must retrain no other."""

from tweetstock_dagster.engine import own_code, versions
from tweetstock_dagster.lake.store import Lake


def model_versions(lake: Lake) -> dict[str, object]:
    """A hash of each model's module, and for the user's model of their estimator too."""
    settings, ours = lake.settings.models, versions.of_modules(lake)
    theirs = {name: own_code.version(named, lake.root) for name, named in settings.custom.items()}
    return {
        name: (ours[model.module_name], theirs.get(name))
        for name, model in settings.all_models.items()
    }


def built_in_versions(lake: Lake) -> list[object]:
    """For the studies of the papers, which run none of the user's models."""
    custom = lake.settings.models.custom
    return [version for name, version in model_versions(lake).items() if name not in custom]


def import_model(lake: Lake, name: str) -> None:
    """Lets the user's estimator be found, by a new fit or a saved one."""
    if reference := lake.settings.models.custom.get(name):
        own_code.load(reference, lake.root, f"The model {name}")
