import functools
import json
import re
import runpy
import shlex
import shutil

import pytest
import tyro
from portraits import portrait
from toys import ROOT, blocks, draw_discs, plan

import icp
from icp.cli import COMMANDS, main
from icp.cli.flags import Flags, typed_flags
from icp.config.schema import TrainConfig

PAGES = [page.stem for page in (ROOT / "docs").glob("*.md")]
WITH_PYTHON = ["api", "attributes", "classifying", "contributing", "editing", "metrics"]


def commands(page):
    lines = "".join(blocks(page, "")).replace("$b", "vgg16").replace("$d", "dsprites").replace("[--private]", "")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)^ *icp (.*)", lines)]


@pytest.fixture
def desk(monkeypatch, tmp_path):
    """A folder with all that the examples take for granted."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "app").symlink_to(ROOT / "app")
    (tmp_path / "pets").symlink_to(draw_discs(tmp_path / "photos", each=4))
    for name, picture in zip(["rex", *"abcdef"], sorted(tmp_path.glob("photos/*/*")), strict=False):
        shutil.copy(picture, f"{name}.jpg")
    portrait().save("me.jpg")
    return tmp_path


def test_every_page_with_python_is_run_somewhere():
    elsewhere = {"app": "test_app_api", "data": "test_data_factors"}  # they need the running app, and all of dSprites
    assert {page for page in PAGES if blocks(page)} == {*WITH_PYTHON, *elsewhere}
    assert all(f'blocks("{page}")' in (ROOT / f"tests/{file}.py").read_text() for page, file in elsewhere.items())


@pytest.mark.parametrize("page", WITH_PYTHON)
def test_the_python_examples_run(page, desk):
    exec("import icp, torch; torch.manual_seed(0)\n" + "\n".join(blocks(page)), {})


def test_the_notebook_runs(desk):
    cells, found = json.loads((ROOT / "docs/tour.ipynb").read_text())["cells"], {}
    for cell in cells:
        exec("".join(cell["source"]) if cell["cell_type"] == "code" else "", found)
    assert found["scores"]["linear_probe"] > 0.9 and [path.exists() for path in found["files"]] == [True, True]


@pytest.mark.parametrize("page", ["runs", "classifying", "editing", "training", "without-labels"])
def test_the_commands_run_on_a_small_scale(page, desk, monkeypatch):
    """Every data set is the toy one here, and a run has a few steps."""
    real = icp.data.load_as
    monkeypatch.setattr(icp.data, "load_as", lambda name, path, *rest: real("folder", desk / "photos", *rest))
    if page == "training":  # its first command has no `icp`, and is tested in test_resume
        shutil.copytree(ROOT / "app/checkpoints/dsprites-2/icp-tc", "runs/celeba/icp/seed-0")
    for text in blocks(page, "toml"):
        (desk / text.split()[1]).write_text(text)
    for words in commands(page):
        small = ["--steps", "2" if "--extend" in words else "1", "--image-size", "8", "--seed", "0"]
        main(words + small * (words[0] == "train"))


def test_all_other_commands_are_valid(monkeypatch):
    for name, command in COMMANDS.items():
        monkeypatch.setitem(COMMANDS, name, functools.wraps(command)(lambda *_, **__: None))
    for words in (words for page in set(PAGES) - {"runs", "without-labels"} for words in commands(page)):
        main(words)
        assert words[0] != "train" or plan(words[1], **typed_flags(tyro.cli(Flags, args=words[2:])))


def test_the_page_of_settings_is_what_the_code_declares():
    generator = runpy.run_path(str(ROOT / "docs/make_settings.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "run `make docs`"


def test_links_between_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, *link) for page in pages for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text())]
    assert links
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), (page, path)
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w\- ]", "", each).replace(" ", "-") for each in headings], (page, path)


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "app/checkpoints").glob("*/*")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_a_bundled_models_command_gives_its_settings_today(folder):
    info = icp.load(folder).info
    if benchmark := re.match(r"python -m benchmarks\.(\w+)", info["run"]["command"]):  # it holds the settings itself
        assert (ROOT / f"benchmarks/{benchmark[1]}.py").exists()
        return
    _, _, recipe, *flags = shlex.split(info["run"]["command"].rpartition(" && ")[2])
    (each,) = plan(recipe, **typed_flags(tyro.cli(Flags, args=flags)))
    saved = TrainConfig.from_json(info["training"])
    assert each.config.parts == saved.parts and each.config.full_weight_step == saved.full_weight_step
    spelled_otherwise = {"z_width", "y_width", "unrecorded", "full_weight_after", "full_weight_from"}
    assert set(each.config.differences(saved)) <= {"earlier", "prior_steps", *spelled_otherwise}
    assert info["run"]["command"] in (folder / "README.md").read_text()
