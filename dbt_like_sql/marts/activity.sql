-- One row per ticker and session with a price: how much it traded and moved, as known at its close.
-- Volume and range are logs. With the last return, their day, week and month make up the HAR model.
-- key: ticker, session
{{ config(materialized='incremental', lookback=60) }}
{# Decimals add up to the same in any order, and floats do not. #}
with bars as (
    select
        ticker, session, segment, adj_close,
        ln(nullif(volume, 0))::decimal(18, 12) as volume,
        ln(nullif(ln((1 + high_ratio) / (1 + low_ratio)), 0))::decimal(18, 12) as range,
        1 / (1 + open_ratio) - 1 as open_to_close,
        case when segment = lag(segment) over by_session then lag(adj_close) over by_session end as last_close,
        adj_close * (1 + open_ratio) / last_close - 1 as gap,
        abs(adj_close / last_close - 1)::decimal(24, 14) as abs_return
    from {{ ref('stg_prices') }}
    window by_session as (partition by ticker order by session)
)

select
    ticker, -- The security's symbol.
    session, -- The trading session.
    gap, -- The return from the close before to this open.
    open_to_close, -- The return from this open to this close.
    abs_return::double as abs_return, -- The size of the return from the close before.
    avg(abs_return) over month as abs_return_month, -- Its mean over the last 20 sessions.
    {% for name in ('volume', 'range') %}
    case when count({{ name }}) over before >= 10 then {{ name }} - avg({{ name }}) over before end as day_{{ name }}, -- The log {{ name }}, less its mean over the 20 sessions before.
    avg({{ name }}) over week - avg({{ name }}) over month as {{ name }}_week, -- Its mean over the last 5 sessions, less that over the last 20.
    avg({{ name }}) over month - avg({{ name }}) over quarter as {{ name }}_month, -- Its mean over the last 20 sessions, less that over the last 60.
    {% endfor %}
from bars
window
    history as (partition by ticker, segment order by session),
    before as (history rows between 20 preceding and 1 preceding),
    week as (history rows 4 preceding),
    month as (history rows 19 preceding),
    quarter as (history rows 59 preceding)
qualify adj_close is not null
