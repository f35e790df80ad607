"""Which of a post's terms count for which of its tickers.

`marks` finds the tickers among the words, and `layout` the sentences and groups of tickers.
`clauses` cuts a post so that each part has one group at most. `headings` finds lists, `relations`
finds comparisons and swaps, `shares` says whose each clause is, and `tickers` adds them up.
"""
