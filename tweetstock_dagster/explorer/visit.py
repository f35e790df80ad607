"""One request: what its address asks for, and the lake as it is now."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache
from math import ceil
from urllib.parse import quote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request

from tweetstock_dagster.desk import today
from tweetstock_dagster.desk.views import Snapshot
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market.symbols import parse_ticker


@dataclass(frozen=True)
class Pager:
    """Page `number`, from 1, of `total` rows."""

    number: int
    size: int
    total: int

    @property
    def last(self) -> int:
        return max(1, ceil(self.total / self.size))

    @property
    def rows(self) -> slice:
        return slice((self.number - 1) * self.size, min(self.number * self.size, self.total))


def address(path: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def ticker_address(ticker: str, /, **parameters: object) -> str:
    return address(f"/ticker/{quote(ticker, safe='')}", **parameters)


def as_ticker(text: str) -> str:
    """BRK.B and BRK/B are BRK-B, and BTC/USD is BTC-USD."""
    try:
        return parse_ticker(text.strip("/").replace("/", "-"))
    except UserError as error:
        raise HTTPException(404, str(error)) from None


class Visit:
    def __init__(self, request: Request, snapshot: Snapshot) -> None:
        self.request = request
        self.snapshot = snapshot
        self.now = datetime.now(UTC)

    def text(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def choice(self, name: str, options: Collection[str]) -> str:
        """The first option, unless the address names another."""
        chosen = self.text(name) or next(iter(options))
        if chosen not in options:
            raise HTTPException(400, f"{name} must be one of: {', '.join(options)}.")
        return chosen

    def day(self) -> date | None:
        text = self.text("date")
        try:
            return date.fromisoformat(text) if text else None
        except ValueError:
            raise HTTPException(400, f"{text} is not a date. Write one like 2024-01-31.") from None

    def pager(self, total: int, size: int) -> Pager:
        """A page past the end is the last, since a bookmark may outlive its rows."""
        try:
            number = int(self.text("page") or 1)
        except ValueError:
            raise HTTPException(400, "page must be a whole number.") from None
        return Pager(max(1, min(number, Pager(1, size, total).last)), size, total)

    def link(self, **changes: object) -> str:
        """This address with some parameters changed, from its first page."""
        kept = {**self.request.query_params, "page": None, **changes}
        return address(quote(self.request.scope["path"]), **kept)

    def screen(self) -> today.Screen:
        return _screen(self.snapshot, self.day(), self.now.replace(second=0, microsecond=0))


@lru_cache(maxsize=8)
def _screen(snapshot: Snapshot, day: date | None, minute: datetime) -> today.Screen:
    """It is made again after any commit, and each minute, because posts grow stale."""
    return today.screen(snapshot, day, datetime.now(UTC))
