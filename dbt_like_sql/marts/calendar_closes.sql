-- One row per ticker and calendar day. Weekends and holidays carry the last close forward at the
-- pace of the five sessions before, so they use only the past. They are never outcomes.
-- key: ticker, day
{{ config(materialized='incremental', lookback=5, lookahead=1) }}
with paced as (
    select
        ticker, session, adj_close,
        case
            when segment = lag(segment, 5) over by_session
                then pow(adj_close / lag(adj_close, 5) over by_session, 1 / 7)
            else 1
        end as daily_growth,
        coalesce(lead(session) over by_session - session, 1) as days
    from {{ ref('stg_prices') }}
    window by_session as (partition by ticker order by session)
),

filled as (
    select ticker, session, adj_close, daily_growth, unnest(range(days))::integer as days_after
    from paced
    where adj_close is not null
)

select
    ticker, -- The security's symbol.
    session + days_after as day, -- The calendar day.
    adj_close * pow(daily_growth, days_after) as filled_close, -- The adjusted close, or its stand-in.
    days_after > 0 as is_extrapolated -- Whether the market was closed.
from filled
