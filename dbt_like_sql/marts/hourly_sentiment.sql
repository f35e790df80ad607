-- One row per tracked ticker and hour that has posts, for watching a session as it happens.
-- key: ticker, hour
with posts as (
    select ticker, date_trunc('hour', created_at) as hour, exclusion_reason is null as kept, vader, swn, sswn
    from {{ source('session_tweets') }}
    where ticker in (select ticker from {{ source('daily_sentiment') }})
)

select
    ticker, -- The security's symbol.
    hour, -- The start of the hour, in UTC.
    count(*) as raw_count, -- Posts that name the ticker, excluded ones too.
    count(*) filter (kept) as post_count, -- Kept posts.
    {% for scorer in ('vader', 'swn', 'sswn') %}
    avg({{ scorer }}::decimal(18, 12)) filter (kept) as {{ scorer }}_mean, -- Mean {{ scorer | upper }} score of the kept posts.
    {% endfor %}
from posts
group by ticker, hour
