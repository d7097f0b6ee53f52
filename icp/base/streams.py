"""Standard output that takes any text."""

import io
import sys


def write_any_text() -> None:
    """A file or a pipe gets UTF-8, where Windows would choose a code page that has no β.

    What still cannot be written, such as a file's name in another encoding, is escaped.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            errors = "backslashreplace" if stream.errors == "strict" else stream.errors
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors=errors)
