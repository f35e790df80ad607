"""The leak check: a feature's values must not change when later data arrives."""

from dataclasses import dataclass
from typing import Literal

# The moments of the targets, and the end of a session's bar, which may follow its cutoff.
Known = Literal["close", "pre_open", "hour", "bar"]


@dataclass(frozen=True)
class Claim:
    """That a row's `columns` are known at its `moment`.

    An outcome is known only at the close of the session that is so many `ahead` of its row's.
    """

    table: str
    columns: tuple[str, ...]
    moment: Known = "close"
    ahead: int | None = None

    @property
    def place(self) -> str:
        """The column that, with the ticker, identifies a row."""
        return "cutoff" if self.moment == "hour" else "session"
