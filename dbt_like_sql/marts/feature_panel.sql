-- One row per row of `daily_sentiment`: all that a model may know at the session's cutoff. Each
-- feature also has `_lag1` and `_lag2`, its values one and two sessions before.
-- key: ticker, session
{{ config(materialized='incremental', lookback=20 + lags | max) }}
with joined as (
    select
        daily.ticker, daily.session, position, cutoff, latest_post_at, post_count,
        ln(1 + post_count) as log_posts,
        ln(1 + earnings_count) as earnings_chatter,
        bars.ticker is not null as has_price,
        {{ (score_features + price_features) | join(', ') }}
    from {{ source('daily_sentiment') }} as daily
    inner join {{ ref('stg_sessions') }} as calendar using (session)
    left join {{ ref('price_features') }} as bars
        on daily.ticker = bars.ticker and calendar.priced_session = bars.session
),

attended as (
    select joined.*, round(log_posts - avg(log_posts::decimal(18, 14)) over before, 10) as abnormal_attention
    from joined
    window before as (partition by ticker order by position range between 20 preceding and 1 preceding)
)

select
    today.ticker, -- The security's symbol.
    today.session, -- The trading session.
    today.cutoff, -- The last moment that belongs to the session.
    today.latest_post_at, -- The time of the latest kept post.
    today.post_count is null as feed_down, -- Whether the collector was down.
    today.has_price, -- Whether the latest close before the cutoff is in the lake.
    today.post_count, -- Kept posts.
    today.log_posts, -- ln(1 + kept posts).
    today.earnings_chatter, -- ln(1 + kept posts that mention earnings).
    today.abnormal_attention, -- `log_posts` less its mean over the 20 sessions before.
    {% for name in score_features %}
    today.{{ name }}, -- As in `daily_sentiment`.
    {% endfor %}
    {% for name in price_features %}
    today.{{ name }}, -- As in `price_features`.
    {% endfor %}
    {% for lag in lags %}
    {% for name in ('post_count', 'log_posts', 'abnormal_attention') + score_features + price_features %}
    lag{{ lag }}.{{ name }} as {{ name }}_lag{{ lag }}, -- `{{ name }}`, lagged.
    {% endfor %}
    {% endfor %}
from attended as today
{% for lag in lags %}
left join attended as lag{{ lag }}
    on today.ticker = lag{{ lag }}.ticker and today.position - {{ lag }} = lag{{ lag }}.position
{% endfor %}
