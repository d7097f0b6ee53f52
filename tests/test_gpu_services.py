"""The files of docs/gpus.md, as far as they run without Colab, Slurm or the Hub's Jobs."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import tyro
from forked import Forked
from hub_server import WRITE_TOKEN, HubServer
from toys import ROOT, draw_discs

from icp.cli.flags import Flags, typed_flags
from icp.config.request import make_request

FILES = ROOT / "docs/gpus"
SAVES_SLOWLY = """trap 'sleep 0.2; echo saved; exit 143' TERM
echo "$@"
[ -n "$FINISHES" ] || while :; do sleep 0.02; done"""


def programs(folder, **scripts):
    """A PATH with these stand-ins."""
    for name, text in scripts.items():
        (folder / name).write_text(f"#!/bin/bash\n{text}\n")
        (folder / name).chmod(0o755)
    return os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])


def test_a_slurm_job_saves_before_it_is_requeued_and_an_array_covers_a_study(tmp_path):
    from icp.training.study import STUDIED

    path = programs(tmp_path, icp=SAVES_SLOWLY, scontrol='echo scontrol "$@"')
    command, env = ["bash", FILES / "slurm.sh", "study", "dsprites"], os.environ | {"PATH": path, "SLURM_JOB_ID": "7"}
    for number, after in ((signal.SIGUSR1, "saved\nscontrol requeue 7\n"), (signal.SIGTERM, "saved\n")):
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as job:
            assert job.stdout.readline() == "study dsprites --device cuda\n"
            job.send_signal(number)
            assert (job.stdout.read(), job.wait()) == (after, 143)
    tasks = [env | {"FINISHES": "1", "SLURM_ARRAY_TASK_ID": str(task)} for task in range(len(STUDIED))]
    said = [subprocess.check_output(command, env=each, text=True) for each in tasks]
    assert said == [f"study dsprites --method {method} --device cuda\n" for method in STUDIED]


@pytest.mark.parametrize("typed", ["train celeba --device cpu", "train celeba --device=auto", "report runs"])
def test_a_slurm_job_adds_no_device_to_a_command_that_has_or_takes_none(typed, tmp_path):
    env = os.environ | {"PATH": programs(tmp_path, icp='echo "$@"')}
    assert subprocess.check_output(["bash", FILES / "slurm.sh", *typed.split()], env=env, text=True) == f"{typed}\n"


def test_the_hubs_client_takes_the_job_with_its_token_as_a_secret(tmp_path):
    with HubServer(tmp_path) as hub:
        command = ["bash", FILES / "job.sh", "git+file:///icp", "alice/faces", "--seed", "1"]
        subprocess.run(command, env=hub.env(PATH=programs(tmp_path)), check=True)
    (job,) = hub.jobs
    words = job["command"]
    assert job["secrets"] == {"HF_TOKEN": WRITE_TOKEN} and "git+file:///icp" in words[: words.index("icp")]
    asked = make_request("celeba", typed_flags(tyro.cli(Flags, args=words[words.index("celeba") + 1 :])))
    assert (asked.max_time, asked.push_to_hub, asked.seed) == ("1h", "alice/faces", (1,))
    assert asked.device == "cuda"
    assert job["timeoutSeconds"] > 3_600


def main(words):
    """The notebook, in a process that knows only the loopback Hub. Its form is filled in, and its runs are tiny."""
    from icp.cli import main as icp

    colab = sys.modules["google.colab"] = mock.Mock(**{"userdata.get.return_value": WRITE_TOKEN})
    form = {"REPOSITORY": "alice/faces", "RECIPE": "folder", "DATA": words[0], "OUT": words[1], "PRESET": "quick"}
    small, names = ["--steps", "2", "--image-size", "8", "--batch-size", "4", "--method", "icp"], {}
    with mock.patch("icp.publishing.saved.model_plots", lambda model: {}):
        for cell in json.loads((FILES / "colab.ipynb").read_text())["cells"]:
            text = "".join(cell["source"]) if cell["cell_type"] == "code" else ""
            if text.startswith("!icp"):
                command = text.format(**names)
                assert "--device cuda" in command
                icp(shlex.split(command.replace("--device cuda", "--device cpu"))[1:] + small)
            elif not text.startswith("%pip"):
                exec(text, names)
                names |= form
    assert colab.output.serve_kernel_port_as_iframe.call_args.args == (7860,)


def test_the_colab_notebook_plans_trains_pushes_and_starts_the_app(tmp_path):
    data, out = draw_discs(tmp_path / "my photos", each=4), tmp_path / "out"
    with HubServer(tmp_path) as hub:
        env = hub.env(HF_TOKEN="", PATH=programs(tmp_path, **{"icp-app": 'echo "$@"'}))
        done = Forked(__name__, data, out, env=env).wait()
    assert done.returncode == 0, done.stderr
    assert "A dry run" in done.stdout and f"--models {out} --port 7860" in done.stdout
    assert "model.safetensors" in hub.repos["alice/faces"].files
