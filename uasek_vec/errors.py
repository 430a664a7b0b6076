"""Every failure that a user can act on. A message names the cause and the fix."""


class UasekError(Exception):
    """Base of all errors raised by this package."""


class InvalidInputError(UasekError, ValueError):
    """An argument or a file is malformed, or beyond a limit."""


class NotFoundError(UasekError, LookupError):
    """Nothing has that id or name."""


class RefusedError(UasekError):
    """The request is well formed, but is not allowed or would lose something."""


class NotAllowedError(RefusedError):
    """The caller's role or scope does not reach that far."""


class ChangedError(RefusedError):
    """What was to be changed is no longer at the version that was given as `if_version`."""


class ModelError(UasekError):
    """A model is missing, cannot be prepared, or is not the store's own."""


class StorageError(UasekError):
    """The store's files cannot be read or written."""


class ServerDownError(StorageError):
    """The server that holds the store did not answer."""
