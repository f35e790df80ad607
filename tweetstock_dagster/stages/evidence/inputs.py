"""The settings that the stages of evidence depend on."""

from tweetstock_dagster.lake.store import Lake


def statistics_settings(lake: Lake) -> object:
    return lake.settings.evaluation.model_dump(exclude={"cost_bps", "audit_text_model"})


def fitting_settings(lake: Lake) -> object:
    settings = lake.settings
    return settings.evaluation.model_dump(exclude={"cost_bps"}), settings.models, settings.lexicon
