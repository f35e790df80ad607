"""What the posts say: their scores and words, and sentiment beside price."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tweetstock_dagster.lake.columns import KEPT, KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report.queries import collect, sample, with_text
from tweetstock_dagster.sentiment import NEUTRAL_BAND
from tweetstock_dagster.sentiment.daily import call
from tweetstock_dagster.sentiment.registry import SCORERS
from tweetstock_dagster.text.tokens import STOP_WORDS

BIN = 2 * NEUTRAL_BAND
SMOOTHING = 10
SPARK_POINTS = 60
CLOUD_WORDS = 90
# What the cloud's font can draw.
DRAWABLE = r"^[\p{Latin}\p{Greek}\p{Cyrillic}']{2,20}$"
DISPUTED_EXAMPLES = 3


@dataclass
class Sentiment:
    lake: Lake
    tickers: list[str]

    @cached_property
    def smoothing(self) -> int:
        """The sessions in each point of the mood's line. A short feed gets fewer."""
        sessions = len(self.lake.read("feed_sessions")) - len(self.lake.read("feed_gaps"))
        return max(1, min(SMOOTHING, sessions // 4))

    @property
    def _mentions(self) -> pl.LazyFrame:
        """Those that reach the features: kept, of a tracked ticker, while the feed was up."""
        counted = self.lake.scan("daily_sentiment").filter(pl.col("post_count") > 0)
        return self.lake.scan("session_tweets").filter(KEPT).join(counted, KEY, "semi")

    @cached_property
    def post_scores(self) -> pl.DataFrame:
        return _histograms(self._mentions, "")

    @cached_property
    def daily_scores(self) -> pl.DataFrame:
        return _histograms(self.lake.scan("daily_sentiment"), "_mean")

    @cached_property
    def polarities(self) -> pl.DataFrame:
        """Kept mentions, counted by the scorers' calls of -1, 0 or 1."""
        return collect(self._mentions.group_by(map(call, SCORERS)).len("posts"))

    @cached_property
    def disputed_examples(self) -> pl.DataFrame:
        """Posts that SWN and SSWN read in opposite ways."""
        opposed = self._mentions.filter(call("swn") * call("sswn") < 0)
        posts = sample(opposed.select("post_id", "created_at", *SCORERS), DISPUTED_EXAMPLES)
        return with_text(self.lake, posts.unique(maintain_order=True))

    @cached_property
    def words(self) -> pl.DataFrame:
        """The kept posts' commonest words."""
        return collect(
            self.lake.scan("clean_tweets")
            .filter(KEPT)
            .select(term="tokens")
            .explode("term")
            .group_by("term")
            .len("uses")
            .filter(pl.col("term").str.contains(DRAWABLE), ~pl.col("term").is_in(STOP_WORDS))
            .sort("uses", "term", descending=[True, False])
            .head(CLOUD_WORDS)
        )

    @cached_property
    def against_price(self) -> pl.DataFrame:
        """Each session's close, and the mean SSWN score of the posts of the last few sessions.

        Sessions without a feed have no mood, and take no place in a later mean. Else the first
        posts after an outage would pass for the mean of many sessions.
        """

        def recent(values: pl.Expr) -> pl.Expr:
            return values.fill_null(0).rolling_sum(self.smoothing).over("ticker", "is_gap")

        gaps = self.lake.read("feed_gaps")["session"].implode()
        posts = recent(pl.col("post_count"))
        mood = recent(pl.col("sswn_mean") * pl.col("post_count")) / posts
        return collect(
            self.lake.scan("daily_sentiment")
            .filter(pl.col("ticker").is_in(self.tickers))
            .join(self.lake.scan("prices"), KEY, "left")
            .sort(KEY)
            .with_columns(is_gap=pl.col("session").is_in(gaps))
            .with_columns(mood=pl.when(posts > 0, ~pl.col("is_gap")).then(mood))
            .select(*KEY, "adj_close", "is_gap", "mood")
        )

    @cached_property
    def sparklines(self) -> pl.DataFrame:
        """Each ticker's two lines, as SVG paths in a square of 100, in the order of `tickers`."""

        def path(column: str) -> pl.Expr:
            value = pl.col(column)
            height = ((value - value.min()) / (value.max() - value.min())).fill_nan(0.5)
            x, y = pl.col("step") * 100 / SPARK_POINTS, 100 - height * 100
            move = pl.when(value.shift().is_null()).then(pl.lit("M")).otherwise(pl.lit("L"))
            return pl.format("{}{},{}", move, x.round(1), y.round().cast(pl.Int64)).str.join()

        step = (pl.col("session").rank("dense") - 1) * SPARK_POINTS // pl.col("session").n_unique()
        lines = (
            self.against_price.group_by("ticker", step=step, maintain_order=True)
            .agg(pl.mean("adj_close", "mood"))
            .group_by("ticker")
            .agg(price=path("adj_close"), mood=path("mood"))
        )
        return pl.DataFrame({"ticker": self.tickers}).join(lines, "ticker", maintain_order="left")

    @cached_property
    def sparkline_gaps(self) -> str:
        """An SVG path that covers the sessions without a feed, in the same square."""
        days = self.against_price.select("session", "is_gap").unique().sort("session")
        runs = days["is_gap"].rle().struct.unnest()
        width = pl.col("len") * 100 / days.height
        gaps = runs.select(right=width.cum_sum(), width=width).filter(runs["value"])
        return "".join(f"M{right:.2f},-3v106h-{width:.2f}v-106z" for right, width in gaps.rows())


def _histograms(rows: pl.LazyFrame, suffix: str) -> pl.DataFrame:
    """For each scorer, the share of scores in each bin. The middle bin is the neutral band."""
    histograms = []
    for scorer in SCORERS:
        centre = (pl.col(scorer + suffix) / BIN).round().cast(pl.Int64).alias("centre")
        counts = collect(rows.group_by(centre).len()).drop_nulls()
        histograms.append(
            counts.sort("centre").select(
                pl.col("centre") * BIN, share=pl.col("len") / pl.sum("len"), scorer=pl.lit(scorer)
            )
        )
    return pl.concat(histograms)
