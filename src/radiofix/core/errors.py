"""Failures that the user can put right. The CLI prints these without a traceback."""


class RadiofixError(Exception):
    """An expected failure. The message says where, what is wrong and what to do."""


class InputError(RadiofixError, ValueError):
    """A file, frame or option cannot be used as given."""


class LimitError(InputError):
    """Input is past one of the stated limits."""


class ModelFileError(RadiofixError):
    """A model file is cut off, foreign, or from a newer release."""


class MissingExtraError(RadiofixError):
    """A feature needs an optional dependency that is not installed."""
