"""StockNet's standard split (Xu and Cohen, ACL 2018), to compare with published figures."""

from datetime import date

import polars as pl

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.evaluation import metrics
from tweetstock_dagster.lake.columns import KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.training import dataset, walk_forward
from tweetstock_dagster.training.folds import Fold

TARGET = "direction_1d"
# The standard dates a sample by the day of its move; a row here is dated the session before.
# Its validation months, August and September, go unused, because nothing is tuned.
FIRST_SESSION = date(2013, 12, 31)
FOLD = Fold(1, date(2015, 7, 30), date(2015, 9, 30), date(2015, 12, 30))
SMALL_MOVE = pl.col("forward_return_1d").is_between(-0.005, 0.0055, closed="right")
PUBLISHED = (
    ("StockNet", 0.582, 0.081),
    ("StockNet, rerun in the SLOT paper", 0.536, -0.025),
    ("SLOT", 0.587, 0.207),
)


def standard_split(lake: Lake) -> list[metrics.Record]:
    """The configured models, with the standard's filter and without: it selects on the future.

    Empty unless the lake covers the split's dates.
    """
    settings = dataset.settings_for(lake)
    reads_words = any(settings.models.model(name).reads_words for name in settings.models.names)
    rows = dataset.load(lake, text=reads_words, since=FIRST_SESSION)
    rows = rows.drop_nulls(TARGET)
    filtered = rows.filter(~SMALL_MOVE)
    if FOLD.train(filtered, TARGET).is_empty() or FOLD.test(filtered).is_empty():
        return []
    if (settings.lexicon.learn_until or date.min) >= FOLD.test_from:
        raise UserError(
            f"The lexicon has learned from the test period, which starts on {FOLD.test_from}. "
            "Set lexicon.learn_until to an earlier day."
        )
    records = [
        {"sample": "filtered", "source": "published", "model": name, "accuracy": a, "mcc": mcc}
        for name, a, mcc in PUBLISHED
    ]
    for sample, kept in (("filtered", filtered), ("all", rows)):
        test = FOLD.test(kept).select(*KEY, outcome=TARGET)
        forecasts = {
            "majority": test.select(*KEY, probability=FOLD.train(kept, TARGET)[TARGET].mean())
        }
        for model in settings.models.names:
            forecasts[model] = walk_forward.predict(kept, model, TARGET, settings, folds=[FOLD])
        records += [
            {"sample": sample, "source": "measured", "model": model}
            | metrics.summary(
                test.join(made, KEY, maintain_order="left"), "probability", settings.evaluation
            )
            for model, made in forecasts.items()
        ]
    return records
