-- One row per row of `hourly_bars`: all that a model may know when the hour ends, and the outcomes
-- of the session's next hour. "Usual" is the mean at the same hour of the 20 sessions before, of
-- which 5 must have it. An outcome is null when it is not known yet, or would span a missing bar or
-- a night. Never use one as a feature.
-- key: ticker, cutoff
{{ config(materialized='incremental', lookback=20 + 35, lookahead=1) }}
{# A post between the cutoff and the close is filed under the next session. #}
{# Decimals add up to the same in any order, and floats do not. #}
with posts as (
    select
        hours.ticker, ends_at, count(*) as posts, max(created_at) as latest_post_at,
        {% for scorer in scorers %}
        sum({{ scorer }}::decimal(18, 12)) as {{ scorer }},
        {% endfor %}
    from (
        select * from {{ source('session_tweets') }}
        where exclusion_reason is null and ticker in (select ticker from {{ ref('hourly_bars') }})
    ) as kept
    asof inner join {{ ref('hourly_bars') }} as hours
        on kept.ticker = hours.ticker and created_at > starts_at
    where created_at <= ends_at
    group by hours.ticker, ends_at
),

measured as (
    select
        ticker, session, position, hour_number, ends_at, close,
        epoch(ends_at) - epoch(starts_at) as seconds,
        (close / coalesce(lag(close) over so_far, open) - 1)::decimal(24, 14) as change,
        ln(nullif(volume, 0))::decimal(18, 12) as log_volume,
        ln(nullif(ln(high / low), 0))::decimal(18, 12) as log_range,
        max(latest_post_at) over so_far as latest_post_at,
        coalesce(posts, 0) as hour_posts,
        sum(coalesce(posts, 0)) over so_far as session_posts,
        {% for scorer in scorers %}
        {{ scorer }} as hour_{{ scorer }},
        sum({{ scorer }}) over so_far as session_{{ scorer }},
        {% endfor %}
        -- It is judged from the whole session's posts, so only later sessions may use it.
        session in (select session from {{ source('feed_sessions') }} where posts > 0 and not feed_down) as had_feed
    from {{ ref('hourly_bars') }}
    left join posts using (ticker, ends_at)
    window so_far as (partition by ticker, session order by ends_at)
),

compared as (
    select
        *,
        {% for name in ('volume', 'range') %}
        case
            when count(log_{{ name }}) over usual >= 5 then log_{{ name }} - avg(log_{{ name }}) over usual
        end::decimal(18, 12) as hour_{{ name }},
        {% endfor %}
        {% for span in ('hour', 'session') %}
        case
            when count(*) filter (had_feed) over usual >= 5
                then ln(1 + {{ span }}_posts) - avg(ln(1 + {{ span }}_posts)::decimal(18, 14)) filter (had_feed) over usual
        end as {{ span }}_attention,
        {% endfor %}
    from measured
    window usual as (
        partition by ticker, hour_number, seconds order by position range between 20 preceding and 1 preceding
    )
)

select
    ticker, -- The security's symbol.
    session, -- The trading session.
    ends_at as cutoff, -- The end of the hour.
    latest_post_at, -- The time of the latest kept post since the open.
    close is not null as has_price, -- Whether the hour's bars are in the lake.
    hour_number, -- Counts the session's hours from 1.
    change::double as hour_return, -- The return from the close of the session's hour before, or else from this one's open.
    abs(change)::double as hour_abs_return, -- Its size.
    avg(change) over recent as return_recent, -- Its mean over the last 7 hours of trading.
    {% for name in ('volume', 'range') %}
    compared.hour_{{ name }}::double as hour_{{ name }}, -- The log {{ name }}, less the usual.
    avg(compared.hour_{{ name }}) over recent as {{ name }}_recent, -- Its mean over the last 7 hours of trading.
    avg(compared.hour_{{ name }}) over week as {{ name }}_week, -- Its mean over the last 35.
    {% endfor %}
    {% for span, words in (('hour', 'in the hour'), ('session', 'since the open')) %}
    {{ span }}_posts, -- Kept posts {{ words }}.
    ln(1 + {{ span }}_posts) as {{ span }}_log_posts, -- ln(1 + kept posts {{ words }}).
    round({{ span }}_attention, 10) as {{ span }}_attention, -- That, less the usual in sessions that had a feed.
    {% for scorer in scorers %}
    {{ span }}_{{ scorer }}::double / {{ span }}_posts as {{ span }}_{{ scorer }}, -- Mean {{ scorer | upper }} score of the kept posts {{ words }}.
    {% endfor %}
    {% endfor %}
    lead(close) over today / close - 1 as forward_return_1h, -- The return from this hour's close to the next one's.
    (forward_return_1h > 0)::tinyint as direction_1h, -- 1 if the next hour closes higher.
    case when has_price then lead(compared.hour_volume) over today end::double as volume_1h -- The next hour's log volume, less the usual.
from compared
window
    today as (partition by ticker, session order by ends_at),
    recent as (partition by ticker order by ends_at rows 6 preceding),
    week as (partition by ticker order by ends_at rows 34 preceding)
