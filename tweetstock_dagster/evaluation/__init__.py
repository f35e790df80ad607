"""Whether the forecasts have skill."""

SKILL, NO_EVIDENCE, TOO_LITTLE, NOT_TRAINED = (
    "skill",
    "no evidence",
    "too little data",
    "not trained",
)
VERDICTS = (SKILL, NO_EVIDENCE, TOO_LITTLE, NOT_TRAINED)
NAIVE = ("majority", "base_rate", "persistence")
SIGNAL = "signal"
METHODS = ACROSS_METHOD, ALONG_METHOD = "across tickers", "along time"
QUANTILES = 5
