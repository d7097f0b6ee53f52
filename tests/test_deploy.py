import os
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import PIL
import pytest
from app_fixtures import ROOT, open_tab, running, upload, visiting
from forked import Forked
from gradio_client import Client, handle_file
from hub_client import commands, unpack
from hub_server import HubServer, Repo
from huggingface_hub import RepoCard
from icp_app.deploy import main
from icp_app.registry import BUNDLED, ModelRegistry
from icp_app.server import TABS
from icp_app.teach_worker import METHODS, pack
from playwright.sync_api import expect
from toys import draw_discs

import icp
from icp.networks import pretrained
from icp.networks.pretrained import FILES


def deploy(hub, *flags, **env):
    return Forked("icp_app.deploy", *flags, env=hub.env(**env)).wait()


def test_an_uploaded_space_works_in_isolation_on_zero_gpu_with_local_and_hub_models(app_models, browser, tmp_path):
    run, space = app_models / "a/icp/seed-0", tmp_path / "space"
    with HubServer(tmp_path) as hub:
        icp.save_for_sharing(icp.load(run), tmp_path / "pushed")
        hub.repos["alice/faces"] = Repo(commits=[{each.name: each.read_bytes() for each in tmp_path.glob("pushed/*")}])
        done = deploy(hub, "alice/demo", "--zero-gpu", "--models", "alice/faces", app_models / "b")
        assert done.returncode == 0, done.stderr
        repo = hub.repos["spaces/alice/demo"]
        assert (repo.settings["sdk"], repo.settings["hardware"]) == ("gradio", "zero-a10g")
        assert not [name for name in repo.files if "/state/" in name or "/logs/" in name or name.endswith(".pyc")]
        card = RepoCard(repo.files["README.md"].decode()).data.to_dict()
        assert card["sdk_version"] == version("gradio") and card["models"] == ["alice/faces"]
        assert len(card["short_description"]) <= 60
        requirements = repo.files["requirements.txt"].decode().split()
        assert {"spaces", "torch<2.14"} < set(requirements) and "pytest" not in requirements
        unpack(repo.files, space)

        trunk = icp.load(BUNDLED / "cifar10-pretrained-v2/icp").trunk.repository
        hub.repos[trunk] = Repo(commits=[{name: pretrained.download(trunk, name).read_bytes() for name in FILES}])
        # -S leaves out .pth files, and with them this checkout. The real `spaces` reports to the loopback Hub.
        zero = {"SPACES_ZERO_GPU": "true", "SPACES_ZERO_DEVICE_API_URL": hub.endpoint, "HOME": str(tmp_path)}
        env = hub.env(PYTHONPATH=str(Path(PIL.__file__).parents[1]), **zero)
        with running([sys.executable, "-S", space / card["app_file"]], env, cwd=tmp_path) as url:
            client, image = Client(url, verbose=False, analytics_enabled=False), handle_file(run / "traversal.png")
            assert client.predict(image, api_name="/classify")[0]["label"] in ("red", "blue")
            assert [each["title"] for each in client.predict(image, api_name="/compare")["models"]] == ["ICP"]
            with visiting(browser, url) as page:
                use_every_tab(page, sorted(draw_discs(tmp_path / "discs", each=2).glob("*/*")))
        assert ("POST", "/startup-report") in hub.requests


def use_every_tab(page, pictures):
    tab = open_tab(page, "Teach")
    for number in range(2):
        upload(tab.locator(".class-card").nth(number), pictures[2 * number :][:2], tab)
    for name in TABS.keys() - {"Teach"}:
        expect(open_tab(page, name).locator("img:visible").first).to_be_visible()
        expect(page.locator("[role=alert]:visible:not(:empty)")).to_have_count(0)
    open_tab(page, "Teach").get_by_role("button", name="Learn").click()
    expect(tab.get_by_role("status")).to_have_text("Learned 2 classes.", timeout=300_000)
    upload(tab.locator(".trial"), pictures[0], tab)
    expect(tab.locator(".bars").first).to_be_visible()


