"""Charts of the correlation study and the sweep of subsets."""

import polars as pl

from tweetstock_dagster.report.figures import canvas
from tweetstock_dagster.report.figures.canvas import BLUE, RED
from tweetstock_dagster.settings.targets import DIRECTION_DAYS


def by_delay(pooled: pl.DataFrame) -> str:
    axes = canvas.chart("Sessions ahead", "Correlation")
    axes.axvspan(-0.5, 0.5, color=canvas.RULE, alpha=0.5, lw=0)
    axes.axhline(0, **canvas.REFERENCE)
    for scorer, colour, offset in canvas.scorers_side_by_side(0.54):
        rows = pooled.filter(scorer=scorer, weighting="plain")
        delays = rows["delay"] + offset
        low, high = rows["correlation_low"].to_numpy(), rows["correlation_high"].to_numpy()
        axes.vlines(delays, low, high, color=colour)
        axes.plot(delays, rows["correlation"], "o", ms=4, color=colour, label=scorer.upper())
    axes.set_xticks([0, *DIRECTION_DAYS], ["Same day", *map(str, DIRECTION_DAYS)])
    axes.set_xlim(-0.5, max(DIRECTION_DAYS) + 0.5)
    return canvas.image(axes)


def same_against_next(tickers: pl.DataFrame, alpha: float) -> str:
    axes = canvas.chart("Same-day correlation", "Next-day correlation")
    axes.axhline(0, **canvas.REFERENCE)
    axes.axvline(0, **canvas.REFERENCE)
    significant = pl.col("p_holm_next") <= alpha
    for rows, colour, label in (
        (tickers.remove(significant), BLUE, "No evidence for the next day"),
        (tickers.filter(significant), RED, "Significant after Holm"),
    ):
        points = rows["correlation"], rows["correlation_next"]
        axes.plot(*points, "o", ms=5, alpha=0.65, mew=0, color=colour, label=label)
    return canvas.image(axes)


def by_subsets(trials: pl.DataFrame) -> str:
    axes = canvas.chart("Most subsets a day", "Validation accuracy")
    limits = [str(limit or "Each") for limit in trials["max_subsets"]]
    axes.plot(limits, trials["validation_accuracy"], "o-", color=BLUE)
    axes.axhline(0.5, **canvas.REFERENCE)
    canvas.in_percent(axes)
    return canvas.image(axes)
