"""Takes a stage's rows from other results of the same lake, where the stamps show that they fit."""

from collections.abc import Iterator, Sequence

import polars as pl

from tweetstock_dagster.engine import stamps
from tweetstock_dagster.engine.planner import Planner
from tweetstock_dagster.engine.quality import results
from tweetstock_dagster.engine.stage import Stage
from tweetstock_dagster.engine.stamps import CELL
from tweetstock_dagster.lake.store import Lake


def borrow(planner: Planner, stage: Stage, sources: Sequence[Lake]) -> None:
    """Takes from any source that has more of the stage up to date, by this lake's inputs."""
    lake = planner.lake
    for model, cells in _shares(planner, stage):
        held = _fresh(cells, stamps.read(lake, stage))
        for source in sources:
            if held == len(cells):
                break
            # Most sources are ruled out by their stamps, without a look at their tables.
            if _fresh(cells, stamps.saved(source, stage)) > held:
                with lake.lock():
                    if (offered := _fresh(cells, stamps.read(source, stage))) > held:
                        _take(lake, stage, source, model)
                        held = offered


def inherit(planner: Planner, stage: Stage, source: Lake) -> None:
    """Takes what the source has, even if it is out of date, unless this lake's own is less so."""
    lake = planner.lake
    with lake.lock():
        for model, cells in _shares(planner, stage):
            own, offered = (stamps.read(each, stage).filter(_of(model)) for each in (lake, source))
            is_other = len(offered.join(own, on=offered.columns, how="anti")) > 0
            if is_other and _fresh(cells, offered) >= _fresh(cells, own):
                _take(lake, stage, source, model)


def _shares(planner: Planner, stage: Stage) -> Iterator[tuple[str | None, pl.DataFrame]]:
    """The expected cells of what is taken as one: a model's rows, or else the whole stage."""
    if stage.files:  # A page names its own folder.
        return
    cells = planner.expected(stage)
    for model in planner.keys(stage) if stage.key_column == "model" else [None]:
        yield model, cells.filter(_of(model))


def _of(model: str | None) -> pl.Expr:
    return pl.col("key") == model if model else pl.lit(True)


def _fresh(cells: pl.DataFrame, made: pl.DataFrame | None) -> int:
    return 0 if made is None else len(cells.join(made, on=[*CELL, "inputs"], how="semi"))


def _take(lake: Lake, stage: Stage, source: Lake, model: str | None) -> None:
    """As in any commit, the cells have no stamps while their rows change."""
    others = stamps.read(lake, stage).remove(_of(model))
    stamps.write(lake, stage, others)
    for table in stage.tables:
        lake.take(table.name, source, model)
    results.take(lake, source, list(stage.assets), model)
    stamps.write(lake, stage, pl.concat([others, stamps.read(source, stage).filter(_of(model))]))
