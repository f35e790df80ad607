-- No feature comes from a post after its session's cutoff.
select ticker, session, latest_post_at, cutoff
from {{ ref('feature_panel') }}
where latest_post_at > cutoff
