"""Which targets run in another engine, and which settings cannot."""

from pathlib import Path

from specviz.decoding.drafters.heads import Mtp
from specviz.engines.servers.gguf import has_magic
from specviz.errors import SpecvizError
from specviz.trace.addresses import is_url
from specviz.trace.settings import LOOKUP, NO_DRAFT, Settings

__all__ = [
    "DRAFT_WORDS",
    "can_draft",
    "check_served",
    "is_gguf",
    "is_served",
    "is_url",
    "needs_own_engine",
    "unused",
]

DRAFT_WORDS = (NO_DRAFT, LOOKUP, Mtp.word)
"""The drafts of a GGUF target that are not files."""


def is_gguf(name: str) -> bool:
    """By its ending or, as Ollama's files have none, by its content."""
    try:
        path = Path(name).expanduser()
        return not is_url(name) and (
            (path.suffix.lower() == ".gguf" and not path.is_dir()) or has_magic(path)
        )
    except (OSError, RuntimeError, ValueError):
        return False


def is_served(settings: Settings) -> bool:
    return is_url(settings.target) or is_gguf(settings.target)


def can_draft(draft: str) -> bool:
    """For a GGUF target."""
    return draft in DRAFT_WORDS or is_gguf(draft)


def needs_own_engine(work: str) -> SpecvizError:
    return SpecvizError(
        f"{work} needs specviz's own engine, so it cannot use a GGUF file or a server. Choose a transformers "
        "model as the target."
    )


def check_served(settings: Settings) -> None:
    """Raise if the settings ask for what a server cannot do."""
    s, remote = settings, is_url(settings.target)
    if remote and s.draft != NO_DRAFT:
        raise SpecvizError("A running server has its own draft, chosen when it started. Leave the draft out.")
    if not can_draft(s.draft):
        raise SpecvizError(
            f"A GGUF target runs in llama.cpp, which cannot use the draft “{s.draft}”. Choose a GGUF file "
            f"(a small model or a head), or one of {', '.join(DRAFT_WORDS)}."
        )
    for work, wanted in (
        ("A tree of guesses", s.tree),
        (f"The rule “{s.rule}”", s.rule not in ("rejection", "match")),
        ("A plugin's parameter", s.parameters),
        ("A draft temperature above 0", s.draft_temperature),
        ("Sampling by the checkpoint's defaults", s.checkpoint_defaults),
    ):
        if wanted:
            raise needs_own_engine(work)
    if s.min_confidence and (remote or s.draft == LOOKUP):
        why = (
            "A running server chooses its own draft lengths" if remote else "N-grams have no confidence here"
        )
        raise SpecvizError(f"{why}. Leave min-confidence at 0.")


def unused(settings: Settings) -> list[str]:
    """A warning of the settings that make no difference to a server."""
    chosen = {
        "device": is_url(settings.target) and settings.device != "auto",
        "dtype": settings.dtype != "auto",
        "stock": settings.stock,
    }
    names = [name for name, given in chosen.items() if given]
    return [f"These settings do not apply to a server, and are ignored: {', '.join(names)}."] * bool(names)
