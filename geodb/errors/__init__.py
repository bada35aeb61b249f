"""The one family of errors that geodb raises on purpose."""


class GeodbError(Exception):
    """Names what is wrong; `hint` is the remedy. In SQL it carries `sqlstate`."""

    sqlstate = "P0001"

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class InputError(GeodbError):
    """A value, option or file that cannot be used."""

    sqlstate = "22023"


class NotReadyError(GeodbError):
    """A step that needs an earlier one, such as scoring before training."""

    sqlstate = "55000"


class UnsupportedError(GeodbError):
    """A job that this installation lacks the parts for."""

    sqlstate = "0A000"


class ServerError(GeodbError):
    """A database server that cannot be installed, started or reached."""

    sqlstate = "58000"
