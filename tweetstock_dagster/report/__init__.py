"""The HTML report: `queries` reads the lake, `figures` draws, and `templates` has the words."""

# Results, which are small enough to read whole.
RESULT_TABLES = (
    "signal_tests",
    "signal_quantiles",
    "signal_ics",
    "attention_events",
    "evaluations",
    "forecast_metrics",
    "ticker_metrics",
    "roc_curves",
    "correlations",
    "granger_tests",
    "backtests",
    "leakage_audit",
    "planted_signals",
    "stocknet_split",
    "tuning_trials",
    "post_classification",
    "next_close",
)
# Tables that grow with the lake, of which it shows only totals, samples and versions.
DATA_TABLES = (
    "raw_tweets",
    "clean_tweets",
    "tweet_sentiment",
    "session_tweets",
    "feed_sessions",
    "feed_gaps",
    "daily_sentiment",
    "prices",
    "sswn_lexicon",
    "feature_panel",
    "sessions",
    "labels",
    "activity",
    "hourly_panel",
    "trained_models",
    "predictions",
    "backtest_equity",
)
# Written by `ingest` and `predict`, outside the asset graph.
RECORD_TABLES = ("ingested_files", "rejected_rows", "issued_forecasts")
# The other settings say where data comes from and where work runs. They change no result, and
# an address may hold a password.
SHOWN_SETTINGS = {"market", "cleaning", "lexicon", "scorers", "models", "evaluation"}
