"""The study's charts in a notebook. They are the report's."""

from html import escape

import polars as pl

from tweetstock_dagster.api.display import notebook
from tweetstock_dagster.api.studying import Study
from tweetstock_dagster.lake.store import Lake

SHOWN = 3


def show(study: Study, feed: Lake | None) -> None:
    """Draws the strongest tests under the running cell. Outside a notebook it does nothing.

    The gaps in a lake's `feed` of posts are marked.
    """
    if not (shell := notebook()):
        return
    from tweetstock_dagster.report.figures import canvas, signals
    from tweetstock_dagster.report.queries.coverage import Coverage

    gaps = (
        Coverage(feed).gaps if feed else pl.DataFrame(schema={"session": pl.Date, "run": pl.UInt32})
    )
    tested = study["tests"].drop_nulls("ic").sort("p_value", nulls_last=True)
    # The longer returns overlap, so their charts would be much alike.
    kind = pl.struct("signal", pl.col("outcome").str.replace(r"_[2-7]d$", ""))
    for test in tested.filter(kind.is_first_distinct()).head(SHOWN).iter_rows(named=True):
        pair = {"signal": test["signal"], "outcome": test["outcome"]}
        with canvas.style():
            charts = {
                "By fifth": signals.by_quantile(study["quantiles"].filter(**pair)),
                "Over time": signals.over_time(study["ics"].filter(**pair), gaps),
            }
        title = "{signal} and {outcome}: {verdict} (IC {ic:+.3f}, t {t_stat:.1f})".format(**test)
        images = "".join(
            f'<img alt="{name}" src="{src}" width="420">' for name, src in charts.items()
        )
        page = f"<p><b>{escape(title)}</b></p><p>{images}</p>"
        shell.display_pub.publish({"text/html": page, "text/plain": title})
