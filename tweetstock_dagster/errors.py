"""The error whose message is meant for the user."""


class UserError(Exception):
    """A problem that the user can fix. The message names the cause and the fix."""
