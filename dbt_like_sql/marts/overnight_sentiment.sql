-- One row per row of `daily_sentiment`: the kept posts from the cutoff before to five minutes
-- before the session's open. When the feed was down that night, all are null.
-- key: ticker, session
{{ config(materialized='incremental', lookback=20) }}
with calendar as (
    select session, position, cutoff, feed_down
    from {{ source('feed_nights') }}
    inner join {{ ref('stg_sessions') }} using (session)
),

posts as (
    select
        ticker, session, count(*) as posts, max(created_at) as latest_post_at,
        count(*) filter (about_earnings) as about_earnings,
        {% for scorer in scorers %}
        avg({{ scorer }}::decimal(18, 12)) as {{ scorer }},
        {% endfor %}
    from {{ source('session_tweets') }}
    inner join calendar using (session)
    where exclusion_reason is null and created_at <= calendar.cutoff and not feed_down
    group by ticker, session
),

nights as (
    select
        daily.ticker, daily.session, position, calendar.cutoff,
        posts.* exclude (ticker, session, posts),
        case when not feed_down then coalesce(posts.posts, 0) end as overnight_posts,
        case when not feed_down then coalesce(about_earnings, 0) end as earnings_posts,
        ln(1 + overnight_posts)::decimal(18, 14) as log_posts
    from {{ source('daily_sentiment') }} as daily
    inner join calendar using (session)
    left join posts on daily.ticker = posts.ticker and daily.session = posts.session
)

select
    ticker, -- The security's symbol.
    session, -- The session whose open follows.
    cutoff, -- Five minutes before that open.
    latest_post_at, -- The time of the latest kept post.
    overnight_posts, -- Kept posts.
    round(log_posts - avg(log_posts) over before, 10) as overnight_attention, -- ln(1 + kept posts), less its mean over the 20 nights before.
    ln(1 + earnings_posts) as overnight_earnings_chatter, -- ln(1 + kept posts that mention earnings).
    {% for scorer in scorers %}
    {{ scorer }} as overnight_{{ scorer }}, -- Mean {{ scorer | upper }} score of the kept posts.
    {% endfor %}
from nights
window before as (partition by ticker order by position range between 20 preceding and 1 preceding)
