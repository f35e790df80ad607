"""Assets, partitions, checks, jobs and schedules: the only code that imports Dagster."""
