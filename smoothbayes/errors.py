"""Errors whose message is meant for the user: one line, with the cause and the remedy."""


class UserError(ValueError):
    """Something that the user can mend. Commands print it without a traceback."""


class SettingsError(UserError):
    """A misspelt key or a bad value."""


class Refused(UserError):
    """The recording cannot be trusted, or lacks what the settings name."""


class Skipped(UserError):
    """The recording holds nothing to analyse."""
