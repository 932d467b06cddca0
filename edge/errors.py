"""The errors that users are meant to read. Anything else that is raised is a bug."""


class EdgeError(Exception):
    """A fault in what was given to us. The message names the file and the cause."""


class InputError(EdgeError, ValueError):
    """A recording, picture or array cannot be measured."""


class ModelError(EdgeError, ValueError):
    """A model file or folder cannot be used."""


class SettingError(EdgeError, ValueError):
    """An option or argument has a value that makes no sense."""
