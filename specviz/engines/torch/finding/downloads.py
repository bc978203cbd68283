"""Downloads models, with progress and a prompt cancel."""

import io
import shutil
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from huggingface_hub import constants
from huggingface_hub.utils._xet import abort_xet_session
from huggingface_hub.utils.tqdm import tqdm

from specviz.engines.torch.finding import cache
from specviz.engines.torch.finding.hub import Source, download_sizes
from specviz.engines.torch.finding.listing import Commit
from specviz.engines.torch.finding.network import MAKE_ROOM, on_network
from specviz.errors import Cancelled, SpecvizError
from specviz.progress import Progress, Report, size_text

_XET_WAS_DISABLED = constants.HF_HUB_DISABLE_XET
"""The user's setting, which each download puts back. Two threads may be downloading at once."""


class Downloader:
    """Fetches what some sources lack, under one progress bar."""

    def __init__(self, sources: Iterable[Source], report: Report, cancel: threading.Event) -> None:
        self._total = sum({source.folder: source.download_bytes for source in sources}.values())
        self._fetched: set[Path] = set()
        self._done = 0
        self._report = report
        self._cancel = cancel

    def fetch(self, sources: Sequence[Source], *, weights: bool) -> None:
        """Download either the weights or the small files, which are enough to check a pair."""
        self._check_space(sources)
        for source in sources:
            for file, size in source.missing.items():
                if (file in source.weights) == weights and source.folder / file not in self._fetched:
                    self._fetch_file(source, file, size)
            cache.note_absent(source.folder, source.absent)
            if source.is_latest:
                cache.note_main(source.folder)

    def _fetch_file(self, source: Source, file: str, size: int) -> None:
        assert source.commit
        try:
            on_network(source.name, partial(self._download, source.commit, file, size), self._cancel)
        except (Cancelled, KeyboardInterrupt):
            _remove_partial_files()
            raise
        self._fetched.add(source.folder / file)
        self._done += size

    def _check_space(self, sources: Sequence[Source]) -> None:
        sizes = {source.folder / file: size for source in sources for file, size in source.missing.items()}
        needed = sum(size for path, size in sizes.items() if path not in self._fetched)
        folder = Path(constants.HF_HUB_CACHE).absolute()
        try:
            free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
        except (OSError, StopIteration):
            # The download itself will say what is wrong with the folder.
            return
        if needed > free:
            raise SpecvizError(
                f"Not enough disk space: the download of {' and '.join(download_sizes(sources))} takes "
                f"{size_text(needed)}, and {folder} has {size_text(free)} free. {MAKE_ROOM}"
            )

    def _download(self, commit: Commit, file: str, size: int) -> None:
        needs_xet = size > constants.MAX_HTTP_DOWNLOAD_SIZE
        most = 0

        def advance(received: int) -> None:
            nonlocal most
            if self._cancel.is_set():
                if needs_xet:
                    abort_xet_session()  # type: ignore[no-untyped-call]
                raise Cancelled
            # Xet reports to two bars: what has arrived, and what has been written.
            most = max(most, received)
            done = min(self._done + most, self._total)
            message = f"Downloading {commit.repository}: {size_text(done)} of {size_text(self._total)}"
            self._report(Progress(message, done, self._total, log=True))

        class Bar(tqdm):
            received = 0

            def __init__(self, **options: Any) -> None:
                super().__init__(file=io.StringIO(), disable=True)  # type: ignore[no-untyped-call]

            def update(self, n: float | None = 1) -> None:
                self.received += int(n or 0)
                advance(self.received)

        advance(0)
        # A plain HTTP transfer ends when its progress callback raises; Xet's runs in native code. But the
        # hub serves its very largest files through Xet alone.
        constants.HF_HUB_DISABLE_XET = not needs_xet
        try:
            commit.download(file, tqdm_class=Bar)
        finally:
            constants.HF_HUB_DISABLE_XET = _XET_WAS_DISABLED


def _remove_partial_files() -> None:
    """A stalled transfer cannot remove its own, and the hub's client never resumes or reuses one."""
    folder = Path(constants.HF_HUB_CACHE).resolve()
    with suppress(psutil.Error, OSError):
        for file in psutil.Process().open_files():
            if file.path.endswith(".incomplete") and Path(file.path).is_relative_to(folder):
                Path(file.path).unlink(missing_ok=True)
