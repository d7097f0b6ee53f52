"""How a command ends when it cannot go on: with its cause, its remedy and an exit code, and no traceback."""

import errno
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ..base.devices import out_of_memory
from ..base.errors import Caution, UserError
from ..base.streams import write_any_text


@contextmanager
def as_a_command() -> Iterator[None]:
    """A user's mistake exits 2, and a caution is one line."""
    warnings.formatwarning = _as_one_line
    write_any_text()
    try:
        yield
    except UserError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory. Lower the sizes, or close other programs.")
    except RuntimeError as error:
        if not out_of_memory(error):
            raise
        _fail("The GPU ran out of memory. Free it of other programs, or add --device cpu.")
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            _fail(f"The disk is full ({error}). Earlier saves are intact: free some space and run the command again.")
        _fail(f"{error}. Check the path and its permissions.")
    except KeyboardInterrupt as stop:
        _fail(str(stop) or "Stopped.", 128 + getattr(stop, "signal_number", 2))


def _as_one_line(message: Warning | str, category: type[Warning], *_: object, **__: object) -> str:
    return f"icp: {message}\n" if category is Caution else f"{category.__name__}: {message}\n"


def _fail(message: str, status: int = 2) -> None:
    print(f"icp: {message}", file=sys.stderr)
    sys.exit(status)
