-- One row per ticker and session, from its first bar to its last. A session with no bar has null
-- prices, so that "the row before" is always the session before.
-- key: ticker, session
with segmented as (
    select
        ticker, session, open, high, low, close, adj_close, volume,
        count(break_reason) over (partition by ticker order by session) as segment
    from {{ source('prices') }}
    where ticker not in (select ticker from {{ source('listings') }} where is_foreign)
),

listed as (
    select ticker, min(session) as first_session, max(session) as last_session
    from segmented
    group by ticker
)

select
    listed.ticker, -- The security's symbol.
    calendar.session, -- The trading session.
    segment, -- Prices compare only within a segment: a break in `prices` starts a new one.
    adj_close, -- The close, adjusted for splits and dividends.
    open / close - 1 as open_ratio, -- The open, relative to the close.
    high / close - 1 as high_ratio, -- The high, relative to the close.
    low / close - 1 as low_ratio, -- The low, relative to the close.
    volume -- Shares traded.
from listed
inner join {{ source('sessions') }} as calendar
    on calendar.session between listed.first_session and listed.last_session
left join segmented using (ticker, session)
