"""What a user can state about files, where their content does not settle it."""

import codecs
import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass, field

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.market.stamping import STAMPS
from tweetstock_dagster.market.symbols import parse_ticker
from tweetstock_dagster.sources.formats.exports import ALIASES, LABEL_WORDS

DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class Options:
    """The options of `tweetstock ingest`. `columns` is `--map`, and an empty name drops a field."""

    ticker: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    stamped: str | None = None
    interval: int | None = None

    def __post_init__(self) -> None:
        if self.ticker is not None:
            object.__setattr__(self, "ticker", parse_ticker(self.ticker))
        for name in self.columns.keys() - ALIASES.keys():
            raise UserError(f"--map has no field {name!r}. The fields are {', '.join(ALIASES)}.")
        for meaning in {word.lower() for word in self.labels.values()} - LABEL_WORDS.keys():
            raise UserError(f"--labels: {meaning!r} must be bullish, bearish or neutral.")
        if self.timezone and self.timezone not in zoneinfo.available_timezones():
            raise UserError(
                f"--timezone {self.timezone!r} is unknown. Write one like UTC or America/New_York."
            )
        if self.date_order not in (None, *DATE_ORDERS):
            raise UserError(f"--date-order must be one of {', '.join(DATE_ORDERS)}.")
        if self.decimal not in (None, "point", "comma"):
            raise UserError("--decimal must be point or comma.")
        if self.stamped not in (None, *STAMPS):
            raise UserError("--stamped must be start or end.")
        if self.interval not in (None, *range(1, 61)):
            raise UserError("--interval must be a number of minutes from 1 to 60.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise UserError(
                f"--encoding {self.encoding!r} is unknown. Write one like utf-8 or cp1251."
            ) from None

    @property
    def reading(self) -> str:
        """The options that change how a file is read, in one spelling."""
        stated = {name: value for name, value in vars(self).items() if value and name != "ticker"}
        return " ".join(
            f"{name}={dict(sorted(value.items())) if isinstance(value, Mapping) else value}"
            for name, value in stated.items()
        )
