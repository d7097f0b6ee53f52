"""Real processes that start in a second or two: each is forked from one that has already imported torch.

That one has no part of the project, and nothing that reads the Hub's environment variables.
"""

import gc
import multiprocessing
import os
import resource
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from subprocess import CompletedProcess

SLOW = ["torch._dynamo", "torchvision", "sklearn.cluster", "sklearn.linear_model", "scipy.stats", "matplotlib.figure"]
SLOW += ["matplotlib.backends.backend_agg", "sklearn.discriminant_analysis", "torch.utils.tensorboard", "tyro"]
SLOW += ["torch.distributed.algorithms.join", "pandas", "pyarrow.parquet", "fastapi", "uvicorn", "cv2", "h5py"]


class Forked:
    """`module.main(words)` in another process. Its `stdout` and `stderr` can be read at any time."""

    def __init__(self, module, *words, env=None, most_bytes=resource.RLIM_INFINITY):
        context, self.folder = multiprocessing.get_context("forkserver"), tempfile.TemporaryDirectory()
        context.set_forkserver_preload(SLOW)
        self.logs = [Path(self.folder.name, name) for name in ("out", "err")]
        for log in self.logs:
            log.touch()
        arguments = module, list(map(str, words)), dict(env or os.environ), self.logs, most_bytes
        self.process = context.Process(target=_run, args=arguments)
        self.process.start()

    @property
    def stdout(self):
        return self.logs[0].read_text()

    @property
    def stderr(self):
        return self.logs[1].read_text()

    def wait(self):
        self.process.join()
        with self.folder:
            return CompletedProcess([], self.process.exitcode, self.stdout, self.stderr)


def _run(module, words, env, logs, most_bytes):
    assert "huggingface_hub" not in sys.modules
    gc.freeze()  # or each collection would walk, and so copy, all that was inherited
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for number, log in enumerate(logs, 1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), number)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    try:
        import_module(module).main(words)
    finally:  # a plain interpreter shuts its pools down as it ends, where this one would wait for them
        for child in multiprocessing.active_children():
            child.terminate()
