"""Failures that users can mend. The command line prints their message and no traceback."""


class LateEtlError(Exception):
    """A failure whose message names the cause and the way forward."""


class UsageError(LateEtlError):
    """The call is wrong. Nothing was changed."""


class ModelError(UsageError):
    """The model is wrong, or does not fit the warehouse. Nothing was changed."""


class WarehouseError(LateEtlError):
    """The warehouse could not be opened, or could not carry out a statement."""
