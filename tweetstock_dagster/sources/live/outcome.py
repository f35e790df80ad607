"""How a poll ends."""

from dataclasses import dataclass, field


@dataclass
class Fetched:
    """What a poll fetched. `failed` gives the reason for each query or ticker that was refused."""

    posts: int = 0
    prices: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class TransientError(Exception):
    """A failure that a later try may not meet. `wait` is the seconds until then, when known."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class RefusedError(Exception):
    """The source refuses one query or ticker. The others go on."""
