"""Charts of the signal study."""

import polars as pl

from tweetstock_dagster.report.figures import canvas
from tweetstock_dagster.report.figures.canvas import BLUE, ORANGE, SKY


def by_quantile(quantiles: pl.DataFrame) -> str:
    axes = canvas.chart("Fifth of the signal, from the lowest")
    axes.bar(quantiles["quantile"], quantiles["mean_outcome"], color=SKY, width=0.6)
    axes.axhline(0, **canvas.REFERENCE)
    axes.set_xticks(range(1, 6))
    canvas.in_percent(axes)
    return canvas.image(axes)


def over_time(ics: pl.DataFrame, gaps: pl.DataFrame) -> str:
    axes = canvas.chart(y="Sum of the sessions' ICs")
    ics = canvas.broken(ics, gaps)
    axes.plot(ics["session"], ics["ic"].cum_sum(), color=BLUE)
    axes.axhline(0, **canvas.REFERENCE)
    canvas.by_date(axes, gaps)
    return canvas.image(axes)


def around_spikes(events: pl.DataFrame, names: dict[str, str]) -> str:
    axes = canvas.chart("Sessions after the spike", "Excess")
    axes.axvspan(events["offset"].to_numpy().min(), 0.5, color=canvas.RULE, alpha=0.5, lw=0)
    for (measure, name), colour in zip(names.items(), (BLUE, ORANGE), strict=True):
        rows = events.filter(measure=measure).sort("offset")
        axes.plot(rows["offset"], rows["excess"], "o-", ms=3, color=colour, label=name)
    axes.axhline(0, **canvas.REFERENCE)
    canvas.in_percent(axes)
    return canvas.image(axes)
