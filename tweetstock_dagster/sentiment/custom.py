"""The user's scorer. It may be slow and cost money, so it is asked about each text only once."""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from tweetstock_dagster.errors import blaming
from tweetstock_dagster.lake.files import replacing

FOLDER = "scores"
SCHEMA = pl.Schema({"digest": pl.Binary, "score": pl.Float64})
# A kill loses at most this many seconds of answers, and the batch under way.
SAVE_SECONDS = 5
MAX_FILES = 64
Scorer = Callable[[list[str]], object]


class Answers:
    """What one version of a scorer has said, by a hash of each text. Hold a lock to use it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def of(self, digests: pl.Series) -> pl.DataFrame:
        files, found = list(self._folder.glob("[!.]*.parquet")), [pl.DataFrame(schema=SCHEMA)]
        is_wanted = pl.col("digest").is_in(digests.implode())
        for file in files:
            # A damaged file's texts are scored again.
            with suppress(pl.exceptions.PolarsError):
                found.append(pl.scan_parquet(file, glob=False).filter(is_wanted).collect())
        if len(files) > MAX_FILES:
            self._merge(sorted(files, key=lambda file: file.stat().st_size)[:MAX_FILES])
        return pl.concat(found).unique("digest")

    def add(self, batches: list[pl.DataFrame]) -> None:
        if batches:
            with replacing(self._folder / f"{uuid.uuid4().hex}.parquet") as aside:
                pl.concat(batches).write_parquet(aside)

    def _merge(self, files: list[Path]) -> None:
        batches = []
        for file in files:
            with suppress(pl.exceptions.PolarsError):
                batches.append(pl.read_parquet(file, glob=False))
        self.add(batches)
        for file in files:
            file.unlink()


def scores(
    texts: pl.Series, scorer: Callable[[], Scorer], what: str, answers: Answers, batch_size: int
) -> pl.Series:
    """A score for each text. `scorer` imports the function, which is done only for new texts."""
    digests = (hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts)
    rows = pl.DataFrame({"text": texts, "digest": pl.Series(list(digests), dtype=pl.Binary)})
    known = answers.of(rows["digest"])
    new = rows.join(known, "digest", "anti", maintain_order="left")
    new = new.unique("digest", maintain_order=True)
    batches: list[pl.DataFrame] = []
    saved, saved_at = 0, time.monotonic()
    try:
        for batch in _asked(new, scorer, what, batch_size):
            batches.append(batch)
            if time.monotonic() - saved_at > SAVE_SECONDS:
                answers.add(batches[saved:])
                saved, saved_at = len(batches), time.monotonic()
    finally:
        answers.add(batches[saved:])
    return rows.join(pl.concat([known, *batches]), "digest", "left", maintain_order="left")["score"]


def _asked(
    rows: pl.DataFrame, scorer: Callable[[], Scorer], what: str, batch_size: int
) -> Iterator[pl.DataFrame]:
    if rows.is_empty():
        return
    from tweetstock_dagster.answers import checked

    function = scorer()
    for batch in rows.iter_slices(batch_size):
        with blaming(f"{what} failed"):
            answer = function(batch["text"].to_list())
            if isinstance(answer, Iterator):
                answer = list(answer)
            values = checked(answer, "it", (len(batch),), -1, 1)
        yield batch.select("digest", score=pl.Series(values))
