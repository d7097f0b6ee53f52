"""Against the real Hub and a real Docker. `make test-services` runs them; see docs/hub.md."""

import hashlib
import os
import shutil
import subprocess
import time
import uuid
from urllib.request import urlopen

import pytest
import torch
from app_fixtures import paint
from gradio_client import Client, handle_file
from huggingface_hub import HfApi, get_token, hf_hub_download
from icp_app.deploy import main as deploy
from icp_app.registry import BUNDLED
from toys import ROOT

import icp
from icp.cli import main
from icp.data.formats import parquet
from icp.data.sources import celeba, cifar, facekit

pytestmark = pytest.mark.skipif(
    os.environ.get("ICP_TEST_SERVICES") != "1", reason="uses real services and your account: run `make test-services`"
)


@pytest.fixture
def repo():
    """A new name in the token's account. Whatever is made under it is deleted."""
    if not get_token():
        pytest.skip("needs a Hugging Face token that may write: run `hf auth login`")
    api = HfApi()
    name = f"{api.whoami()['name']}/icp-test-{uuid.uuid4().hex[:12]}"
    yield name
    for kind in ("model", "space"):
        api.delete_repo(name, repo_type=kind, missing_ok=True)


def wait_for(ready, minutes):
    deadline = time.monotonic() + 60 * minutes
    while not ready():
        assert time.monotonic() < deadline, f"not ready after {minutes} minutes"
        time.sleep(5)


def assert_it_answers(client, tmp_path):
    photo = handle_file(paint(tmp_path / "photo.png", 0))
    assert [each["title"] for each in client.predict(photo, api_name="/compare")["models"]] == ["ICP", "β-VAE"]
    _, details = client.predict(photo, api_name="/classify")
    assert "pretrained" in details["model"] and details["familiar"] is not None


def test_a_pushed_model_loads_whole(repo):
    main(["push", str(BUNDLED / "dsprites-2/icp-tc"), repo])
    ours, theirs = icp.load(BUNDLED / "dsprites-2/icp-tc"), icp.load(repo)
    torch.testing.assert_close(theirs.state_dict(), ours.state_dict(), rtol=0, atol=0)
    assert theirs.metrics == ours.metrics and HfApi().model_info(repo).private


def test_a_deployed_space_starts_and_answers(repo, tmp_path):
    deploy([repo, "--private", *([] if HfApi().whoami().get("isPro") else ["--zero-gpu"])])

    def running():
        stage = HfApi().get_space_runtime(repo).stage
        assert "ERROR" not in stage, stage
        return stage == "RUNNING"

    wait_for(running, 30)
    assert_it_answers(Client(repo, token=get_token(), verbose=False, analytics_enabled=False), tmp_path)


@pytest.mark.parametrize(
    ("name", "folder", "columns"),
    [
        (*celeba.HUB, {"image", "Smiling"}),
        *(
            (f"uoft-cs/cifar{each.classes}", each.hub_folder, {"img", each.label})
            for each in (cifar.TEN, cifar.HUNDRED)
        ),
    ],
)
def test_a_data_sets_first_file_has_what_is_read_of_it(name, folder, columns):
    files = HfApi().list_repo_files(name, repo_type="dataset")
    first = min(file for file in files if file.startswith(f"{folder}/") and file.endswith(".parquet"))
    assert columns <= set(parquet.schema(hf_hub_download(name, first, repo_type="dataset")).names)


def test_the_first_mesh_of_3d_faces_is_the_pinned_one():
    with urlopen(f"{facekit.URL}/{facekit.NEUTRAL}", timeout=60) as response:
        assert hashlib.sha256(response.read()).hexdigest() == facekit.SHA256[facekit.NEUTRAL]


def test_the_image_builds_starts_and_answers(tmp_path):
    def docker(*words, check=True):
        return subprocess.run(["docker", *map(str, words)], capture_output=True, text=True, check=check)

    if not shutil.which("docker") or docker("info", check=False).returncode:
        pytest.skip("needs a running Docker")
    name = f"icp-test-{uuid.uuid4().hex[:12]}"
    try:
        docker("build", "--tag", name, ROOT)
        docker("run", "--detach", "--name", name, "--publish", "127.0.0.1::7860", name)
        wait_for(lambda: "The app is at" in docker("logs", name).stdout, 5)
        url = f"http://{docker('port', name, 7860).stdout.split()[0]}"
        assert_it_answers(Client(url, verbose=False, analytics_enabled=False), tmp_path)
    finally:
        docker("rm", "--force", name, check=False)
        docker("rmi", name, check=False)
