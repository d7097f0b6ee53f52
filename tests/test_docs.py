import re
import shlex

import pytest
import tyro
from toys import ROOT

import icp
from icp.model.settings import Settings
from icp.training.options import Options, plan


def test_the_api_examples_run(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    assert len(examples) == 4
    exec("import torch; torch.manual_seed(0)\n" + "\n".join(examples), {})


@pytest.mark.parametrize("page", ["contributing", "metrics"])
def test_a_pages_one_example_runs(page):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    exec(example, {})


def test_the_training_commands_in_the_docs_are_valid():
    text = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    commands = re.findall(r"^ *icp train (.*)", text.replace("$b", "vgg16").replace("$d", "dsprites"), re.MULTILINE)
    assert len(commands) > 8
    for command in commands:
        recipe, *flags = shlex.split(command, comments=True)
        assert plan(recipe, tyro.cli(Options, args=flags))


def test_links_between_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "app/checkpoints").glob("*/*")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_a_bundled_models_command_gives_its_settings_today(folder):
    info = icp.load(folder).info
    _, _, recipe, *flags = shlex.split(info["run"]["command"])
    (each,) = plan(recipe, tyro.cli(Options, args=flags))
    assert each.settings == Settings.from_json(info["training"])
    assert info["run"]["command"] in (folder / "README.md").read_text()
