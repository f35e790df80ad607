"""The settings that the stages of evidence depend on."""

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models.code import model_versions


def statistics_settings(lake: Lake) -> object:
    return lake.settings.evaluation.model_dump(exclude={"cost_bps", "audit_text_model"})


def fitting_settings(lake: Lake) -> object:
    settings = lake.settings
    evaluation = settings.evaluation.model_dump(exclude={"cost_bps"})
    return evaluation, settings.models, settings.lexicon, model_versions(lake)
