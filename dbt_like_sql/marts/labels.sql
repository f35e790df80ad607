-- One row per ticker and session with a price: what happened after its close. A label is null
-- when it is not known yet, or would span a missing bar or a break. Never use one as a feature.
-- key: ticker, session
with ahead as (
    select
        ticker, session, adj_close,
        lead(session) over by_session as next_session,
        {% for days in range(1, 8) %}
        case
            when segment = lead(segment, {{ days }}) over by_session
                then lead(adj_close, {{ days }}) over by_session / adj_close - 1
        end as forward_{{ days }},
        {% endfor %}
        case
            when lead(segment) over by_session = lead(segment, 2) over by_session
                then lead(adj_close * (1 + open_ratio), 2) over by_session
                    / nullif(lead(adj_close * (1 + open_ratio)) over by_session, 0) - 1
        end as open_to_open
    from {{ ref('stg_prices') }}
    window by_session as (partition by ticker order by session)
    qualify adj_close is not null
)

select
    ahead.ticker, -- The security's symbol.
    ahead.session, -- The session at whose close the label starts.
    adj_close, -- The close, adjusted for splits and dividends.
    {% for days in range(1, 8) %}
    forward_{{ days }} as forward_return_{{ days }}d, -- The adjusted return from this close to the one {{ days }} ahead.
    (forward_{{ days }} > 0)::tinyint as direction_{{ days }}d, -- 1 if that return is above 0, else 0.
    known.rose_{{ days }}d as past_direction_{{ days }}d, -- The last such direction known at the cutoff.
    {% endfor %}
    tomorrow.high_volume as volume_above_median, -- 1 if the next session's volume is above its trailing 20-session median.
    known.high_volume as past_volume_above_median, -- The last such value known at the cutoff.
    tomorrow.high_range as range_above_median, -- 1 if the next session's high-low range is above its trailing 20-session median.
    known.high_range as past_range_above_median, -- The last such value known at the cutoff.
    open_to_open as open_return -- The return from the next open to the open after it.
from ahead
inner join {{ ref('stg_sessions') }} as calendar using (session)
left join {{ ref('price_features') }} as known
    on ahead.ticker = known.ticker and calendar.priced_session = known.session
left join {{ ref('price_features') }} as tomorrow
    on ahead.ticker = tomorrow.ticker and ahead.next_session = tomorrow.session
