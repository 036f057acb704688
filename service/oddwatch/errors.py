"""Errors that a user can act on. Each message is one line: what happened, to what, and what to do next."""


class OddwatchError(Exception):
    """The root of every error that oddwatch raises on purpose."""


class SourceError(OddwatchError):
    """A file, folder or camera can't be read as video."""


class LimitError(SourceError):
    """A source is past a stated limit of bytes, pixels or duration."""


class ModelError(OddwatchError):
    """A bundle, or a network's weights, can't be had or used."""


class TrainingError(OddwatchError):
    """The footage can't be learned from."""


class LabelsError(OddwatchError):
    """A labelled scene can't be read."""


class SettingsError(OddwatchError):
    """A flag, variable or config file holds something unusable."""
