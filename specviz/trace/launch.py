"""The command that started a llama-server, for a file's reader.

Anyone can edit a file, so the command that it stores is never shown. It is built again from the settings.
"""

import re
import shlex
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from specviz.trace.header import Header, ModelInfo
from specviz.trace.settings import LOOKUP, MAX_K, NO_DRAFT, Settings

_HEADS = ("eagle3", "mtp", "dflash")
_OWN_HEAD = "mtp"
_OLDER_NAMES = {
    "--spec-draft-n-max": "--draft-max",
    "--spec-draft-p-min": "--draft-p-min",
    "--spec-ngram-simple-size-n": "--spec-ngram-size-n",
    "--spec-ngram-simple-size-m": "--spec-ngram-size-m",
}
"""What earlier builds of llama.cpp call these options."""
_DEVICE = r"none|[A-Za-z]{1,12}[0-9]{1,3}"


class Launch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a command held besides the settings. None of it can name a program, a file or another option."""

    context: Annotated[int, Meta(ge=1)] | None = None
    device: Annotated[str, Meta(pattern=rf"\A({_DEVICE})\Z")] | None = None
    longest_match: Annotated[int, Meta(ge=1)] = MAX_K
    """The length of the n-gram that `lookup` searched for, unless k was less."""
    older_names: tuple[str, ...] = ()
    """The options that this build knows by an earlier name."""
    names_simple_draft: bool = True
    """Earlier builds take no --spec-type for a draft model."""
    variables: tuple[str, ...] = ()
    """The names of llama.cpp's environment variables that were set."""

    @classmethod
    def of(cls, command: str) -> "Launch":
        def value(option: str, pattern: str) -> str | None:
            found = re.findall(rf" {option} ({pattern})(?= |$)", command)
            return str(found[-1]) if found else None

        number = "[1-9][0-9]{0,8}"
        context = value("-c", number)
        return cls(
            context=int(context) if context else None,
            device=value("--device", _DEVICE),
            longest_match=int(value("--spec-ngram(?:-simple)?-size-n", number) or MAX_K),
            older_names=tuple(name for name in _OLDER_NAMES.values() if f" {name} " in command),
            names_simple_draft=" --spec-type " in command or " --draft-max " not in command,
            variables=tuple(re.findall(r"(?:^| )(LLAMA_ARG_[A-Z0-9_]+)=", command)),
        )

    def command(self, settings: Settings, draft: ModelInfo | None) -> str:
        """For a POSIX shell."""
        words = ["llama-server", "-m", as_argument(settings.target)]
        has_file = settings.draft not in (NO_DRAFT, LOOKUP, _OWN_HEAD)
        if has_file:
            words += ["-md", as_argument(settings.draft)]
        for option, value in self._drafting(settings, draft).items():
            older = _OLDER_NAMES.get(option, option)
            words += [older if older in self.older_names else option, str(value)]
        words += ["-np", "1"]
        if self.context:
            words += ["-c", str(self.context)]
        if self.device:
            words += ["--device", self.device]
        if self.device and has_file:
            words += ["--device-draft", self.device]
        return shlex.join(words)

    def _drafting(self, settings: Settings, draft: ModelInfo | None) -> dict[str, object]:
        if settings.draft == NO_DRAFT:
            return {}
        if settings.draft == LOOKUP:
            return {
                "--spec-type": "ngram-simple",
                "--spec-ngram-simple-size-n": min(self.longest_match, settings.k),
                "--spec-ngram-simple-size-m": settings.k,
                "--spec-draft-n-max": settings.k,
            }
        lengths = {"--spec-draft-n-max": settings.k, "--spec-draft-p-min": f"{settings.min_confidence:g}"}
        if draft and draft.kind in _HEADS:
            return {"--spec-type": f"draft-{draft.kind}", **lengths}
        return {"--spec-type": "draft-simple", **lengths} if self.names_simple_draft else lengths


def as_argument(name: str) -> str:
    """Quoting does not stop a program from reading a leading dash as an option."""
    return f"./{name}" if name.startswith("-") else name


def with_command_rebuilt(header: Header) -> Header:
    """A header that was just read, with a command that says no more than its settings do."""
    if not (header.server and header.server.command):
        return header
    command = Launch.of(header.server.command).command(header.settings, header.draft)
    return replace(header, server=replace(header.server, command=command))
