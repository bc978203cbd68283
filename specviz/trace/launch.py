"""llama-server's command line: the one that specviz starts, and the one that a file's reader is shown.

Anyone can edit a file, so the command that it stores is never shown. It is built again from the settings.
"""

import re
import shlex
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from specviz.options import MAX_K, OPTIONS, Dialect
from specviz.trace.header import Header, ModelInfo
from specviz.trace.settings import LOOKUP, NO_DRAFT, Settings

_HEADS = ("eagle3", "mtp", "dflash")
_OWN_HEAD = "mtp"
_K = OPTIONS["k"].names[Dialect.LLAMA_FLAG]
_MIN_CONFIDENCE = OPTIONS["min_confidence"].names[Dialect.LLAMA_FLAG]
_MATCH_LENGTH = "--spec-ngram-simple-size-n"
_COPY_LENGTH = "--spec-ngram-simple-size-m"
_OLDER_NAMES = {
    _K: "--draft-max",
    _MIN_CONFIDENCE: "--draft-p-min",
    _MATCH_LENGTH: "--spec-ngram-size-n",
    _COPY_LENGTH: "--spec-ngram-size-m",
}
"""What earlier builds of llama.cpp call these options."""
_DEVICE = r"none|[A-Za-z]{1,12}[0-9]{1,3}"
_NUMBER = "[1-9][0-9]{0,8}"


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
        """Read a command, and keep only what matches a strict pattern."""

        def value(option: str, pattern: str) -> str | None:
            found = re.findall(rf" {option} ({pattern})(?= |$)", command)
            return str(found[-1]) if found else None

        context = value("-c", _NUMBER)
        return cls(
            context=int(context) if context else None,
            device=value("--device", _DEVICE),
            longest_match=int(value("--spec-ngram(?:-simple)?-size-n", _NUMBER) or MAX_K),
            older_names=tuple(name for name in _OLDER_NAMES.values() if f" {name} " in command),
            names_simple_draft=" --spec-type " in command or " --draft-max " not in command,
            variables=tuple(re.findall(r"(?:^| )(LLAMA_ARG_[A-Z0-9_]+)=", command)),
        )

    def command(self, settings: Settings, draft: ModelInfo | None) -> str:
        """Return the command to show, quoted for a POSIX shell."""
        has_file = settings.draft not in (NO_DRAFT, LOOKUP, _OWN_HEAD)
        arguments = self.arguments(
            settings,
            target_file=as_argument(settings.target),
            draft_file=as_argument(settings.draft) if has_file else None,
            head=draft.kind if draft and draft.kind in _HEADS else None,
        )
        return shlex.join(["llama-server", *arguments])

    def arguments(
        self, settings: Settings, *, target_file: str, draft_file: str | None, head: str | None
    ) -> list[str]:
        """Return the words that follow the program's name. `head` is the draft's family, if it is a head."""
        words = ["-m", target_file]
        if draft_file is not None:
            words += ["-md", draft_file]
        for option, value in self._drafting(settings, head).items():
            older = _OLDER_NAMES.get(option, option)
            words += [older if older in self.older_names else option, str(value)]
        words += ["-np", "1"]
        if self.context:
            words += ["-c", str(self.context)]
        if self.device:
            words += ["--device", self.device]
        if self.device and draft_file is not None:
            words += ["--device-draft", self.device]
        return words

    def _drafting(self, settings: Settings, head: str | None) -> dict[str, object]:
        if settings.draft == NO_DRAFT:
            return {}
        if settings.draft == LOOKUP:
            return {
                "--spec-type": "ngram-simple",
                # llama.cpp drops a draft that is shorter than its match.
                _MATCH_LENGTH: min(self.longest_match, settings.k),
                _COPY_LENGTH: settings.k,
                _K: settings.k,
            }
        lengths: dict[str, object] = {_K: settings.k, _MIN_CONFIDENCE: f"{settings.min_confidence:g}"}
        if head:
            return {"--spec-type": f"draft-{head}", **lengths}
        if self.names_simple_draft:
            return {"--spec-type": "draft-simple", **lengths}
        return lengths


def older_names(has_flag: Callable[[str], object]) -> tuple[str, ...]:
    """Return the earlier name of each option that a build does not have under its present name."""
    return tuple(older for present, older in _OLDER_NAMES.items() if not has_flag(present))


def as_argument(name: str) -> str:
    """Stop a program from reading a name's leading dash as an option, which quoting does not do."""
    return f"./{name}" if name.startswith("-") else name


def with_command_rebuilt(header: Header) -> Header:
    """Replace the command in a header that was just read with one that says no more than its settings."""
    if not (header.server and header.server.command):
        return header
    command = Launch.of(header.server.command).command(header.settings, header.draft)
    return replace(header, server=replace(header.server, command=command))
