"""Finds a model by its name, and downloads it with progress and a prompt cancel."""

import io
import shutil
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import psutil
from huggingface_hub import constants
from huggingface_hub.utils._xet import abort_xet_session
from huggingface_hub.utils.tqdm import tqdm

from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.models import folders, refusals
from specviz.models.folders import ADAPTER, CONFIG, TOKENIZERS, WEIGHTS, are_pickles
from specviz.models.network import MAKE_ROOM, Unreachable, on_network
from specviz.models.progress import Progress, Report, size_text

LOOK_UP_SECONDS = 8.0
_SMALL_FILES = (
    *(CONFIG, "generation_config.json", "*.index.json", ADAPTER, "adapter_model.safetensors"),
    *("chat_template.*", "processor_config.json"),
    *("*token*.json", "*vocab*.json", "tekken.json", "emoji.json", "merges.txt", "vocab.txt", "*.model"),
)
"""What transformers reads. A repository also holds training logs, which a mirror may list and not serve."""
_CODE_FILES = ("*.py", "*.json", "*.tiktoken", "*.txt")


@dataclass(frozen=True)
class Source:
    """Where a model is, or will be once `missing` has been downloaded."""

    name: str
    """The name to show and to record: never a local path."""
    folder: Path
    revision: str | None = None
    missing: dict[str, int] = field(default_factory=dict)
    """File names and their sizes in bytes."""
    weights: tuple[str, ...] = (WEIGHTS,)
    """These are pickles only if the user allowed that."""
    trusted: bool = False
    """Whether the user allowed its own code to run."""

    @property
    def download_bytes(self) -> int:
        return sum(self.missing.values())

    @property
    def runs_code(self) -> bool:
        """Known once the small files are here."""
        return self.trusted and bool(folders.own_code(self.folder))


def download_sizes(sources: Iterable[Source]) -> dict[str, int]:
    """Bytes by name, for each model that is not all here yet."""
    return {source.name: source.download_bytes for source in sources if source.missing}


def model_files(name: str) -> list[Path]:
    """What a run would read from this machine, if `name` is a model."""
    patterns = (*_SMALL_FILES, "*.safetensors", "*.bin", "*.py")
    try:
        folder: Path | None = Path(name).expanduser()
        folder = folder if folder and folder.is_dir() else folders.snapshot(name)
        files = folder.iterdir() if folder else ()
        return [file for file in files if any(fnmatch(file.name, each) for each in patterns)]
    except (OSError, RuntimeError, ValueError):
        return []


def locate(
    name: str, cancel: threading.Event, *, trust_remote_code: bool = False, allow_pickle: bool = False
) -> Source:
    """Find a folder, a cached model or a hub model. Only the last needs the network."""
    try:
        folder = Path(name).expanduser()
        is_local = folder.exists()
        cached = None if is_local else folders.snapshot(name)
    except (OSError, RuntimeError, ValueError):
        if "gguf" in name.lower():
            raise refusals.gguf(name) from None
        raise SpecvizError(
            f"“{name}” is neither a folder nor a hub name. Give a model's folder, or a name such as "
            "HuggingFaceTB/SmolLM2-135M-Instruct."
        ) from None
    try:
        if is_local:
            source = _local(folder, trust_remote_code)
        else:
            source = _on_hub(name, cached, cancel, trust_remote_code, allow_pickle)
    except OSError as error:
        raise SpecvizError(f"Cannot read “{name}”: {first_line(error)}. Check its permissions.") from error
    if are_pickles(source.weights) and not allow_pickle:
        raise refusals.pickled(name)
    return source


def _local(folder: Path, trusted: bool) -> Source:
    name = str(folder)
    if not folder.is_dir():
        if folder.suffix.lower() == ".gguf" or _starts_with(folder, b"GGUF"):
            raise refusals.gguf(name)
        raise SpecvizError(f"“{name}” is a file. Give the folder that holds {CONFIG} and {WEIGHTS}.")
    files = folders.file_names(folder)
    weights = folders.weight_files(files, folder.joinpath)
    refusals.check_format(name, files, weights)
    if lacking := folders.missing_file(folder, with_code=trusted):
        if CONFIG not in files:
            raise refusals.not_a_model(name, lacking)
        if not weights and any(fnmatch(file, "*-of-*.safetensors") for file in files):
            lacking = f"{WEIGHTS}.index.json"
        raise refusals.unfinished(name, f"it has no {lacking}")
    if fault := folders.damage(folder):
        raise refusals.unfinished(name, fault)
    folder = folder.resolve()
    return Source(folder.name, folder, weights=weights, trusted=trusted)


