"""Whether the forecasts have skill."""
