"""Getting a model's pretrained trunk in the background, so that the page can show how far it has come."""

import threading
import time

import icp

PATIENCE = 2.0  # seconds that a visitor waits for a download, before being shown its progress
RETRY_AFTER = 30.0


class Download:
    """`share` of the trunk has arrived. `error` says why it could not be had."""

    def __init__(self, model: icp.Model) -> None:
        self.share, self.error, self.ended = 0.0, "", 0.0
        self._thread = threading.Thread(target=self._fetch, args=[model], daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def wait(self, seconds: float | None) -> None:
        self._thread.join(seconds)

    def _fetch(self, model: icp.Model) -> None:
        assert model.trunk
        try:
            model.trunk.fetch(lambda share: setattr(self, "share", share))
        except icp.UserError as error:
            self.error = str(error)
        self.ended = time.monotonic()


_DOWNLOADS: dict[object, Download] = {}
_STARTING = threading.Lock()


def obstacle(model: icp.Model, patient: bool = False) -> Download | None:
    """None if the model can answer now. Otherwise its trunk's download, which is under way or has failed."""
    if not model.trunk:
        return None
    with _STARTING:
        download = _DOWNLOADS.get(model.trunk)
        if new := download is None or bool(download.error and time.monotonic() - download.ended > RETRY_AFTER):
            download = _DOWNLOADS[model.trunk] = Download(model)
    assert download
    download.wait(None if patient or model.trunk.ready else PATIENCE * new)
    return download if download.running or download.error else None
