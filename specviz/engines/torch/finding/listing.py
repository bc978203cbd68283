"""Asks the Hugging Face Hub what a model's files are, and keeps to one commit of them.

Every call here uses the network, so make it through `on_network`.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError

from specviz.engines.torch.finding.cache import repository_folder
from specviz.engines.torch.finding.folders import CONFIG
from specviz.errors import SpecvizError

LOOK_UP_SECONDS = 8.0
"""How long the hub has to list a model."""
_REQUEST_SECONDS = 2 * LOOK_UP_SECONDS


@dataclass(frozen=True)
class Commit:
    """One state of a repository on the hub."""

    repository: str
    sha: str
    served_as_main: bool = False
    """Whether its files have to be asked for by the branch's name, as on a mirror that knows no commits."""

    @property
    def folder(self) -> Path:
        return repository_folder(self.repository) / "snapshots" / self.sha

    @property
    def _revision(self) -> str:
        return "main" if self.served_as_main else self.sha

    def metadata(self, file: str) -> hub.HfFileMetadata:
        url = hub.hf_hub_url(self.repository, file, revision=self._revision)
        return hub.get_hf_file_metadata(url, timeout=_REQUEST_SECONDS)

    def download(self, file: str, **options: Any) -> Path:
        path = Path(hub.hf_hub_download(self.repository, file, revision=self._revision, **options))
        if not (self.folder / file).is_file():
            raise SpecvizError(
                f"“{self.repository}” changed on the hub while it was downloading: {file} came from another "
                "commit than its other files. Try again, and the new one is downloaded."
            )
        return path


@dataclass(frozen=True)
class CommitFiles:
    commit: Commit
    sizes: dict[str, int | None]
    """Each file's size in bytes. Some mirrors give none."""

    def size(self, file: str) -> int:
        return self.sizes[file] or self.commit.metadata(file).size or 0


def list_files(name: str, sha: str | None = None) -> CommitFiles:
    """List the files of this commit, or else of the main branch's latest."""
    info = hub.model_info(name, revision=sha, files_metadata=True, timeout=_REQUEST_SECONDS)
    sizes = {file.rfilename: file.size for file in info.siblings or ()}
    return CommitFiles(Commit(name, sha or str(info.sha)), sizes)


def as_served(listed: CommitFiles) -> CommitFiles:
    """Return the listing of the commit that is really served. A mirror may list one and hold another.

    This also shows whether we may download a gated model, whose files anyone may list.
    """
    if CONFIG not in listed.sizes:
        return listed
    name = listed.commit.repository
    try:
        if listed.commit.metadata(CONFIG).commit_hash == listed.commit.sha:
            return listed
    except HfHubHTTPError as error:
        if error.response.status_code not in (403, 404):
            raise
    main = Commit(name, listed.commit.sha, served_as_main=True)
    served = Commit(name, main.metadata(CONFIG).commit_hash or main.sha, served_as_main=True)
    # If the mirror cannot list the commit that it serves, the names in its other list are the best guess.
    names = list(listed.sizes)
    with suppress(HfHubHTTPError):
        names = list(list_files(name, served.sha).sizes)
    return CommitFiles(served, dict.fromkeys(names))
