"""The installed package works away from the checkout. It borrows the dependencies that are already installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from app_fixtures import ROOT, draw_photos, running
from icp_app.photos.examples import photo
from PIL import Image
from portraits import difference
from toys import blocks

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
(THREE_LINES,) = blocks("../README")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def names_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found}


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_edits_trains_and_serves(route, tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    for name in ("icp", "app"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "requirements.txt", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if route == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            run(*git, *words)
        package = f"git+{source.as_uri()}"
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", target, package)
    assert names_in(target / "icp") == names_in(source / "icp")
    assert names_in(target / "icp_app") == names_in(source / "app")
    if route == "git":  # the same files as the wheel's, which are run below
        return
    shutil.rmtree(source)

    # -S leaves out .pth files, and with them this checkout.
    python = [sys.executable, "-S"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(target), str(Path(Image.__file__).parents[1])])}
    photo("Grace Hopper").picture.save(tmp_path / "me.jpg", quality=95)
    alone = "import sys; assert not {'gradio', 'tyro'} & set(sys.modules)"
    run(*python, "-c", THREE_LINES + alone, env=env, cwd=tmp_path)
    changed = difference(Image.open(tmp_path / "edited.jpg"), Image.open(tmp_path / "me.jpg"))
    assert changed[170:290, 190:340].mean() > 3 and changed[470:].mean() < 0.5  # the face, and the jacket
    flags = ["--data", draw_photos(tmp_path / "photos"), "--out", "runs", "--method", "icp", "--image-size", "16"]
    run(*python, target / "bin/icp", "train", "folder", *flags, "--steps", "2", env=env, cwd=tmp_path)
    with running([*python, target / "bin/icp-app", "--models", "runs"], env, cwd=tmp_path) as url:
        assert b"Drag a slider" in urlopen(url).read()
