"""Pushing a model, or a command's runs, to the Hugging Face Hub. Nothing becomes public unless the user asks."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ..base.errors import UserError, caution
from ..model.core import Model
from ..model.loading import load
from ..networks.own import Own
from . import repositories
from .repositories import Repository
from .shared_copy import save_for_sharing


def push(source: str, repo_id: str, *, public: bool = False, private: bool = False) -> str:
    """Push the model that `source` names, and return its URL. `private` refuses a repository that is public."""
    if public and private:
        raise UserError("Give --public or --private, and not both.")
    model = load(source)
    repositories.check_access(repo_id)
    repository = _destination(repo_id, repo_id, public)
    if private and not repository.private:
        raise UserError(f"{repo_id} exists and is public. Make it private on the Hub, or choose another name.")
    try:
        return _send(model, repository)
    except UserError as error:
        raise UserError(f"{error}\n{_retry(source, repo_id, public=not repository.private)}") from error


def check_push(repo_id: str, folders: Sequence[Path], *, public: bool = False) -> None:
    """Before training: raise `UserError` unless the runs in `folders` can be pushed afterwards. Creates nothing."""
    for name in repo_ids(repo_id, folders).values():
        repositories.check_access(name)
        repository = _destination(name, repo_id, public)
        _say(f"The finished model will be pushed to {name}, a {_visibility(repository)} repository.")


def push_runs(
    repo_id: str, folders: Sequence[Path], finished: Sequence[Path], *, public: bool = False, own: Own | None = None
) -> None:
    """Push the `finished` ones of a command's run `folders`. One that fails does not hold up the others."""
    names = repo_ids(repo_id, folders)
    failures = []
    for folder in finished:
        repository = None
        try:
            repository = _destination(names[folder], repo_id, public)
            url = _send(load(folder, **(own or Own()).given), repository)
            _say(f"Pushed {folder} to {url}")
        except UserError as error:
            is_public = repository is not None and not repository.private
            failures.append(f"{error}\n{_retry(str(folder), names[folder], is_public)}")
    if failures:
        raise UserError("\n".join(failures))


def repo_ids(repo_id: str, folders: Sequence[Path]) -> dict[Path, str]:
    """A repository holds one model, so several runs get suffixes: the parts of SWEEP/METHOD/seed-N that differ."""
    differing = [place for place in (-3, -2, -1) if len({folder.absolute().parts[place] for folder in folders}) > 1]
    return {folder: "-".join([repo_id, *(folder.parts[place] for place in differing)]) for folder in folders}


def _destination(repo_id: str, given: str, public: bool) -> Repository:
    """`repo_id` is the name that the user has `given`, or that with a suffix, which is never the more public one."""
    named = repositories.look_up(given, public)
    repository = named
    if repo_id != given:
        repository = repositories.look_up(repo_id, public and not named.private)
    if named.private and not repository.private:
        why = f"{given} is private" if named.exists else "--public was not given"
        remedy = "choose another name" if named.exists else "add --public"
        raise UserError(f"{repo_id} exists and is public, but {why}. Make it private on the Hub, or {remedy}.")
    repositories.check_replaceable(repository)
    return repository


def _send(model: Model, repository: Repository) -> str:
    with TemporaryDirectory(prefix="icp-push-") as scratch:
        folder = Path(scratch)
        revealed = save_for_sharing(model, folder)
        if revealed and not repository.private:
            _say("\n  - ".join([f"{repository.id} is public. Of your data, anyone will be able to see:", *revealed]))
        if repositories.has_foreign_card(repository):
            (folder / repositories.CARD).unlink()
            caution(f"{repository.id} keeps its own README.md. To get the model's card, delete that and push again.")
        url = repositories.upload(folder, repository)
    if repository.exists:
        _say(f"{repository.id} was already there, and stays {_visibility(repository)}.")
    else:
        _say(f"Created {repository.id} as a {_visibility(repository)} repository.")
    if repository.private:
        _say(f"To open it to everyone, change its visibility at {url}/settings")
    return url


def _retry(source: str, repo_id: str, public: bool) -> str:
    command = shlex.join(["icp", "push", source, repo_id, "--public" if public else "--private"])
    return f"The local model is untouched. To try again: {command}"


def _visibility(repository: Repository) -> str:
    return "private" if repository.private else "public"


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
