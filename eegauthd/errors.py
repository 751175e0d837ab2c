"""The error that users are meant to read."""


class UserError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


class NoDaemonError(UserError):
    """Nothing listens where the daemon should. One that is there but refuses gives a plain `UserError`."""
