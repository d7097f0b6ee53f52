"""Every command, on a tiny model of every task: it works, or it refuses with a reason."""

import re
from contextlib import chdir

import pytest
from forked import Forked
from hub_server import HubServer
from PIL import Image, ImageOps
from stored import unpack, write_discs

from icp.cli import main

TINY = "train folder --data discs --method icp --image-size 16 --z-width 4 --y-width 4 --batch-size 8 --steps 4"
TRAINING = {
    "reconstruct": f"{TINY} --preset quick",
    "classify": f"{TINY} --classify",
    "embed": f"{TINY} --task embed",
}
TASKS = set(TRAINING)
PICTURE = "discs/red/000.bmp"

# A command's arguments, and the tasks for which it works. It must refuse the others.
COMMANDS = {
    "add-prior": ("{model} --out {out} --data discs --steps 2", {"reconstruct"}),
    "add-outliers": ("{model} --out {out} --data discs --outliers others", {"classify"}),
    "evaluate": ("{model} --data discs --split test", TASKS),
    "traverse": ("{model} --out {out}.png", {"reconstruct"}),
    "classify": (f"{{model}} {PICTURE}", {"classify"}),
    "reconstruct": (f"{{model}} {PICTURE} --out {{out}}", {"reconstruct"}),
    "edit": (f"{{model}} {PICTURE} --out {{out}} --set red=-1", {"reconstruct"}),
    "sample": ("{model} --out {out} --count 2", {"reconstruct"}),
    "encode": ("{model} --data discs --out {out}.npz", TASKS),
    "neighbours": (f"{{model}} {PICTURE} discs/blue", TASKS),
    "export": ("{model} --out {out}", TASKS),
    "report": ("{task} --out {out}", TASKS),
    "study": ("folder --data discs --task {task} --out {out}", set()),  # these pictures have no known factors
    "models": ("", TASKS),
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """It has `discs`, `others`, and each task's runs under the task's name."""
    root = tmp_path_factory.mktemp("commands")
    write_discs(root / "discs")
    (root / "others").mkdir()
    for path in sorted((root / "discs/red").iterdir())[:60]:
        ImageOps.invert(Image.open(path)).save(root / "others" / path.name)
    with chdir(root):
        for task, command in TRAINING.items():
            main([*command.split(), "--out", task])
    return root


def test_no_command_is_left_out(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    listed = re.search(r"\{(.*?)\}", "".join(capsys.readouterr().out.split())).group(1)
    assert set(listed.split(",")) == {"train", "push", *COMMANDS}


@pytest.mark.parametrize("task", TRAINING)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_works_or_refuses_with_a_reason(command, task, root, tmp_path, monkeypatch, capsys):
    arguments, serves = COMMANDS[command]
    values = {"task": task, "model": f"{task}/icp/seed-0", "out": tmp_path / "out"}
    if (command, task) == ("edit", "reconstruct"):  # four steps learn no edit
        values["model"] = unpack("3/prior", tmp_path / "stored")
    words = [command, *(word.format(**values) for word in arguments.split())]
    monkeypatch.chdir(root)
    if task in serves:
        main(words)
        written = [*tmp_path.glob("out.*"), *tmp_path.glob("out/*")]
        assert written if "--out" in words else capsys.readouterr().out
    else:
        with pytest.raises(SystemExit) as refusal:
            main(words)
        assert refusal.value.code == 2
        assert re.search(r"(?m)^icp: (\S+ ){5}", capsys.readouterr().err)  # a sentence of ours, and no usage text


@pytest.mark.parametrize("task", TRAINING)
def test_push_uploads_the_model(task, root, tmp_path):
    """The Hub's client reads its address on import, so this command has a process of its own."""
    with HubServer(tmp_path) as hub:
        done = Forked("icp.cli", "push", root / task / "icp/seed-0", "alice/model", env=hub.env()).wait()
        assert done.returncode == 0, done.stderr
        assert "model.safetensors" in hub.repos["alice/model"].files


def test_a_report_has_a_row_for_each_task(root, tmp_path, capsys):
    main(["report", str(root), "--out", str(tmp_path)])
    printed = capsys.readouterr()
    assert "Left out" not in printed.err
    assert all(heading in printed.out for heading in ("SSIM", "accuracy", "views matched"))
    assert len((tmp_path / "runs.csv").read_text().splitlines()) == 1 + len(TASKS)
