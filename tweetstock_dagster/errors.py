"""The errors whose messages are meant for the user."""


class UserError(Exception):
    """A problem that the user can fix. The message names the cause and the fix."""


class TooLittleData(UserError):
    """The message says how much is needed. A run reports it and carries on."""


class Damaged(UserError):
    """A file of the lake is missing or unreadable. The message names it, and the way back."""
