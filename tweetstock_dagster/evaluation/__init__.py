"""Whether the forecasts have skill."""

SKILL, NO_EVIDENCE, TOO_LITTLE = VERDICTS = ("skill", "no evidence", "too little data")
NAIVE = ("majority", "base_rate", "persistence")
