-- A session's one-day outcome is the next session's return, and not its own.
select labels.ticker, labels.session, forward_return_1d, return_1d
from {{ ref('labels') }} as labels
inner join {{ ref('stg_sessions') }} as today using (session)
inner join {{ ref('stg_sessions') }} as tomorrow on today.position + 1 = tomorrow.position
inner join {{ ref('price_features') }} as bars
    on labels.ticker = bars.ticker and tomorrow.session = bars.session
where forward_return_1d is distinct from return_1d
