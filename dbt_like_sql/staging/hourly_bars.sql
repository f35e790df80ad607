-- One row per ticker and hour of regular trading, from its first whole hour to its last. Hours run
-- from the session's open, or with the clock where hourly bars do, and the close cuts the last one
-- short. An hour that lacks bars has null prices, so that "the row before" is always the hour before.
-- key: ticker, ends_at
with calendar as (
    select session, position, epoch(opens_at)::bigint as opens, epoch(closes_at)::bigint as closes
    from {{ source('sessions') }}
    inner join {{ ref('stg_sessions') }} using (session)
),

timed as (
    select *, epoch(starts_at)::bigint as starts, epoch(ends_at)::bigint as ends
    from {{ source('intraday_prices') }}
    where ticker not in (select ticker from {{ source('listings') }} where is_foreign)
),

regular as (
    select
        timed.*, session, opens, closes,
        -- By how many seconds the first hour begins before the open.
        coalesce(max((opens - starts + 86400) % 3600) filter (ends - starts = 3600) over by_session, 0) as early
    from timed
    asof inner join calendar on ends > opens
    where ends <= closes
    window by_session as (partition by ticker, session)
),

added_up as (
    select
        ticker, session, early,
        (ends - 1 - opens + early) // 3600 + 1 as hour_number,
        greatest(opens, opens - early + (hour_number - 1) * 3600) as hour_starts,
        least(closes, opens - early + hour_number * 3600) as hour_ends,
        first(open order by starts) as open,
        max(high) as high,
        min(low) as low,
        arg_max(close, starts) as close,
        sum(volume) as volume,
        -- Exports leave out a minute with no trade. A hole of five minutes is a missing bar.
        max(ends) = hour_ends
            and min(starts) >= opens - early + (hour_number - 1) * 3600
            and sum(ends - starts) > hour_ends - hour_starts - 300 as is_whole
    from regular
    group by ticker, session, opens, closes, early, hour_number
),

whole as (
    select * from added_up where is_whole
),

listed as (
    select ticker, min(hour_ends) as first_ends, max(hour_ends) as last_ends
    from whole
    group by ticker
),

sessions_listed as (
    select listed.*, calendar.*, coalesce(early, 0) as early
    from listed
    inner join calendar on closes >= first_ends and opens < last_ends
    left join (select distinct ticker, session, early from added_up) using (ticker, session)
),

hours as (
    select *, unnest(range(opens - early, closes, 3600)) as begins
    from sessions_listed
)

select
    hours.ticker, -- The security's symbol.
    hours.session, -- The trading session.
    position, -- Counts sessions, as in `stg_sessions`.
    (begins - opens + hours.early) // 3600 + 1 as hour_number, -- Counts the session's hours from 1.
    to_timestamp(greatest(begins, opens)) as starts_at, -- When the hour began.
    to_timestamp(least(begins + 3600, closes)) as ends_at, -- When it ended.
    open, -- The opening price.
    high, -- The highest price.
    low, -- The lowest price.
    close, -- The closing price.
    volume -- Shares traded.
from hours
left join whole on hours.ticker = whole.ticker and least(begins + 3600, closes) = hour_ends
where least(begins + 3600, closes) between first_ends and last_ends
