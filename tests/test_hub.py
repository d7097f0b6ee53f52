"""Repositories: who may push, where a model lands, and loading it by its id. test_shared_copy has what it holds."""

from pathlib import Path

import pytest
from hub_client import commands
from hub_server import READ_TOKEN, SCOPED_TOKEN, HubServer, Repo
from toys import draw_discs

import icp
from icp.publishing.pushing import repo_ids

THEIRS = {"config.json": b'{"model_type": "bert"}', "model.safetensors": b"weights", "README.md": b"# My paper"}


@pytest.fixture
def hub(tmp_path):
    with HubServer(tmp_path) as server:
        yield server


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """A command whose two runs are complete, so that running it again only pushes."""
    from icp.cli import main

    root = tmp_path_factory.mktemp("pushed")
    words = ["train", "folder", "--data", draw_discs(root / "discs", each=6), "--out", root / "my runs", "--classify"]
    words += ["--steps", 2, "--image-size", 8]
    main(list(map(str, words)))
    return ["icp", *words]


@pytest.fixture(scope="module")
def model(training):
    return training[training.index("--out") + 1] / "icp/seed-0"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def refused(end, *phrases):
    return end.status == 2 and all(phrase in end.said for phrase in phrases)


@pytest.fixture(scope="module")
def pushed(model, tmp_path_factory):
    """Many pushes to one Hub: by each name, its repository if it has one, and how the command ended."""
    earlier = {name: (model / name).read_bytes() for name in ("config.json", "model.safetensors", "README.md")}
    earlier |= {"prior.safetensors": b"stale", "traversal.png": b"stale", "notes.md": b"mine"}
    cases = {
        "new": (None, []),
        "new-private": (None, ["--private"]),
        "new-public": (None, ["--public"]),
        "both": (None, ["--public", "--private"]),
        "closed": (Repo(private=True), ["--public"]),
        "open": (Repo(), []),
        "open-but-private": (Repo(), ["--private"]),
        "ours": (Repo(private=True, commits=[earlier]), []),
        "bert": (Repo(commits=[THEIRS]), []),
        "no-config": (Repo(commits=[{"model.safetensors": b"weights"}]), []),
        "no-json": (Repo(commits=[THEIRS | {"config.json": b"\xff"}]), []),
        "blank": (Repo(commits=[{".gitattributes": b"", "README.md": b"---\nlicense: mit\n---\n"}]), []),
        "written": (Repo(commits=[{"README.md": b"# My paper"}]), []),
    }
    with HubServer(tmp_path_factory.mktemp("hub")) as hub:
        hub.repos |= {f"alice/{name}": repo for name, (repo, _) in cases.items() if repo}
        ends = commands(hub, *(["icp", "push", model, f"alice/{name}", *flags] for name, (_, flags) in cases.items()))
    return {name: (hub.repos.get(f"alice/{name}"), end) for name, end in zip(cases, ends, strict=True)}


@pytest.mark.parametrize(
    ("name", "private", "words"),
    [
        ("new", True, "Created alice/new as a private repository"),
        ("new-private", True, "/alice/new-private/settings"),
        ("new-public", False, "as a public repository"),
        ("closed", True, "stays private"),
        ("open", False, "stays public"),
    ],
)
def test_a_new_repository_is_private_unless_asked_and_an_old_one_stays_as_it_is(pushed, name, private, words):
    repo, end = pushed[name]
    assert end.status == 0 and words in end.said
    assert repo.private == private
    assert [set(files) for files in repo.commits] == [{"config.json", "model.safetensors", "metrics.json", "README.md"}]
    assert ("the names of its classes: 'blue', 'green', 'red'" in end.said) == (not private)


def test_a_private_push_never_lands_in_a_public_repository(pushed):
    repo, end = pushed["open-but-private"]
    assert refused(end, "is public") and not repo.commits
    repo, end = pushed["both"]
    assert refused(end, "not both") and repo is None


def test_a_second_push_removes_the_earlier_models_files_and_keeps_the_owners(pushed):
    before, after = pushed["ours"][0].commits
    assert after.keys() == {"config.json", "model.safetensors", "metrics.json", "README.md", "notes.md"}
    assert after["notes.md"] == b"mine" and after["model.safetensors"] != before["model.safetensors"]


@pytest.mark.parametrize("name", ["bert", "no-config", "no-json"])
def test_what_is_not_an_icp_model_is_never_replaced(pushed, name):
    repo, end = pushed[name]
    assert refused(end, "not an ICP model") and len(repo.commits) == 1


def test_the_card_replaces_a_blank_readme_but_not_the_owners_writing(pushed):
    assert b"library_name: icp" in pushed["blank"][0].files["README.md"]
    repo, end = pushed["written"]
    assert repo.files["README.md"] == b"# My paper" and "model.safetensors" in repo.files
    assert "keeps its own README.md" in end.said


def test_several_runs_get_suffixes_for_what_sets_them_apart():
    def ids(*folders):
        return list(repo_ids("a/b", list(map(Path, folders))).values())

    assert ids("icp/seed-0") == ["a/b"]
    assert ids("icp/seed-0", "vae/seed-0") == ["a/b-icp", "a/b-vae"]
    assert ids("out/beta-1/icp/seed-0", "out/beta-2/icp/seed-1") == ["a/b-beta-1-seed-0", "a/b-beta-2-seed-1"]


