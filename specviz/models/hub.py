"""Finds a model by its name, and downloads it with progress and a prompt cancel."""

import errno
import io
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils.tqdm import tqdm

from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.models.folders import WEIGHTS, WEIGHTS_INDEX, cached_folder, missing_file
from specviz.models.progress import Progress, Report, size_text

_T = TypeVar("_T")
_TIMEOUT_SECONDS = 20
_SMALL_FILES = ("*.json", "merges.txt", "vocab.txt", "*.model", "*.jinja")


@dataclass(frozen=True)
class Source:
    """Where a model is, or will be once `missing` has been downloaded."""

    name: str
    """The name to show and to record: never a local path."""
    folder: Path
    revision: str | None = None
    missing: dict[str, int] = field(default_factory=dict)
    """File names and their sizes in bytes."""

    @property
    def download_bytes(self) -> int:
        return sum(self.missing.values())


def download_sizes(sources: Iterable[Source]) -> dict[str, int]:
    """Bytes by name, for each model that is not all here yet."""
    return {source.name: source.download_bytes for source in sources if source.missing}


def locate(name: str, cancel: threading.Event) -> Source:
    """Find a folder, a cached model or a hub model. Only the last needs the network."""
    try:
        folder = Path(name).expanduser()
        if folder.exists():
            return _local(folder)
        cached = cached_folder(name)
    except (OSError, RuntimeError, ValueError):
        raise SpecvizError(
            f"“{name}” is neither a folder nor a hub name. Give a model's folder, or a name such as "
            "HuggingFaceTB/SmolLM2-135M-Instruct."
        ) from None
    if cached:
        return Source(name, cached, cached.name)
    return _on_network(name, partial(_remote, name), cancel)


def _local(folder: Path) -> Source:
    if not folder.is_dir():
        raise SpecvizError(f"“{folder}” is a file. Give the folder that holds config.json and {WEIGHTS}.")
    if lacking := missing_file(folder):
        raise SpecvizError(
            f"The folder “{folder}” has no {lacking}. Choose a folder that holds a whole transformers "
            "model: its config, its tokenizer and safetensors weights."
        )
    folder = folder.resolve()
    return Source(folder.name, folder)


def _remote(name: str) -> Source:
    info = hub.model_info(name, files_metadata=True, timeout=_TIMEOUT_SECONDS)
    sizes = {file.rfilename: file.size for file in info.siblings or () if "/" not in file.rfilename}
    if "config.json" not in sizes or not (WEIGHTS in sizes or WEIGHTS_INDEX in sizes):
        raise SpecvizError(f"“{name}” is not a transformers model with safetensors weights. Choose another.")
    wanted = (*_SMALL_FILES, WEIGHTS if WEIGHTS in sizes else "model*-of-*.safetensors")
    revision = str(info.sha)
    folder = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", revision)
    missing = {
        # Some mirrors list files without their sizes.
        file: size or hub.get_hf_file_metadata(hub.hf_hub_url(name, file), timeout=_TIMEOUT_SECONDS).size or 0
        for file, size in sizes.items()
        if any(fnmatch(file, pattern) for pattern in wanted) and not (folder / file).is_file()
    }
    return Source(name, folder, revision, missing)


class Downloader:
    """Fetches what some sources lack, under one progress bar."""

    def __init__(self, sources: Iterable[Source], report: Report, cancel: threading.Event) -> None:
        self._total = sum({source.folder: source.download_bytes for source in sources}.values())
        self._fetched: set[Path] = set()
        self._done = 0
        self._report = report
        self._cancel = cancel

    def fetch(self, sources: Iterable[Source], *, weights: bool) -> None:
        """Download either the weights or the small files, which are enough to check a pair."""
        for source in sources:
            for file, size in source.missing.items():
                if file.endswith(".safetensors") == weights and source.folder / file not in self._fetched:
                    _on_network(source.name, partial(self._download, source.name, file), self._cancel)
                    self._fetched.add(source.folder / file)
                    self._done += size

    def _download(self, name: str, file: str) -> None:
        def advance(received: int) -> None:
            if self._cancel.is_set():
                raise Cancelled
            done = min(self._done + received, self._total)
            message = f"Downloading {name}: {size_text(done)} of {size_text(self._total)}"
            self._report(Progress(message, done, self._total, log=True))

        class Bar(tqdm):
            received = 0

            def __init__(self, **options: Any) -> None:
                super().__init__(file=io.StringIO(), disable=True)  # type: ignore[no-untyped-call]

            def update(self, n: float | None = 1) -> None:
                self.received += int(n or 0)
                advance(self.received)

        advance(0)
        # A plain HTTP transfer ends when its progress callback raises; Xet's runs in native code.
        previous, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
        try:
            hub.hf_hub_download(name, file, tqdm_class=Bar)
        finally:
            constants.HF_HUB_DISABLE_XET = previous


def _on_network(name: str, call: Callable[[], _T], cancel: threading.Event) -> _T:
    """Make a call on a thread of its own, so that a stalled connection cannot hold up a cancel."""
    future: Future[_T] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, name="specviz-network", daemon=True).start()
    while not wait([future], timeout=0.05).done:
        if cancel.is_set():
            # A moment for a live transfer to notice, and to remove its partial file.
            wait([future], timeout=0.5)
            raise Cancelled
    try:
        return future.result()
    except SpecvizError:
        raise
    except Exception as error:
        raise SpecvizError(_explain(name, error)) from error


def _explain(name: str, error: Exception) -> str:
    if isinstance(error, errors.GatedRepoError):
        return f"“{name}” is gated. Accept its terms on its Hugging Face page, then run `hf auth login`."
    if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
        return (
            f"Model “{name}” was not found, as a folder or on the Hugging Face Hub. Check the spelling; "
            "for a private model, run `hf auth login`."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
        return f"Cannot store “{name}”: {first_line(error)}. Make room, or set HF_HOME to another folder."
    return (
        f"Cannot reach the Hugging Face Hub for “{name}” ({first_line(error)}). Check the network, or "
        "choose a folder or a model that is already downloaded."
    )
