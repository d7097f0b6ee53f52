import json
import subprocess
import sys
from pathlib import Path

import pytest
from hub_server import READ_TOKEN, SCOPED_TOKEN, HubServer, Repo

from icp.model.hub import MODEL_FILES
from icp.prior.prior import Layout, Prior
from icp.prior.records import Memorisation, TrainedPrior, Training, write_prior

CLIENT = """
import json, sys
from pathlib import Path
from huggingface_hub import HfApi
from icp.base.errors import UserError
from icp.model.hub import check_access, locate, push

def attempt(call):
    try:
        return str(eval(call))
    except UserError as error:
        return f"UserError: {error}"

print(json.dumps([attempt(call) for call in sys.argv[1:]]))
"""


@pytest.fixture
def hub(tmp_path):
    with HubServer(tmp_path) as server:
        yield server


@pytest.fixture
def run(hub, tmp_path):
    """Evaluate calls with the real client, in a process that knows only the loopback Hub."""

    def run(*calls, **env):
        command = [sys.executable, "-c", CLIENT, *calls]
        done = subprocess.run(command, env=hub.env(**env), cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        results = json.loads(done.stdout)
        return results[0] if len(calls) == 1 else results

    return run


@pytest.fixture
def model(tmp_path):
    folder = tmp_path / "my model"
    for name in (*MODEL_FILES, "state/optimizer.safetensors", "state/config.json", "logs/events", "holiday.png"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"content of {name}")
    give_prior(folder, close=0.05)
    return folder


def give_prior(folder, close):
    network, training = Prior(Layout(1, 8, 1, 2, width=4, depth=1)), Training("", "", 1, 0, 0.0, "")
    write_prior(TrainedPrior(network, [], training, Memorisation(0.1, 0.1, close)), folder / "prior.safetensors")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def model_files(folder):
    return {name: data for name, data in contents(folder).items() if name in MODEL_FILES}


def refused(result, *phrases):
    return result.startswith("UserError") and all(phrase in result for phrase in phrases)


def test_round_trip_moves_only_the_model_files(hub, run, model):
    assert run("push('my model', 'alice/m')") == f"{hub.endpoint}/alice/m"
    repo = hub.repos["alice/m"]
    assert repo.commits == [model_files(model)] and not repo.private
    repo.commits.append({**repo.files, "code.py": b"", "state/config.json": b"{}"})
    assert contents(run("locate('alice/m')", HF_TOKEN="")) == model_files(model)


def test_a_second_push_removes_stale_figures_and_keeps_the_owners_files(hub, run, model):
    hub.repos["alice/m"] = repo = Repo(commits=[{**model_files(model), "LICENSE": b"terms"}])
    before = run("locate('alice/m')")
    (model / "plane.png").unlink()
    (model / "model.safetensors").write_text("new weights")
    _, after = run("push('my model', 'alice/m')", "locate('alice/m')")
    assert repo.commits[1:] == [{**model_files(model), "LICENSE": b"terms"}]
    assert contents(after) == model_files(model) != contents(before)


def test_a_prior_that_copies_its_pictures_stays_at_home(hub, run, model):
    hub.repos["alice/m"] = repo = Repo(commits=[model_files(model)])
    give_prior(model, close=0.9)
    run("push('my model', 'alice/m')")
    assert repo.files.keys() == model_files(model).keys() - {"prior.safetensors"}


def test_a_cached_model_needs_no_network(hub, run, model):
    _, folder = run("push('my model', 'alice/m')", "locate('alice/m')")
    hub.requests.clear()
    cached, uncached = run("locate('alice/m')", "locate('alice/other')", HF_HUB_OFFLINE="1")
    assert cached == folder and refused(uncached, "not cached", "HF_HUB_OFFLINE") and not hub.requests
    hub.stop()
    cached, uncached = run("locate('alice/m')", "locate('alice/other')")
    assert cached == folder and refused(uncached, "not cached", "network")


def test_local_names_never_touch_the_network(hub, run, model, tmp_path):
    (tmp_path / "runs" / "good").mkdir(parents=True)
    typos = ["./x", str(tmp_path / "x"), "a/b/c", "runs/typo", "typo", "../x", "~/no-such-model", "a/b/", ""]
    good, file, *results = run(
        "locate('runs/good')",
        "locate('my model/config.json')",
        "locate(Path('alice/m'))",
        *(f"locate({name!r})" for name in typos),
    )
    assert good == "runs/good" and refused(file, "is a file")
    assert all(refused(result, "no such folder") for result in results), results
    assert not hub.requests


def test_unknown_private_and_foreign_repositories(hub, run, model):
    hub.repos["alice/foreign"] = Repo(commits=[{"pytorch_model.bin": b""}])
    _, folder = run("push('my model', 'alice/secret', private=True)", "locate('alice/secret')")
    assert hub.repos["alice/secret"].private and contents(folder) == model_files(model)
    unknown, private, foreign = run(
        *(f"locate('alice/{name}')" for name in ("nothing", "secret", "foreign")),
        HF_TOKEN="",
        HF_HOME=str(hub.home / "stranger"),
    )
    assert refused(unknown, "spelling") and refused(private, "hf auth login") and refused(foreign, "not an ICP model")


def test_access_is_checked_without_creating_anything(hub, run):
    ids = ["alice/m", "Alice/m", "lab/m", "club/m", "bob/m", "m", "a/b/c"]
    results = run(*(f"check_access({repo_id!r})" for repo_id in ids))
    assert results[:3] == ["None"] * 3
    assert all(refused(result, "may not write", "alice/m") for result in results[3:5])
    assert all(refused(result, "USER/NAME") for result in results[5:])
    assert not hub.repos


@pytest.mark.parametrize(
    "token, cause",
    [("", "there is none"), ("hf_wrong", "did not accept"), (READ_TOKEN, "read-only"), (SCOPED_TOKEN, "fine-grained")],
)
def test_bad_tokens(hub, run, model, token, cause):
    checked, pushed = run("check_access('alice/m')", "push('my model', 'alice/m')", HF_TOKEN=token)
    assert refused(checked, cause, "hf auth login") and refused(pushed, "hf auth login", "untouched")
    assert not hub.repos


def test_a_fine_grained_token_may_write_where_it_is_granted(run):
    assert run("check_access('alice/granted')", HF_TOKEN=SCOPED_TOKEN) == "None"


def test_a_failed_push_loses_nothing_and_says_how_to_retry(hub, run, model):
    before = contents(model)
    hub.fail_commits = True
    result = run("push('my model', 'alice/m', private=True)")
    assert refused(result, "The commit was refused", "untouched", "icp push 'my model' alice/m --private")
    assert contents(model) == before and not hub.repos["alice/m"].commits
    hub.stop()
    checked, pushed = run("check_access('alice/m')", "push('my model', 'alice/m')")
    assert refused(checked, "Could not reach") and refused(pushed, "untouched", "icp push 'my model' alice/m")


def test_a_private_push_never_lands_in_a_public_repository(hub, run, model):
    hub.repos["alice/m"] = Repo()
    assert refused(run("push('my model', 'alice/m', private=True)"), "is public")
    assert not hub.repos["alice/m"].commits


def test_only_a_model_is_pushed(hub, run, model):
    assert refused(run("push('my model/state', 'alice/m')"), "no model.safetensors")
    assert not hub.requests


def test_the_loopback_hub_takes_spaces(hub, run, model):
    create = "HfApi().create_repo('alice/{}', repo_type='space', space_sdk='gradio', exist_ok=True)"
    upload = "HfApi().upload_folder(repo_id='alice/s', repo_type='space', folder_path='my model', delete_patterns='*')"
    run(create.format("s"), upload)
    space = hub.repos["spaces/alice/s"]
    assert space.files == contents(model) and space.settings["sdk"] == "gradio"
    hub.payment_required = True
    with pytest.raises(AssertionError, match="402"):
        run(create.format("other"))
