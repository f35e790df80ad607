-- One row per ticker and session with a price: its outcomes, or what happened after its close.
-- One is null when it is not known yet, or would span a missing bar or a break. Never use one as a
-- feature.
-- key: ticker, session
{{ config(materialized='incremental', lookback=1, lookahead=direction_days | max) }}
with ahead as (
    select
        ticker, session, adj_close,
        lead(session) over by_session as next_session,
        {% for days in direction_days %}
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
    ahead.session, -- The session at whose close the outcomes start.
    adj_close, -- The close, adjusted for splits and dividends.
    {% for name, target in targets.items() %}
    {% if target.is_direction %}
    forward_{{ target.horizon }} as {{ target.move }}, -- The adjusted return from this close to the one {{ target.horizon }} ahead.
    (forward_{{ target.horizon }} > 0)::tinyint as {{ name }}, -- {{ target.description }}
    {% else %}
    tomorrow.{{ target.flag }} as {{ name }}, -- {{ target.description }}
    {% endif %}
    known.{{ target.flag }} as past_{{ name }}, -- The last such outcome known at the cutoff.
    {% endfor %}
    open_to_open as open_return -- The return from the next open to the open after it.
from ahead
inner join {{ ref('stg_sessions') }} as calendar using (session)
left join {{ ref('price_features') }} as known
    on ahead.ticker = known.ticker and calendar.priced_session = known.session
left join {{ ref('price_features') }} as tomorrow
    on ahead.ticker = tomorrow.ticker and ahead.next_session = tomorrow.session
