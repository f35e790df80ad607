"""What followed each forecast, as SQL. A test holds it to `training.outcomes`."""

from duckdb import BinderException, CatalogException, DuckDBPyConnection

from tweetstock_dagster.lake.columns import ACROSS_TICKERS
from tweetstock_dagster.lake.duck import identifier
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.settings.targets import Target

TABLES = ("labels", "activity", "hourly_panel", "sessions")
# The targets that are a column of `activity` in the session after their own.
_NEXT_SESSION = {"next_volume": "day_volume", "next_range": "day_range"}
_NO_HOUR = "null::timestamptz as hour"
_UNKNOWN = f"""
    select null::varchar as ticker, null::date as session, {_NO_HOUR},
        null::double as outcome, null::double as previous
"""


def query(connection: DuckDBPyConnection, settings: Settings, target: str) -> str:
    """Selects `ticker`, `session`, `hour`, `outcome`, and the `previous` outcome known by then.

    `hour` is an hourly target's cutoff, and else null. Where the lake has not built a target's
    table, or no longer defines the target, no outcome is known.
    """
    if target not in settings.models.all_targets:
        return _UNKNOWN
    sql = _query(target, settings.models.all_targets[target])
    try:
        connection.sql(sql)
    except BinderException, CatalogException:
        return _UNKNOWN
    return sql


def _query(target: str, about: Target) -> str:
    if about.column:
        return _users(about.column, about)
    column = identifier(target)
    if about.moment == "hour":
        previous = "hour_volume" if about.is_continuous else "hour_return > 0"
        return f"""
            select ticker, session, cutoff as hour,
                {column}::double as outcome, ({previous})::double as previous
            from hourly_panel
        """
    if about.in_labels:
        return f"""
            select ticker, session, {_NO_HOUR},
                {column}::double as outcome, {identifier(f"past_{target}")}::double as previous
            from labels
        """
    if target.startswith("forward_return"):
        return _shifted(_net_of_market(column), ahead=0, horizon=about.horizon)
    column = identifier(_NEXT_SESSION.get(target, target))
    values = f"select ticker, session, {column} as value from activity"
    return _shifted(values, ahead=int(target in _NEXT_SESSION), horizon=about.horizon)


def _users(named: str, about: Target) -> str:
    table, column = map(identifier, named.split("."))
    value = f"if(isfinite({column}::double), {column}::double, null)"
    if about.moment != "hour":
        values = f"select ticker, session, {value} as value from {table}"
        return _shifted(values, ahead=0, horizon=about.horizon)
    last = f"select ticker, session, arg_max({value}, cutoff) as value from {table} group by all"
    return f"""
        select ticker, session, cutoff as hour, {value} as outcome, earlier.previous
        from {table} left join (
            select ticker, session, previous from ({_shifted(last, 0, about.horizon)})
        ) as earlier using (ticker, session)
    """


def _net_of_market(column: str) -> str:
    return f"""
        select ticker, session, {column} - market as value
        from labels join (
            select session, if(count({column}) >= {ACROSS_TICKERS}, avg({column}), 0) as market
            from labels group by session
        ) using (session)
    """


def _shifted(values: str, ahead: int, horizon: int) -> str:
    """The outcome is the value some sessions `ahead`, and the previous one a `horizon` earlier."""
    return f"""
        select settled.ticker, days.session, {_NO_HOUR},
            settled.value as outcome, earlier.value as previous
        from (
            select session,
                lead(session, {ahead}) over (order by session) as settled_in,
                lag(session, {horizon - ahead}) over (order by session) as earlier_in
            from sessions
        ) as days
        join ({values}) as settled on settled.session = settled_in
        left join ({values}) as earlier
            on earlier.session = earlier_in and earlier.ticker = settled.ticker
    """
