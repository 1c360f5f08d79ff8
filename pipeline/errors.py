"""Errors that a user can fix. The command line prints them without a traceback."""


class KdeckError(Exception):
    """A mistake in the input or the request. The message gives the cause and the remedy."""


class CacheError(KdeckError):
    """A stored file is missing, damaged or out of date. The message names it."""


class NewerFormatError(CacheError):
    """A stored file comes from a later release. It is neither read nor replaced."""
