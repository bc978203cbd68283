"""The Hugging Face cache, which specviz shares with other programs. No network, no torch.

A repository's folder holds `snapshots/COMMIT/`, with any of that commit's files; `refs/main`, which names a
commit; and `.no_exist/COMMIT/`, with an empty file for each name that the commit is known to lack.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from specviz.engines.torch.finding.folders import (
    CONFIG,
    TOKENIZER_CONFIG,
    continues_text,
    file_names,
    is_head,
    missing_file,
    read_json,
)

_TEMPLATES = ("chat_template.jinja", "chat_template.json")
OPTIONAL_FILES = (TOKENIZER_CONFIG, "generation_config.json", "tokenizer.json", *_TEMPLATES)
"""A model may load without one of these, and then write another text."""


def repository_folder(name: str) -> Path:
    """Raises `ValueError` if `name` cannot be a hub name."""
    from huggingface_hub import constants
    from huggingface_hub.file_download import repo_folder_name

    return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=name, repo_type="model"))


def snapshot(name: str) -> Path | None:
    """Return the cached copy of a model's main branch: a whole one if there is any, or the latest part.

    Another program moves `refs/main` by fetching a single file, which leaves the whole copy without a name.
    """
    repository = repository_folder(name)
    refs = _refs(repository)
    if "main" not in refs:
        return None
    snapshots = repository / "snapshots"
    latest = snapshots / refs["main"]
    unnamed = [folder for folder in snapshots.glob("*/") if folder.name not in refs.values()]
    unnamed.sort(key=lambda folder: folder.stat().st_mtime_ns, reverse=True)
    for folder in (latest, *unnamed):
        if folder.is_dir() and not missing_file(folder):
            return folder
    return latest if latest.is_dir() else None


def is_main(folder: Path) -> bool:
    """Whether a snapshot is of the commit at which the main branch was last seen."""
    return _refs(folder.parent.parent).get("main") == folder.name


def _refs(repository: Path) -> dict[str, str]:
    """Return the commit of each branch, tag and pull request."""
    refs = repository / "refs"
    files = (file for file in refs.rglob("*") if file.is_file())
    return {file.relative_to(refs).as_posix(): file.read_text(encoding="utf-8").strip() for file in files}


def unconfirmed_files(folder: Path) -> tuple[str, ...]:
    """Return the optional files that a snapshot does not hold, although its commit may have them."""
    if is_head(folder):
        return ()
    held = file_names(folder)
    has_template = held.intersection(_TEMPLATES) or read_json(folder / TOKENIZER_CONFIG).get("chat_template")
    if has_template:
        held.update(_TEMPLATES)
    absent = _absent_folder(folder)
    return tuple(file for file in OPTIONAL_FILES if file not in held and not (absent / file).exists())


def note_absent(folder: Path, files: Iterable[str]) -> None:
    """Record that a snapshot's commit has none of these files, so that nobody asks the hub again."""
    absent = _absent_folder(folder)
    # A cache that many users share may be read-only.
    with suppress(OSError):
        for file in files:
            absent.mkdir(parents=True, exist_ok=True)
            (absent / file).touch()


def note_main(folder: Path) -> None:
    """Name a snapshot as the main branch's. A download by commit does not, and `snapshot` needs it."""
    from huggingface_hub.file_download import _cache_commit_hash_for_specific_revision as write_ref

    with suppress(OSError):
        write_ref(str(folder.parent.parent), "main", folder.name)


def _absent_folder(folder: Path) -> Path:
    return folder.parent.parent / ".no_exist" / folder.name


def cached_repositories() -> list[Any]:
    """List the models in the Hugging Face cache."""
    from huggingface_hub import CacheNotFound, constants, scan_cache_dir

    try:
        return [each for each in scan_cache_dir(constants.HF_HUB_CACHE).repos if each.repo_type == "model"]
    except (CacheNotFound, OSError, ValueError):
        return []


def cached_models(*, heads: bool = False) -> list[str]:
    """List the causal language models that are ready to use offline. `heads` adds the draft heads."""
    names = []
    for name in sorted(repository.repo_id for repository in cached_repositories()):
        try:
            folder = snapshot(name)
            if folder is None or missing_file(folder):
                continue
        except (OSError, ValueError):
            continue
        wanted = heads if is_head(folder) else continues_text(read_json(folder / CONFIG))
        if wanted:
            names.append(name)
    return names
