"""The latest forecasts, and a ticker's forecasts beside what happened.

An issued forecast always comes first. Where none was issued, the row of `predictions` stands in:
it too used nothing after its cutoff, but it was worked out later, and counts in no track record.
"""

from contextlib import AbstractContextManager
from datetime import datetime

import polars as pl
from duckdb import DuckDBPyConnection

from tweetstock_dagster.desk import outcomes
from tweetstock_dagster.evaluation import SKILL
from tweetstock_dagster.lake import duck
from tweetstock_dagster.lake.duck import literal
from tweetstock_dagster.lake.registry import contracts
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.settings import Settings

TABLES = ("issued_forecasts", "predictions", "evaluations", "feed_gaps", *outcomes.TABLES)
ON_TIME, LATE, NOT_ISSUED = "on time", "late", "not issued"
# What a forecast answers. A revision is another answer to the same question.
QUESTION = "model, target, ticker, session, hour"


def connect(lake: Lake) -> AbstractContextManager[DuckDBPyConnection]:
    """A connection with those of the `TABLES` that the lake has. A damaged one is refused."""
    tables = {*TABLES, *lake.settings.models.target_tables}
    return duck.connect(lake, [name for name in tables if lake.files(name) or name in contracts()])


def _moment(settings: Settings) -> str:
    """A row's moment. A target that the lake no longer defines is taken to be the close's."""
    cases = (
        f"when {literal(name)} then {literal(target.moment)}"
        for name, target in settings.models.all_targets.items()
        if target.moment != "close"
    )
    return f"case target {' '.join(cases)} else 'close' end"


def issued(settings: Settings) -> str:
    """Selects `issued_forecasts`, each with its `status` and, if it is hourly, its `hour`.

    A forecast is late from the first instant at which the exchange trades after its moment. The
    oldest rows have no `cutoff`, and get their session's.
    """
    return f"""
        select model, target, ticker, session, fit_id, forecast, issued_at,
            coalesce(record.cutoff, days.cutoff) as cutoff,
            {_moment(settings)} as moment,
            if(moment = 'hour', record.cutoff, null) as hour,
            case moment when 'hour' then hour when 'pre_open' then opens_at else next_open end
                as outcome_begins,
            if(issued_at >= outcome_begins, '{LATE}', '{ON_TIME}') as status
        from issued_forecasts as record
        left join (
            select *, lead(opens_at) over (order by session) as next_open from sessions
        ) as days using (session)
    """


def _candidates(settings: Settings) -> str:
    """Issued and computed forecasts. A stray post stretches the latter over days with no feed."""
    return f"""
        {issued(settings)}
        union all by name
        select model, target, ticker, session, fit_id, cutoff,
            coalesce(probability, forecast) as forecast,
            {_moment(settings)} as moment,
            if(moment = 'hour', cutoff, null) as hour,
            '{NOT_ISSUED}' as status
        from predictions
        where session not in (select session from feed_gaps where posts = 0)
    """


def latest(
    connection: DuckDBPyConnection, settings: Settings, at: datetime, ticker: str | None = None
) -> pl.DataFrame:
    """The forecasts from the last close, night and hour that had come `at` a time.

    Nothing that was issued later shows. `verdict` is the model's present one on that target,
    from all its walk-forward tests.
    """
    known = f"""
        from ({_candidates(settings)}) where cutoff <= $at and coalesce(issued_at <= $at, true)
    """
    last_sessions = f"select moment, max(session) {known} group by moment"
    moments = connection.sql(last_sessions, params={"at": at}).fetchall()
    # As constants, the sessions let DuckDB skip the other rows while it reads.
    wanted = [f"(moment = '{moment}' and session = '{day}')" for moment, day in moments]
    since = min((day for _, day in moments), default=at.date())
    rows = connection.sql(
        f"""
        with standing as (
            select * {known}
                and session >= $since and ({" or ".join(wanted) or "false"})
                and ($ticker::varchar is null or ticker = $ticker)
            qualify 1 = row_number() over (
                partition by model, target, ticker order by hour desc, issued_at desc nulls last
            )
        )
        select ticker, model, target, session, cutoff, forecast, issued_at, status, fit_id,
            stale_posts, stale_prices, verdict, coalesce(verdict = '{SKILL}', false) as has_skill
        from standing
        left join (
            select model, target, ticker, cutoff, stale_posts, stale_prices
            from predictions where session >= $since and cutoff <= $at
        ) using (model, target, ticker, cutoff)
        left join (select model, target, verdict from evaluations) using (model, target)
        order by ticker, target, model
        """,
        params={"at": at, "since": since, "ticker": ticker},
    ).pl()
    return _with_kind(rows, settings)


def history(
    connection: DuckDBPyConnection,
    settings: Settings,
    ticker: str,
    *,
    model: str | None = None,
    target: str | None = None,
) -> pl.DataFrame:
    """A row for each model, target and moment, the newest first, with its `outcome` if known.

    Of several forecasts it has the last that was on time, which the track record counts.
    """
    rows = connection.sql(
        f"""
        select model, target, session, hour, cutoff, forecast, issued_at, status
        from ({_candidates(settings)}) where ticker = $ticker
            and ($model::varchar is null or model = $model)
            and ($target::varchar is null or target = $target)
        qualify 1 = row_number() over (
            partition by {QUESTION} order by status = '{ON_TIME}' desc, issued_at desc nulls last
        )
        """,
        params={"ticker": ticker, "model": model, "target": target},
    ).pl()
    found = [rows.clear().with_columns(outcome=pl.lit(None, pl.Float64))]
    for (name,), group in rows.group_by("target"):
        settled = outcomes.query(connection, settings, name)
        known = connection.sql(
            f"select session, hour, outcome from ({settled}) where ticker = $ticker",
            params={"ticker": ticker},
        ).pl()
        found.append(group.join(known, ["session", "hour"], "left", nulls_equal=True))
    order = "cutoff", "target", "model"
    rows = pl.concat(found).drop("hour").sort(order, descending=[True, False, False])
    return _with_kind(rows, settings)


def _with_kind(rows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Where a target is not continuous, its forecast is a probability."""
    targets = settings.models.all_targets
    amounts = [name for name, target in targets.items() if target.is_continuous]
    return rows.with_columns(is_continuous=pl.col("target").is_in(amounts))
