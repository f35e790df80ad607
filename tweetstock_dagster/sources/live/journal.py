"""A feed's memory, under `<lake>/live/<source>/`: its state, and pages not yet ingested.

A page is saved before the cursor that passes it, and deleted only after it is ingested. So a kill
at any moment costs at most one page fetched twice.
"""

import json
import time
from datetime import UTC, datetime
from typing import Any

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.files import read_json, write_text
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger.ingest import ingest_bytes


class Journal:
    def __init__(self, lake: Lake, source: str) -> None:
        self.lake = lake
        self.source = source
        self._folder = lake.root / "live" / source
        self._path = self._folder / "state.json"
        self.state: dict[str, Any] = {"cursors": {}, "gaps": {}, "spent": {}}
        if self._path.exists():
            saved = read_json(self._path)
            if not isinstance(saved, dict):
                raise UserError(
                    f"{self._path} is damaged. Delete it to start afresh: stored posts stay, but "
                    "the month's spending is counted from 0."
                )
            self.state |= saved

    def save(self) -> None:
        write_text(self._path, json.dumps(self.state, indent=1))

    def keep(self, page: dict[str, Any]) -> None:
        write_text(self._folder / f"page-{time.time_ns()}.json", json.dumps(page) + "\n")

    def ingest(self) -> None:
        """Takes in the kept pages, a killed poll's too, as one file."""
        pages = sorted(self._folder.glob("page-*.json"))
        if not pages:
            return
        name = f"live/{self.source}/{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.jsonl"
        content = "".join(page.read_text("utf-8") for page in pages)
        problems = ingest_bytes(self.lake, name, content.encode()).problems
        if problems:  # Put aside, so that they are not lost and do not stop later polls.
            write_text(self.lake.root / name, content)
        for page in pages:
            page.unlink()
        if problems:
            raise UserError(
                f"The posts from {self.source} could not be read. They are kept in "
                f"{self.lake.root / name}: run `tweetstock ingest` on it to see why."
            )
