"""The `icp-app` command. It imports torch and Gradio only once there is work to do."""

import argparse
import errno
import io
import os
import socket
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import tyro

import icp

__all__ = ["main"]

LOOPBACK = ("127.0.0.1", "localhost", "::1", "[::1]")


def app(
    models: tuple[str, ...] = (),
    data: Path | None = None,
    port: int | None = None,
    host: str | None = None,
    open: bool = False,
) -> None:
    """Explore, compare and inspect ICP models in a browser.

    Args:
        models: Model folders, folders to search at any depth, or Hub ids. They come before the bundled models.
        data: A folder or archive of your own pictures, to map and to try. They never leave this machine.
        port: By default the first free one from 7860.
        host: The address to listen on. By default 127.0.0.1, which only this machine can reach.
        open: Open the page in a browser.
    """
    if port is not None and not 1 <= port <= 65535:
        raise icp.UserError(f"There is no port {port}. Use a number from 1 to 65535.")
    address = host or os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")
    if data is not None:
        data = data.expanduser()
        _check_data(data, address)
    if port is not None and _is_taken(address, port):
        raise icp.UserError(f"Port {port} is in use. Choose another --port, or leave it out to get a free one.")
    from .server import serve

    serve(models, host, port, open, data)


def _check_data(data: Path, address: str) -> None:
    if "SPACE_ID" in os.environ:
        raise icp.UserError("A Space never shows your own pictures. Leave out --data.")
    if address not in LOOPBACK:
        raise icp.UserError(
            f"Other machines can reach {address!r}, and the pictures of --data never leave this one. Use --host "
            "127.0.0.1. To look from another machine, forward the port: ssh -L 7860:127.0.0.1:7860 THIS-MACHINE."
        )
    if not os.path.exists(data):
        raise icp.UserError(f"{data} does not exist. Check the path given as --data.")


def _is_taken(host: str, port: int) -> bool:
    """Said at once, since loading the libraries and models takes a while."""
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


def run(command: Callable[..., None], name: str, arguments: Sequence[str] | None) -> None:
    """Call `command` with its flags. A user's mistake exits 2 with its cause and remedy."""
    for stream in (sys.stdout, sys.stderr):  # on Windows, a file or a pipe would get a code page that has no β
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        tyro.cli(
            command, prog=name, args=_gathered(arguments), config=(tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)
        )
    except icp.UserError as error:
        print(f"{name}: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _gathered(arguments: Sequence[str] | None) -> list[str]:
    """`--models A --models B` means both, where tyro would keep the last."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--models", nargs="*", action="extend", default=[])
    found, others = parser.parse_known_args(arguments)
    return [*others, "--models", *found.models] if found.models else others


def main(arguments: Sequence[str] | None = None) -> None:
    run(app, "icp-app", arguments)
