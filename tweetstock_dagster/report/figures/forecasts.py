"""Charts that compare the models."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from tweetstock_dagster.report.figures import canvas
from tweetstock_dagster.report.figures.canvas import BLUE, GREY, INK, MODEL_COLOURS, ORANGE


def roc(curves: pl.DataFrame) -> str:
    axes = canvas.chart("False positive rate", "True positive rate")
    _line_per_model(axes, curves, "false_positive_rate", "true_positive_rate")
    axes.plot([0, 1], [0, 1], label="Chance", **canvas.REFERENCE)
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    return canvas.image(axes)


def post_roc(results: pl.DataFrame) -> str:
    rates = {"false_positive_rate": "roc_fpr", "true_positive_rate": "roc_tpr"}
    return roc(results.select("model", **rates).explode(*rates))


def ticker_boxes(tickers: pl.DataFrame) -> str:
    """The base rate's box is that of the model with the most rows; models share their rows."""
    groups = tickers.sort("model").partition_by("model")
    boxes = {rows["model"][0].upper(): rows["accuracy"] for rows in groups}
    boxes["Base\nrate"] = max(groups, key=len)["base_rate_accuracy"]
    axes = canvas.chart(y="Accuracy")
    axes.boxplot(
        [values.drop_nulls().to_numpy() for values in boxes.values()],
        tick_labels=list(boxes),
        patch_artist=True,
        showcaps=False,
        boxprops={"facecolor": "#dbe5fb", "edgecolor": BLUE},
        medianprops={"color": INK},
        whiskerprops={"color": BLUE},
        flierprops={"markersize": 3, "markeredgecolor": GREY},
    )["boxes"][-1].set(facecolor=canvas.RULE)
    axes.tick_params("x", labelsize=8.5)
    axes.axhline(0.5, **canvas.REFERENCE)
    canvas.in_percent(axes)
    return canvas.image(axes)


def equity(curves: pl.DataFrame, strategy: str, gaps: pl.DataFrame) -> str:
    axes = canvas.chart(y="What 1 grew to")
    models = curves.filter(strategy=strategy).partition_by("model")
    lines = (canvas.broken(line, gaps).with_columns(model=pl.max("model")) for line in models)
    _line_per_model(axes, pl.concat([curves.clear(), *lines]), "session", "equity")
    held = max(curves.filter(strategy="buy_and_hold").partition_by("model"), key=len)
    held = canvas.broken(held, gaps)
    axes.plot(held["session"], held["equity"], label="Buy and hold", **canvas.REFERENCE)
    canvas.by_date(axes, gaps)
    return canvas.image(axes)


def timings(seconds: pl.DataFrame) -> str:
    """On a log scale, so as dots: a bar's length would mean nothing."""
    axes = canvas.chart(y="Seconds (log scale)")
    models = seconds["model"].str.to_uppercase().to_list()
    for column, label, colour in (("train", "Training", BLUE), ("score", "Scoring", ORANGE)):
        powers = np.log10(seconds[f"{column}_seconds"].clip(1e-4).to_numpy())
        axes.plot(models, powers, "o", color=colour, label=label)
    low, high = axes.get_ylim()
    powers = np.arange(np.floor(low), np.ceil(high) + 1)
    axes.set_yticks(powers, [f"{10**power:g}" for power in powers])
    axes.set_xlim(-0.5, len(models) - 0.5)
    return canvas.image(axes)


def lexicons(results: pl.DataFrame) -> str:
    axes = canvas.chart(y="Accuracy")
    for lexicon in ("swn", "sswn"):
        rows = results.filter(lexicon=lexicon).sort("model")
        models, colour = rows["model"].str.to_uppercase().to_list(), canvas.SCORER_COLOURS[lexicon]
        axes.plot(models, rows["accuracy"], "o", color=colour, label=lexicon.upper())
    axes.axhline(results["majority_accuracy"][0], label="Majority class", **canvas.REFERENCE)
    canvas.in_percent(axes)
    return canvas.image(axes)


def _line_per_model(axes: Axes, rows: pl.DataFrame, x: str, y: str) -> None:
    colours = canvas.colours(dict.fromkeys([*MODEL_COLOURS, *rows["model"].unique().sort()]))
    for line in rows.sort("model", x, y).partition_by("model"):
        model = line["model"][0]
        axes.plot(line[x], line[y], color=colours[model], lw=1.1, label=model.upper())
