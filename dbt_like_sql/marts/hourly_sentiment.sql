-- One row per tracked ticker and hour that has posts, for watching a session as it happens.
-- key: ticker, hour
{{ config(materialized='incremental') }}
with posts as (
    select
        ticker, exclusion_reason is null as kept, {{ scorers | join(', ') }},
        -- `date_trunc` would look up the time zone for each row.
        make_timestamptz(epoch_us(created_at) // 3_600_000_000 * 3_600_000_000) as hour
    from {{ source('session_tweets') }}
    where ticker in (select ticker from {{ source('daily_sentiment') }})
)

select
    ticker, -- The security's symbol.
    hour, -- The start of the hour, in UTC.
    count(*) as raw_count, -- Posts that name the ticker, excluded ones too.
    count(*) filter (kept) as post_count, -- Kept posts.
    {% for scorer in scorers %}
    avg({{ scorer }}::decimal(18, 12)) filter (kept) as {{ scorer }}_mean, -- Mean {{ scorer | upper }} score of the kept posts.
    {% endfor %}
from posts
group by ticker, hour
