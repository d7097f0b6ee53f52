"""A file that a run keeps replacing is read as one whole save, never as parts of two."""

import subprocess
import sys

import torch

from icp.base.storage import read_tensors, write_tensors

SAVER = """
import itertools, os, sys
target, scratch, *saves = sys.argv[1:]
for save in itertools.cycle(saves):
    os.link(save, scratch)
    os.replace(scratch, target)
"""


def write(path, step):
    write_tensors(path, {"weight": torch.full((100,), step)}, {"step": step})


def test_a_file_is_read_whole_while_another_process_replaces_it(tmp_path):
    target, *saves = (tmp_path / f"{step}.safetensors" for step in range(3))
    for step, path in enumerate([target, *saves]):
        write(path, step)
    with subprocess.Popen([sys.executable, "-c", SAVER, target, tmp_path / "scratch", *saves]) as saver:
        try:
            last, changes = 0, 0
            while changes < 200:
                assert saver.poll() is None
                tensors, record = read_tensors(target, "")
                assert tensors["weight"].tolist() == [record["step"]] * 100
                last, changes = record["step"], changes + (record["step"] != last)
        finally:
            saver.kill()


def test_what_was_read_outlives_a_copy_over_the_file(tmp_path):
    for step in (1, 2):
        write(tmp_path / f"{step}.safetensors", step)
    tensors, _ = read_tensors(tmp_path / "1.safetensors", "")
    (tmp_path / "1.safetensors").write_bytes((tmp_path / "2.safetensors").read_bytes())
    assert tensors["weight"].tolist() == [1] * 100
