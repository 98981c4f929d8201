"""The errors that the course raises on purpose. Each message gives what was expected, what came, and the remedy."""


class CourseError(Exception):
    """The base of them all."""


class ArgumentError(CourseError, ValueError):
    """An argument has a value that makes no sense."""


class ShapeError(CourseError, ValueError):
    """An array has the wrong shape."""


class TooLargeError(CourseError, ValueError):
    """An input or a result is past a stated limit of size."""


class StateError(CourseError, RuntimeError):
    """A step was asked for before one that it depends on."""


class ForwardPassNotRun(StateError):
    """`backward` was called with no `forward` before it."""


class NotFiniteError(CourseError, FloatingPointError):
    """Training met a NaN or an infinity."""


class FileFormatError(CourseError, ValueError):
    """A file is damaged, or is not what it was taken for."""


class FileAccessError(CourseError, OSError):
    """A file could not be found, read or written."""
