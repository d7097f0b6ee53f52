"""The real Hub client against a `HubServer`, with many calls in one process, since each process takes seconds."""

import io
import json
import os
import shutil
import warnings
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from forked import Forked


class End(NamedTuple):
    status: int
    said: str


def commands(hub, *lines, cwd=".", whole=False, **env):
    """Run each line, and give how it ended. Its first word is icp, icp-deploy, or the name of a function in `main`.

    Unless `whole`, cards go without their plots, and Spaces without the packages and their bundled models.
    """
    words = json.dumps([list(map(str, line)) for line in lines])
    done = Forked("hub_client", cwd, "whole" if whole else "", words, env=hub.env(**env)).wait()
    assert done.returncode == 0, done.stderr
    return [End(*each) for each in json.loads(done.stdout)]


def unpack(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def main(words):
    from icp import cli
    from icp.base.errors import Caution
    from icp.model.hub import locate
    from icp.publishing.repositories import check_access

    def deploy(*flags):
        from icp_app import deploy, registry

        if not whole:
            registry.BUNDLED = Path("no bundled models")
        deploy.main(flags)

    programs = {
        "icp": lambda *flags: cli.main(flags),
        "icp-deploy": deploy,
        "locate": lambda name: print(locate(name), end=""),
        "locate-path": lambda name: locate(Path(name)),
        "check-access": check_access,
    }
    cwd, whole, lines = words
    os.chdir(cwd)
    warnings.simplefilter("always", Caution)
    with ExitStack() as stack:
        if not whole:
            stack.enter_context(mock.patch("icp.publishing.saved.model_plots", return_value={}))
            stack.enter_context(mock.patch.object(shutil, "copytree"))
        ends = [_run(programs[name], flags) for name, *flags in json.loads(lines)]
    print(json.dumps(ends), flush=True)


def _run(program, flags):
    from icp import UserError

    said, status = io.StringIO(), 0
    with redirect_stdout(said), redirect_stderr(said):
        try:
            program(*flags)
        except SystemExit as stop:
            status = stop.code
        except UserError as error:
            status = 2
            print(error)
    return status, said.getvalue()
