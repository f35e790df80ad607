"""The lake's own results and every experiment's, side by side."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import polars as pl

from tweetstock_dagster.engine.survey import Survey
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.evaluation.baselines import key_of
from tweetstock_dagster.evaluation.study.plan import OUTCOMES
from tweetstock_dagster.experiments import changes, tries
from tweetstock_dagster.lake.location import experiment_names
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.training import hours, outcomes

# No experiment can have this name.
OWN = "(lake)"
PAIRED = ("difference", "difference_low", "difference_high")
_VERDICT = ("verdict", "verdict_alone", "p_tries", "tries", "p_holm", "p_value")
_OF_MODELS = (
    *("model", "target", *_VERDICT, "verdict_vs_prices", "verdict_vs_prices_alone"),
    *("rows", "accuracy", "mcc", "auc", "r2", *PAIRED),
)
_OF_SIGNALS = ("signal", "outcome", *_VERDICT, "rows", "ic", "t_stat", "partial_ic", *PAIRED)
# Gives the paired figures of an experiment's row.
type Pair = Callable[[Lake, dict[str, Any]], dict[str, Any]]


def models(lake: Lake) -> pl.DataFrame:
    """A row for each experiment, model and target, after those of the lake itself.

    `verdict` counts every try. `difference` is the AUC or R² less that of the lake's own model, on
    the rows that both forecast. An experiment with no verdicts yet has one row, of nulls.
    So has one whose settings or tables cannot be read, and its `problem` says why.
    """
    from tweetstock_dagster.evaluation import paired

    own = Lake.open(lake.root)
    daily, hourly = cache(partial(outcomes.daily, own)), cache(partial(hours.outcomes, own))

    def pair(experiment: Lake, row: dict[str, Any]) -> dict[str, Any]:
        name, defined = row["target"], own.settings.models.all_targets
        if name not in defined or defined[name] != experiment.settings.models.all_targets.get(name):
            return {}
        key = key_of(name, defined)
        ours, theirs = (_forecasts(each, row["model"], name) for each in (experiment, own))
        if ours.is_empty() or theirs.is_empty():
            return {}
        known = hourly() if "cutoff" in key else daily()
        if name not in known.columns:
            return {}
        known = known.select(*key, outcome=name)
        rows = ours.join(theirs.rename({"posts": "rival"}), key).join(known, key).drop_nulls()
        return paired.of_forecasts(rows, defined[name], own.settings.evaluation)

    return _side_by_side(own, "evaluations", tries.evaluations, pair, _OF_MODELS)


def signals(lake: Lake) -> pl.DataFrame:
    """The same for the signal study. `difference` is that of the ICs, session by session."""
    from tweetstock_dagster.evaluation import paired

    own = Lake.open(lake.root)
    horizons = {outcome.name: outcome.horizon for outcome in OUTCOMES}
    ics = cache(lambda name: (own.open_experiment(name) if name else own).read("signal_ics"))

    def pair(experiment: Lake, row: dict[str, Any]) -> dict[str, Any]:
        test = {"signal": row["signal"], "outcome": row["outcome"]}
        ours, theirs = (ics(name).filter(**test) for name in (experiment.experiment, None))
        return paired.of_ics(ours, theirs, horizons[row["outcome"]])

    return _side_by_side(own, "signal_tests", tries.signal_tests, pair, _OF_SIGNALS)


def _side_by_side(
    own: Lake, table: str, read: Callable[[Lake], pl.DataFrame], pair: Pair, shown: tuple[str, ...]
) -> pl.DataFrame:
    def results(lake: Lake) -> pl.DataFrame:
        rows = read(lake)
        figures = [pair(lake, row) if lake.experiment else {} for row in rows.to_dicts()]
        rows = rows.hstack(pl.DataFrame(figures, dict.fromkeys(PAIRED, pl.Float64)).fill_nan(None))
        about = pl.select(
            experiment=pl.lit(lake.experiment or OWN),
            changed=pl.lit(changes.in_words(changes.between(own.settings, lake.settings))),
            out_of_date=_is_behind(lake, table),
            problem=pl.lit(None, pl.String),
        )
        return about.join((rows if len(rows) else rows.clear(1)).select(shown), how="cross")

    found = [results(own)]
    for name in experiment_names(own.root):
        try:
            found.append(results(own.open_experiment(name)))
        except UserError as error:
            unread = {"experiment": name, "out_of_date": True, "problem": str(error)}
            found.append(pl.DataFrame([unread]))
    return pl.concat(found, how="diagonal")


def _is_behind(lake: Lake, table: str) -> bool:
    """So is one that can no longer run, as when a SQL model that it read has been deleted."""
    try:
        survey = Survey(lake)
        return any(map(survey.is_behind, survey.catalog.select(None, [table])))
    except UserError:
        return True


def _forecasts(lake: Lake, model: str, target: str) -> pl.DataFrame:
    rows = lake.scan("fold_predictions", [model]).filter(target=target, features="posts")
    key = key_of(target, lake.settings.models.all_targets)
    return rows.select(*key, posts=pl.coalesce("probability", "forecast")).collect()
