"""What `status` calls out of date, cell by cell."""

from functools import cached_property

import polars as pl

from tweetstock_dagster.engine.planner import Planner, as_read
from tweetstock_dagster.engine.stage import Stage
from tweetstock_dagster.engine.stamps import CELL
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.store import Lake


class Survey(Planner):
    """A planner for one look at the lake. It reads each stage's stamps once."""

    def __init__(self, lake: Lake) -> None:
        super().__init__(lake)
        self._made: dict[str, pl.DataFrame] = {}

    def made(self, stage: Stage) -> pl.DataFrame:
        if stage.name not in self._made:
            self._made[stage.name] = super().made(stage)
        return self._made[stage.name]

    @cached_property
    def out_of_date(self) -> dict[str, pl.DataFrame]:
        """Each stage's cells that are stale or orphaned, or that wait for such a cell."""
        found: dict[str, pl.DataFrame] = {}
        for stage in self.catalog.stages.values():
            awaited = [
                as_read(stage, parent, found[parent.name].with_columns(content=1))
                for parent in self.catalog.parents(stage)
                if parent.step and len(found[parent.name])
            ]
            cells = [self.orphans(stage), *self._stale_or_waiting(stage, awaited)]
            found[stage.name] = pl.concat([some.select(CELL) for some in cells]).unique()
        return found

    def _stale_or_waiting(self, stage: Stage, awaited: list[pl.DataFrame]) -> list[pl.DataFrame]:
        keys = pl.DataFrame({"key": self.keys(stage)}, schema={"key": pl.String})
        cells = keys.join(self._days(stage), how="cross")
        waits_as_a_whole = any(parent.columns == ["content"] for parent in awaited)
        if waits_as_a_whole or self.made(stage).is_empty():
            return [cells]
        try:
            counts = self._add_content(stage, cells.with_columns(inputs=0), awaited)
            return [self.stale(stage), counts.filter(pl.col("inputs") > 0)]
        except UserError:  # The run that tries the stage will say why it cannot be planned.
            return [cells]
