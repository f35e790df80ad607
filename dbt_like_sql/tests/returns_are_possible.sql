-- No price falls by all that it was worth, or rises without end.
select ticker, session, return_1d
from {{ ref('price_features') }}
where return_1d <= -1 or not isfinite(return_1d)
