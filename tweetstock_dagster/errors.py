"""The errors whose messages are meant for the user."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class UserError(Exception):
    """A problem that the user can fix. The message names the cause and the fix."""


class TooLittleData(UserError):
    """The message says how much is needed. A run reports it and carries on."""


class Damaged(UserError):
    """A file of the lake is missing or unreadable. The message names it, and the way back."""


class FailedAlone(UserError):
    """The user's estimator or scorer failed. A run makes all that can do without it.

    Raised by a run, it has the stages that `ran`.
    """

    def __init__(self, message: str, ran: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.ran = list(ran)


@contextmanager
def blaming(failure: str, hint: str = "Fix it, or take it out of the settings.") -> Iterator[None]:
    """Turns whatever the user's code raises into one sentence, which starts with `failure`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        said = " ".join(str(error).split())[:300].rstrip(".")
        cause = f"{type(error).__name__}: {said}" if said else type(error).__name__
        raise FailedAlone(f"{failure}: {cause}. {hint}") from error
