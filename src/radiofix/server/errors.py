"""The server's own failures. `app` gives each its HTTP status."""

from radiofix.core.errors import RadiofixError


class NotFoundError(RadiofixError):
    """The request names something that the site does not have."""


class ConflictError(RadiofixError):
    """The request cannot be met in the site's present state."""


class BusyError(RadiofixError):
    """The server cannot keep up. The same request may succeed later."""


class StorageError(RadiofixError):
    """The site folder cannot be read or written."""
