"""Charts of the posts: how many, their scores and words, and their mood beside price."""

import io
from pathlib import Path

import matplotlib as mpl
import polars as pl
from wordcloud import WordCloud

from tweetstock_dagster.report.figures import canvas
from tweetstock_dagster.report.figures.canvas import BLUE, GREY, INK, SCORER_COLOURS, SKY

NAMED_TICKERS = 8


def feed(sessions: pl.DataFrame, gaps: pl.DataFrame) -> str:
    axes = canvas.chart(y="Posts")
    axes.plot(sessions["session"], sessions["posts"], color=BLUE, lw=0.9, marker=_marker(sessions))
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(mpl.ticker.EngFormatter(sep=""))
    canvas.by_date(axes, gaps)
    return canvas.image(axes)


def busiest(tickers: pl.DataFrame) -> str:
    axes = canvas.chart("Tickers, from the busiest down", "Posts")
    ranks = range(1, tickers.height + 1)
    for column, colour, label in (("named", "#c9ced8", "Excluded"), ("kept", BLUE, "Kept")):
        axes.bar(ranks, tickers[column], color=colour, label=label)
    if tickers.height <= NAMED_TICKERS:
        axes.set_xticks(ranks, tickers["ticker"].to_list())
    axes.yaxis.set_major_formatter(mpl.ticker.EngFormatter(sep=""))
    return canvas.image(axes)


def scores(histograms: pl.DataFrame, of: str) -> str:
    axes = canvas.chart("Score, from bearish to bullish", f"Share of {of}")
    thickness = 11.4 / len(SCORER_COLOURS)
    for scorer, colour, offset in canvas.scorers_side_by_side(0.084):
        bins = histograms.filter(scorer=scorer)
        centres = bins["centre"] + offset
        axes.vlines(centres, 0, bins["share"], color=colour, lw=thickness, label=scorer.upper())
    axes.set(xlim=(-1.06, 1.06), ylim=(0, None))
    canvas.in_percent(axes)
    return canvas.image(axes)


def against_price(rows: pl.DataFrame, gaps: pl.DataFrame) -> str:
    mood = canvas.chart(y="SSWN score", right=0.87)
    mood.plot(
        rows["session"], rows["mood"], color=SKY, lw=1.1, label="Sentiment", marker=_marker(rows)
    )
    mood.plot([], [], color=INK, label="Adjusted close")
    price = mood.twinx()
    price.plot(rows["session"], rows["adj_close"], color=INK, marker=_marker(rows))
    price.set_ylabel("Adjusted close")
    price.tick_params(right=False)
    price.locator_params(axis="y", nbins=5)
    price.grid(False)
    canvas.by_date(mood, gaps)
    return canvas.image(mood)


def word_cloud(words: pl.DataFrame) -> str:
    cloud = WordCloud(
        str(Path(mpl.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")),
        width=400,
        height=238,
        scale=2.6,
        max_font_size=52,
        min_font_size=6,
        prefer_horizontal=1,
        margin=4,
        background_color="white",
        color_func=lambda word, random_state, **_: random_state.choice((BLUE, INK, GREY)),
        random_state=0,
    ).generate_from_frequencies(dict(words.select("term", "uses").iter_rows()))
    picture = io.BytesIO()
    cloud.to_image().quantize(64).save(picture, "png")
    return canvas.data_address(picture, "png")


def _marker(rows: pl.DataFrame) -> str:
    """A line through a handful of sessions may have no two points to join."""
    return "." if rows.height < 30 else ""
