"""What the lake holds, what was left out, and what is wrong with it."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import polars as pl

from tweetstock_dagster.engine.quality import results
from tweetstock_dagster.lake.columns import KEPT, KEY
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.market.gaps import STRAY
from tweetstock_dagster.report import advice
from tweetstock_dagster.report.queries import collect, sample, with_text
from tweetstock_dagster.text.cleaning import source_language

EXAMPLES = 3
MAX_TICKERS = 200
MAX_FAULTS = 12


@dataclass
class Coverage:
    lake: Lake

    @cached_property
    def totals(self) -> dict[str, Any]:
        created, scan = pl.col("created_at"), self.lake.scan
        queries = (
            scan("raw_tweets").select(posts=pl.len(), first=created.min(), last=created.max()),
            scan("clean_tweets").select(cleaned=pl.len(), kept=KEPT.sum()),
            scan("prices").select(bars=pl.len(), breaks=pl.col("break_reason").count()),
            scan("feed_sessions").select(sessions=pl.len()),
            scan("feed_gaps").select(gaps=pl.len()),
            scan("daily_sentiment").select(
                tickers=pl.col("ticker").n_unique(),
                mentions=pl.col("post_count").sum(),
                with_posts=(pl.col("post_count") > 0).mean(),
            ),
            scan("session_tweets").select(disagreements=pl.col("disagrees").sum()),
            scan("rejected_rows").select(rejected=pl.len()),
        )
        return {name: value for q in queries for name, value in collect(q).to_dicts()[0].items()}

    @cached_property
    def feed(self) -> pl.DataFrame:
        return self.lake.read("feed_sessions").sort("session")

    @cached_property
    def gaps(self) -> pl.DataFrame:
        """The sessions that had no feed. Those that follow one another share a `run`."""
        is_gap = pl.col("session").is_in(self.lake.read("feed_gaps")["session"].implode())
        return self.feed.select("session", run=is_gap.rle_id()).filter(is_gap)

    @cached_property
    def tickers(self) -> pl.DataFrame:
        """The busiest first. `priced` counts the sessions of the posts' span that have a bar."""
        bars = self.lake.scan("prices").select("ticker", "session", "close")
        return collect(
            self.lake.scan("daily_sentiment")
            .join(bars, KEY, "left")
            .group_by("ticker")
            .agg(
                named=pl.sum("raw_count"),
                kept=pl.sum("post_count"),
                median=pl.median("post_count"),
                with_posts=(pl.col("post_count") > 0).mean(),
                priced=pl.col("close").count(),
                sessions=pl.len(),
            )
            .sort("kept", "ticker", descending=[True, False])
            .head(MAX_TICKERS)
        )

    @cached_property
    def exclusions(self) -> pl.DataFrame:
        reasons = self.lake.scan("clean_tweets").remove(KEPT).group_by("exclusion_reason")
        return collect(reasons.len("posts")).sort("posts", "exclusion_reason", descending=True)

    @cached_property
    def excluded_examples(self) -> pl.DataFrame:
        posts = self.lake.scan("clean_tweets").select("post_id", "created_at", "exclusion_reason")
        examples = [
            sample(posts.filter(exclusion_reason=reason), EXAMPLES)
            for reason in self.exclusions["exclusion_reason"]
        ]
        return with_text(self.lake, pl.concat(examples), language=source_language())

    @cached_property
    def disagreeing_examples(self) -> pl.DataFrame:
        posts = self.lake.scan("session_tweets").filter("disagrees")
        return with_text(
            self.lake, sample(posts.select("post_id", "created_at", "ticker"), EXAMPLES)
        )

    @cached_property
    def rejections(self) -> pl.DataFrame:
        """The commonest reasons, each with its first row."""
        rows = self.lake.scan("rejected_rows")
        reasons = collect(
            rows.group_by("reason")
            .len("rows")
            .sort("rows", "reason", descending=[True, False])
            .head(MAX_FAULTS)
        )
        firsts = (
            collect(rows.filter(pl.col("reason") == reason).sort("file", "line").head(1))
            for reason in reasons["reason"]
        )
        return reasons.join(pl.concat(firsts), "reason", maintain_order="left")

    @cached_property
    def breaks(self) -> pl.DataFrame:
        broken = self.lake.scan("prices").drop_nulls("break_reason")
        return collect(broken.sort("ticker", "session").head(MAX_FAULTS))

    @cached_property
    def checks(self) -> pl.DataFrame:
        return results.by_check(self.lake)

    @property
    def failing_checks(self) -> pl.DataFrame:
        failing = self.checks.remove("passed")
        problems = [advice.on(check).problem for check in failing["check_name"]]
        return failing.with_columns(problem=pl.Series(problems, dtype=pl.String))

    @cached_property
    def strays(self) -> list[date]:
        return self.lake.read("feed_gaps").filter(reason=STRAY)["session"].sort().to_list()
