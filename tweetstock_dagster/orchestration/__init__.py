"""The only code that imports Dagster. It starts the engine's run loop, and records what it did."""
