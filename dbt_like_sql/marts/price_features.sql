-- One row per ticker and session, as known at its close. Features are ratios, because adjusted
-- price levels carry later splits and dividends.
-- key: ticker, session
{{ config(materialized='incremental', lookback=20) }}
{# Sums of floats differ in their last digits with the order of adding, hence the rounding. #}
with changes as (
    select
        ticker, session, segment, adj_close, open_ratio, high_ratio, low_ratio, volume,
        high_ratio - low_ratio as day_range,
        {% for days in (direction_days + (1, 5, 10)) | unique %}
        case
            when segment = lag(segment, {{ days }}) over by_session
                then adj_close / lag(adj_close, {{ days }}) over by_session - 1
        end as change_{{ days }},
        {% endfor %}
    from {{ ref('stg_prices') }}
    window by_session as (partition by ticker order by session)
),

trailing_stats as (
    select
        changes.*,
        case when count(volume) over before = 20 then median(volume) over before end as usual_volume,
        case when count(day_range) over before = 20 then median(day_range) over before end as usual_range,
        case when count(change_1) over latest >= 10 then stddev_samp(change_1) over latest end as volatility
    from changes
    window
        before as (partition by ticker, segment order by session rows between 20 preceding and 1 preceding),
        latest as (partition by ticker, segment order by session rows between 19 preceding and current row)
    qualify adj_close is not null
),

market as (
    select session, avg(change_1::decimal(38, 14)) as mean_return
    from changes
    group by session
)

select
    bars.ticker, -- The security's symbol.
    bars.session, -- The trading session.
    change_1 as return_1d, -- The return from the close before to this one.
    change_5 as diff_5d, -- The change over 5 sessions, as a share of the earlier close.
    change_10 as diff_10d, -- The change over 10 sessions, as a share of the earlier close.
    round(mean_return, 10) as market_return, -- The mean return of the lake's tickers.
    round(volatility, 10) as volatility_20d, -- The standard deviation of the last 20 returns.
    open_ratio, -- The open, relative to the close.
    high_ratio, -- The high, relative to the close.
    low_ratio, -- The low, relative to the close.
    volume / nullif(usual_volume, 0) as volume_ratio, -- Volume over the median of the 20 sessions before.
    case
        when change_1 is null then null
        when eve.is_extrapolated then adj_close / eve.filled_close - 1
        else 0
    end as weekend_drift, -- After a weekend or holiday, the close relative to its extrapolation; else 0.
    {% for days in direction_days %}
    (change_{{ days }} > 0)::tinyint as rose_{{ days }}d, -- 1 if the close is above that of {{ days }} sessions before.
    {% endfor %}
    (volume > usual_volume)::tinyint as high_volume, -- 1 if volume is above the median of the 20 sessions before.
    (day_range > usual_range)::tinyint as high_range -- 1 if the high-low range is above that median.
from trailing_stats as bars
inner join market using (session)
left join {{ ref('calendar_closes') }} as eve
    on bars.ticker = eve.ticker and bars.session - 1 = eve.day
