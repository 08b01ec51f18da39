"""Errors that a user can act on. The command line prints them without a traceback."""


class HowhardError(Exception):
    """Its message names the cause and what to do about it."""


class InputError(HowhardError, ValueError):
    """A file, table or setting that is wrong or ambiguous."""


class JudgeError(HowhardError):
    """A judge that cannot, or should not, be asked any further."""


class NoProbabilities(JudgeError):
    """The judge answers, but without usable log-probabilities."""

    def __init__(self, message: str, judge: str = "") -> None:
        super().__init__(message)
        self.judge = judge  # its name


class Pending(HowhardError):
    """Requests have gone out in sheets or a batch; the same command continues once they are answered."""


class DryRun(Pending):
    """What a run would have asked. Nothing was sent."""
