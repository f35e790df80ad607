"""The settings that the stages of evidence depend on."""

from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.stages.models.code import model_versions
from tweetstock_dagster.training import dataset


def statistics_settings(lake: Lake) -> object:
    return lake.settings.evaluation.model_dump(exclude={"cost_bps", "audit_text_model"})


def fitting_settings(lake: Lake) -> object:
    settings = lake.settings
    evaluation = settings.evaluation.model_dump(exclude={"cost_bps"})
    vectors = dataset.glove_identity(lake)
    return evaluation, settings.models, settings.lexicon, model_versions(lake), vectors
