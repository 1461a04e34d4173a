"""The one error that is the user's to put right."""


class InputError(ValueError):
    """Bad input or settings. The message is one clear line that names the cause."""


class StoreError(Exception):
    """The store cannot serve now. The message is safe to show, and the next call may work."""
