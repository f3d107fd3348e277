"""Errors that the command line prints as a message, with no traceback."""


class UserError(Exception):
    """An error that the user can correct. The message names the cause and the fix."""


class DataUnavailable(UserError):
    """A named data set is unavailable. Experiments that do not need it can still run."""
