-- One row per session, numbered, with the latest close that is known at its cutoff.
-- key: session
select
    session, -- The trading session.
    row_number() over (order by session) as position, -- Counts sessions from 1.
    case
        when cutoff >= closes_at then session
        else lag(session) over (order by session)
    end as priced_session -- The session itself, or the one before if the cutoff precedes the close.
from {{ source('sessions') }}