def _starts_with(path: Path, signature: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def _on_hub(name: str, cached: Path | None, cancel: threading.Event, trusted: bool, pickles: bool) -> Source:
    here = lacking = None
    if cached and not (lacking := folders.missing_file(cached, with_code=trusted)):
        weights = folders.weight_files(folders.file_names(cached), cached.joinpath)
        here = Source(name, cached, cached.name, weights=weights, trusted=trusted)
        # Another program may have cached only the pickles of a model that also has safetensors.
        if pickles or not are_pickles(weights):
            if fault := folders.damage(cached):
                raise SpecvizError(
                    f"The downloaded copy of “{name}” is broken: {fault}. Delete the folder "
                    f"{cached.parent.parent}, and it will be downloaded again."
                )
            return here
    try:
        ask = partial(hub.model_info, name, files_metadata=True, timeout=2 * LOOK_UP_SECONDS)
        info = on_network(name, ask, cancel, LOOK_UP_SECONDS)
    except Unreachable as error:
        if here:
            return here
        if lacking:
            raise Unreachable(f"“{name}” is only partly downloaded: it has no {lacking}. {error}") from error
        raise
    return on_network(name, partial(_remote, name, info, trusted), cancel)


def _remote(name: str, info: hub.ModelInfo, trusted: bool) -> Source:
    def size(file: str) -> int:
        return hub.get_hf_file_metadata(hub.hf_hub_url(name, file), timeout=2 * LOOK_UP_SECONDS).size or 0

    sizes = {file.rfilename: file.size for file in info.siblings or ()}
    if info.gated and CONFIG in sizes:
        # Anyone may list a gated model's files. Asking about one of them shows whether we may have it.
        size(CONFIG)
    weights = folders.weight_files(sizes, lambda index: Path(hub.hf_hub_download(name, index)))
    refusals.check_format(name, sizes, weights)
    needed = [CONFIG, *(weights or [WEIGHTS])]
    if not any(file in TOKENIZERS or file.endswith(".py") for file in sizes):
        needed.append(TOKENIZERS[0])
    if lacking := next((file for file in needed if file not in sizes), None):
        raise refusals.not_a_model(name, lacking)

    runs_code = trusted and any(file.endswith(".py") for file in sizes)
    patterns = (*_SMALL_FILES, *(_CODE_FILES if runs_code else ()))
    small = [file for file in sizes if "/" not in file and any(fnmatch(file, each) for each in patterns)]
    revision = str(info.sha)
    folder = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", revision)
    # Some mirrors list files without their sizes.
    missing = {
        file: sizes[file] or size(file) for file in (*small, *weights) if not (folder / file).is_file()
    }
    return Source(name, folder, revision, missing, weights, trusted)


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
                    try:
                        on_network(
                            source.name, partial(self._download, source.name, file, size), self._cancel
                        )
                    except (Cancelled, KeyboardInterrupt):
                        _remove_partial_files()
                        raise
                    self._fetched.add(source.folder / file)
                    self._done += size

    def _check_space(self, sources: Sequence[Source]) -> None:
        sizes = {source.folder / file: size for source in sources for file, size in source.missing.items()}
        needed = sum(size for path, size in sizes.items() if path not in self._fetched)
        cache = Path(constants.HF_HUB_CACHE).absolute()
        try:
            free = shutil.disk_usage(next(path for path in (cache, *cache.parents) if path.exists())).free
        except (OSError, StopIteration):
            # The download itself will say what is wrong with the folder.
            return
        if needed > free:
            raise SpecvizError(
                f"Not enough disk space: the download of {' and '.join(download_sizes(sources))} takes "
                f"{size_text(needed)}, and {cache} has {size_text(free)} free. {MAKE_ROOM}"
            )

    def _download(self, name: str, file: str, size: int) -> None:
        needs_xet, most = size > constants.MAX_HTTP_DOWNLOAD_SIZE, 0

        def advance(received: int) -> None:
            nonlocal most
            if self._cancel.is_set():
                if needs_xet:
                    abort_xet_session()  # type: ignore[no-untyped-call]
                raise Cancelled
            # Xet reports to two bars: what has arrived, and what has been written.
            most = max(most, received)
            done = min(self._done + most, self._total)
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
        # A plain HTTP transfer ends when its progress callback raises; Xet's runs in native code. But the
        # hub serves its very largest files through Xet alone.
        previous, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, not needs_xet
        try:
            hub.hf_hub_download(name, file, tqdm_class=Bar)
        finally:
            constants.HF_HUB_DISABLE_XET = previous


def _remove_partial_files() -> None:
    """A stalled transfer cannot remove its own, and the hub's client never resumes or reuses one."""
    cache = Path(constants.HF_HUB_CACHE).resolve()
    with suppress(psutil.Error, OSError):
        for file in psutil.Process().open_files():
            if file.path.endswith(".incomplete") and Path(file.path).is_relative_to(cache):
                Path(file.path).unlink(missing_ok=True)