@pytest.fixture(scope="module")
def suffixed(training, tmp_path_factory):
    """For each name that is given to --push-to-hub: whether each repository with a model is private, and the end."""
    cases = {
        "new": ({}, []),
        "asked": ({}, ["--public"]),
        "closed": ({"": Repo(private=True)}, ["--public"]),
        "open": ({"": Repo()}, []),
        "mixed": ({"": Repo(private=True), "-baseline": Repo()}, ["--public"]),
        "earlier": ({"-icp": Repo()}, []),
        "taken": ({"-baseline": Repo(private=True, commits=[{"pytorch_model.bin": b""}])}, []),
    }
    with HubServer(tmp_path_factory.mktemp("hub")) as hub:
        for name, (repos, _) in cases.items():
            hub.repos |= {f"alice/{name}{suffix}": repo for suffix, repo in repos.items()}
        lines = ([*training, "--push-to-hub", f"alice/{name}", *flags] for name, (_, flags) in cases.items())
        ends = commands(hub, *lines)
    models = {key: repo.private for key, repo in hub.repos.items() if "config.json" in repo.files}
    return {
        name: ({key: private for key, private in models.items() if key.startswith(f"alice/{name}")}, end)
        for name, end in zip(cases, ends, strict=True)
    }


@pytest.mark.parametrize(("name", "private"), [("new", True), ("asked", False), ("closed", True), ("open", True)])
def test_suffixed_repositories_are_public_only_if_that_is_asked_and_the_given_name_is(suffixed, name, private):
    models, end = suffixed[name]
    assert end.status == 0
    assert models == {f"alice/{name}-icp": private, f"alice/{name}-baseline": private}


@pytest.mark.parametrize(
    ("name", "cause"), [("mixed", "alice/mixed is private"), ("earlier", "add --public"), ("taken", "not an ICP model")]
)
def test_a_suffixed_repository_that_is_too_public_or_taken_is_refused_before_training(suffixed, name, cause):
    models, end = suffixed[name]
    assert refused(end, cause) and not models and "already complete" not in end.said


def test_a_failed_push_has_listed_what_it_reveals_loses_nothing_and_says_how_to_retry(hub, model):
    before = contents(model)
    hub.fail_commits = True
    (end,) = commands(hub, ["icp", "push", "my runs/icp/seed-0", "alice/m", "--public"], cwd=model.parents[2])
    assert refused(end, "anyone will be able to see", "The commit was refused", "untouched")
    assert "icp push 'my runs/icp/seed-0' alice/m --public" in end.said
    assert contents(model) == before and not hub.repos["alice/m"].commits


def test_only_a_models_own_files_are_downloaded_and_then_it_needs_no_network(hub, model):
    files = {name: data for name, data in contents(model).items() if "/" not in name}
    hub.repos["alice/m"] = Repo(commits=[files | {"code.py": b"", "state/config.json": b"{}"}])
    hub.repos["alice/secret"] = Repo(private=True, commits=[files])
    hub.repos["alice/foreign"] = Repo(commits=[{"pytorch_model.bin": b""}])
    names = ("m", "nothing", "secret", "foreign")
    found, unknown, private, foreign = commands(hub, *(["locate", f"alice/{name}"] for name in names), HF_TOKEN="")
    assert contents(found.said) == files and icp.load(found.said).labels == ["blue", "green", "red"]
    assert refused(unknown, "spelling") and refused(private, "hf auth login") and refused(foreign, "not an ICP model")

    hub.requests.clear()
    cached, uncached = commands(hub, ["locate", "alice/m"], ["locate", "alice/other"], HF_HUB_OFFLINE="1")
    assert cached == found and refused(uncached, "not cached", "HF_HUB_OFFLINE") and not hub.requests
    hub.stop()
    lines = ["locate", "alice/m"], ["locate", "alice/other"], ["icp", "push", model, "alice/m"]
    cached, uncached, push = commands(hub, *lines)
    assert cached == found and refused(uncached, "not cached", "network") and refused(push, "Could not reach")


def test_local_names_never_touch_the_network(hub, model, tmp_path):
    (tmp_path / "runs/good").mkdir(parents=True)
    typos = ["./x", str(tmp_path / "x"), "a/b/c", "runs/typo", "typo", "../x", "~/no-such-model", "a/b/", ""]
    good, file, state, *ends = commands(
        hub,
        ["locate", "runs/good"],
        ["locate", model / "config.json"],
        ["icp", "push", model / "state", "alice/m"],
        ["locate-path", "alice/m"],
        *(["locate", name] for name in typos),
        cwd=tmp_path,
    )
    assert good.said == "runs/good" and refused(file, "is a file") and refused(state, "no config.json")
    assert all(refused(end, "no such folder") for end in ends), ends
    assert not hub.requests


def test_access_is_checked_without_creating_anything(hub):
    ids = ["alice/m", "Alice/m", "lab/m", "club/m", "bob/m", "m", "a/b/c"]
    ends = commands(hub, *(["check-access", each] for each in ids))
    assert [end.status for end in ends[:3]] == [0, 0, 0]
    assert all(refused(end, "may not write", "alice/m") for end in ends[3:5])
    assert all(refused(end, "USER/NAME") for end in ends[5:])
    assert not hub.repos


@pytest.mark.parametrize(
    ("token", "cause"),
    [("", "there is none"), ("hf_wrong", "did not accept"), (READ_TOKEN, "read-only"), (SCOPED_TOKEN, "fine-grained")],
)
def test_a_bad_token_is_named_and_a_fine_grained_one_may_write_where_it_is_granted(hub, model, token, cause):
    push, granted = commands(hub, ["icp", "push", model, "alice/m"], ["check-access", "alice/granted"], HF_TOKEN=token)
    assert refused(push, cause, "hf auth login") and not hub.repos
    assert (granted.status == 0) == (token == SCOPED_TOKEN)