@pytest.fixture(scope="module")
def deployed(app_models, tmp_path_factory):
    """Many deploys to one Hub: by each Space's name, its repository if it has one, and how the command ended."""
    root = tmp_path_factory.mktemp("deploys")
    local = app_models / "b/icp/seed-0"
    taught = root / "my taught classes.zip"
    taught.write_bytes(pack([icp.load(app_models / "b" / method / "seed-0") for method in METHODS]))
    shutil.copytree(app_models / "b", root / "half")
    (root / "half/icp/seed-0/model.safetensors").write_text("cut short")
    (root / "damaged.zip").write_text("cut short")
    flags = {
        "ours": ["--sdk", "docker", "--models", local],
        "open": ["--models", local],
        "open-but-private": ["--private", "--models", local],
        "other": ["--models", local],
        "new": ["--models", local],
        "new-public": ["--public", "--models", local],
        "bundled": ["--models", "bundled:cifar10"],
        "needs-secret": ["--models", "alice/secret"],
        "zip": ["--models", taught],
        "half": ["--models", root / "half"],
        "damaged": ["--models", root / "damaged.zip"],
    }
    earlier = {"icp_app/cli.py": b"", "models/9/old/config.json": b"", "notes.md": b"mine"}
    weights = {name: (local / name).read_bytes() for name in ("config.json", "model.safetensors")}
    with HubServer(root) as hub:
        hub.repos |= {
            "spaces/alice/ours": Repo(private=True, commits=[earlier]),
            "spaces/alice/open": Repo(),
            "spaces/alice/open-but-private": Repo(),
            "spaces/alice/other": Repo(commits=[{"app.py": b"mine"}]),
            "alice/secret": Repo(private=True, commits=[weights]),
        }
        ends = commands(hub, *(["icp-deploy", f"alice/{name}", *words] for name, words in flags.items()))
    return {name: (hub.repos.get(f"spaces/alice/{name}"), end) for name, end in zip(flags, ends, strict=True)}


def test_deploying_again_removes_stale_models_and_keeps_the_owners_files(deployed):
    files = deployed["ours"][0].files
    assert "models/9/old/config.json" not in files and {"notes.md", "Dockerfile"} < set(files)


@pytest.mark.parametrize(
    ("name", "private", "words"),
    [
        ("new", True, "Created alice/new as a private Space"),
        ("zip", True, "/spaces/alice/zip/settings"),
        ("needs-secret", True, "the secret HF_TOKEN"),
        ("new-public", False, "as a public Space"),
        ("bundled", False, "as a public Space"),
        ("ours", True, "stays private"),
        ("open", False, "stays public"),
    ],
)
def test_a_new_space_with_the_users_models_is_private_unless_asked(deployed, name, private, words):
    repo, end = deployed[name]
    assert end.status == 0 and words in end.said
    assert repo.private == private and "app.py" in repo.files
    assert ("the names of its classes: 'blue', 'red'" in end.said) == (name in ("new-public", "open"))


def test_a_private_space_is_never_put_in_a_public_one(deployed):
    repo, end = deployed["open-but-private"]
    assert end.status == 2 and "exists and is public" in end.said and not repo.commits


def test_another_apps_space_is_left_alone(deployed):
    repo, end = deployed["other"]
    assert end.status == 2 and "alice/other holds files" in end.said and repo.commits == [{"app.py": b"mine"}]


def test_a_space_carries_the_model_of_teachs_zip_and_nothing_of_its_path(deployed, tmp_path):
    files = deployed["zip"][0].files
    assert b"['--models', 'models/1']" in files["app.py"]
    assert not [name for name, content in files.items() if b"my taught" in name.encode() + content]
    unpack(files, tmp_path)
    model = ModelRegistry([str(tmp_path / "models/1")]).entries()[0].model
    assert model.labels == ["blue", "red"] and model.learned_from is None


@pytest.mark.parametrize(("name", "cause"), [("half", "does not open"), ("damaged", "is damaged")])
def test_a_source_that_does_not_open_is_refused(deployed, name, cause):
    repo, end = deployed[name]
    assert end.status == 2 and cause in end.said and repo is None


def test_refusals_are_explained_and_upload_nothing(app_models, tmp_path):
    with HubServer(tmp_path, payment_required=True) as hub:
        for env, words in (
            ({}, ("402", "paid plan", "--zero-gpu", "verified", "30 days")),
            ({"HF_TOKEN": ""}, ("hf auth login",)),
        ):
            done = deploy(hub, "alice/demo", "--models", app_models / "b", **env)
            assert done.returncode == 2 and all(word in done.stderr for word in words)
            assert "Traceback" not in done.stderr and not hub.repos


def test_both_dockerfiles_use_cpu_torch_uid_1000_and_port_7860(app_models, tmp_path):
    main(["alice/demo", "--sdk", "docker", "--out", str(tmp_path), "--models", str(app_models / "b")])
    assert RepoCard.load(tmp_path / "README.md").data["app_port"] == 7860
    assert icp.load(tmp_path / "models/1/b/icp/seed-0").learned_from is None
    for folder in (ROOT, tmp_path):
        text = (folder / "Dockerfile").read_text()
        assert all(words in text for words in ("whl/cpu", "USER 1000", "EXPOSE 7860", "GRADIO_SERVER_NAME=0.0.0.0"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["alice/demo"], "not empty"),
        (["demo"], "USER/SPACE"),
        (["a/b", "--public", "--private"], "not both"),
        (["a/b", "--sdk", "docker", "--zero-gpu"], "only Gradio"),
    ],
)
def test_mistakes_exit_2_and_leave_a_users_folder_alone(flags, cause, tmp_path, capsys):
    (tmp_path / "app.py").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main([*flags, "--out", str(tmp_path)])
    assert cause in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["app.py"] and (tmp_path / "app.py").read_text() == "mine"
