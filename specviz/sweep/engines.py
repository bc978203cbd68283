"""Settings that run a draft in other engines. docs/choosing-a-draft.md names the source of each."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from specviz.decoding.drafters import Kind
from specviz.decoding.drafters.flags import Flags, gguf_name, note_if
from specviz.decoding.rules.match import Greedy
from specviz.decoding.traits import Traits
from specviz.options import Dialect, Option, has_penalty, llama_samplers, named_in, unnamed_in
from specviz.trace.header import RuleInfo
from specviz.trace.launch import as_argument
from specviz.trace.settings import Settings

QUOTING = "Commands are quoted for a POSIX shell, such as bash or zsh."
LOADER = "AutoModelFor[A-Za-z0-9]+"
"""The names of the classes that load a model in transformers."""
_DEFAULTS_ONLY = "The sampling options are the server's defaults, which a request can override."


@dataclass(frozen=True)
class Recipe:
    engine: str
    text: str | None
    """A command for a POSIX shell, or Python for transformers. None if the engine has no equivalent."""
    notes: tuple[str, ...] = ()


def recipes(kind: Kind, traits: Traits, rule: RuleInfo) -> list[Recipe]:
    """For the target, draft, k and sampling of its settings."""
    found, settings, traits = [], kind.settings, _names_only(traits)
    for engine, write in (
        ("llama.cpp", _llama_cpp),
        ("vLLM", _vllm),
        ("transformers", _transformers),
        ("mlx-lm", _mlx),
    ):
        written = write(kind, traits)
        if not isinstance(written, Flags):
            reason = written or f"has no equivalent of the drafter {_in_a_note(settings.draft)}."
            found.append(Recipe(engine, None, (f"{engine} {reason}",)))
            continue
        notes = [*written.notes, note_if(kind.branches, "This drafts a chain, not the tree that was swept.")]
        if engine != "transformers":
            applied = ", ".join(traits.applied)
            notes += [
                _DEFAULTS_ONLY,
                note_if(applied, f"The sweep applied the checkpoint's {applied}; this does not."),
            ]
        if rule != Greedy.info and settings.rule not in ("rejection", "match"):
            swept = f"{'rule' if rule.lossless else 'LOSSY rule'} {_in_a_note(settings.rule)}"
            notes.append(f"This does not use the {swept}, so acceptance will differ.")
        found.append(Recipe(engine, written.value, tuple(note for note in notes if note)))
    return found


def measured_recipe(command: str, settings: Settings, *, unset: Sequence[str] = ()) -> Recipe:
    """`unset` names llama.cpp's environment variables that were set, and that the command leaves out."""
    notes = [
        "These are the options that were measured, but for the address and the log. Each request set the "
        f"sampling; to make that the server's default, add: {shlex.join(_llama_cpp_sampling(settings))}"
    ]
    notes += _left_out(unnamed_in(Dialect.LLAMA_FLAG, settings), settings)
    if variables := _identifiers(unset):
        notes.append(f"Set these variables as they were for the sweep: {', '.join(variables)}.")
    return Recipe("llama.cpp", command, tuple(notes))


def _names_only(traits: Traits) -> Traits:
    """Traits may come from a file, and their names go into Python and into notes unquoted."""
    target, draft = (name if re.fullmatch(LOADER, name) else Traits().classes[0] for name in traits.classes)
    applied, ignored = _identifiers(traits.applied), _identifiers(traits.ignored)
    return replace(traits, classes=(target, draft), applied=applied, ignored=ignored)


def _identifiers(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name.isidentifier())


def _in_a_note(name: str) -> str:
    """A note may be pasted along with its command, and an interactive zsh does not take # for a comment."""
    return f"“{name}”" if re.fullmatch(r"[\w./:-]+", name) else "that was swept"


_Written = Flags[str] | str | None
"""The whole command; or, if the engine has such a drafter, why it cannot run this one."""


def _sampling(dialect: Dialect, settings: Settings) -> dict[str, float]:
    """Name every option that applies, off or not, because each engine has defaults of its own."""
    return {
        name: option.value(settings)
        for name, option in named_in(dialect).items()
        if settings.temperature > 0 or option.group != "filter"
    }


def _flags(dialect: Dialect, settings: Settings) -> list[str]:
    words = []
    for flag, value in _sampling(dialect, settings).items():
        words += [flag, f"{value:.10g}"]
    return words


def _left_out(options: Sequence[Option], settings: Settings) -> list[str]:
    return [
        f"It has no equivalent of {option.dashed} {option.value(settings)}, so acceptance will differ."
        for option in options
    ]


def _llama_cpp_sampling(settings: Settings) -> list[str]:
    words = _flags(Dialect.LLAMA_FLAG, settings)
    # Left alone, it penalises only the last 64 tokens, and applies the temperature after the filters.
    if has_penalty(settings):
        words += ["--repeat-last-n", "-1"]
    if settings.temperature > 0:
        words += ["--samplers", ";".join(llama_samplers())]
    return words


def _llama_cpp(kind: Kind, traits: Traits) -> _Written:
    if not isinstance(draft := kind.llama_cpp(traits), Flags):
        return draft
    words = [
        "llama-server",
        "-m",
        gguf_name(kind.settings.target),
        *draft.value,
        *_llama_cpp_sampling(kind.settings),
    ]
    return Flags(
        shlex.join(words),
        "Replace each .gguf name with your own converted file.",
        *draft.notes,
        *_left_out(unnamed_in(Dialect.LLAMA_FLAG, kind.settings), kind.settings),
    )


def _vllm(kind: Kind, traits: Traits) -> _Written:
    if not isinstance(draft := kind.vllm(traits), Flags):
        return draft
    s = kind.settings
    overrides = json.dumps(_sampling(Dialect.VLLM, s))
    sampling = ["--generation-config", "vllm", "--override-generation-config", overrides]
    words = [
        "vllm",
        "serve",
        as_argument(s.target),
        *sampling,
        "--speculative-config",
        json.dumps(draft.value),
    ]
    return Flags(shlex.join(words), *draft.notes, *_left_out(unnamed_in(Dialect.VLLM, s), s))


def _transformers(kind: Kind, traits: Traits) -> _Written:
    if not isinstance(draft := kind.transformers(traits), Flags):
        return draft
    s, (lines, option) = kind.settings, draft.value
    sampling: dict[str, object] = {"do_sample": s.temperature > 0, **_sampling(Dialect.TRANSFORMERS, s)}
    sampling |= dict.fromkeys(traits.ignored)
    if not s.temperature:
        del sampling["temperature"]
    arguments = ", ".join(f"{name}={value!r}" for name, value in sampling.items())
    load = f"model = {traits.classes[0]}.from_pretrained({s.target!r})"
    call = f"output = model.generate(**inputs, max_new_tokens={s.max_new_tokens}, {option}, {arguments})"
    return Flags(
        "\n".join([load, *lines, call]),
        "It speculates for one sequence at a time.",
        note_if("stop_strings" in traits.applied, "Pass tokenizer= too, for the checkpoint's stop strings."),
        *draft.notes,
        *_left_out(unnamed_in(Dialect.TRANSFORMERS, s), s),
    )


def _mlx(kind: Kind, traits: Traits) -> _Written:
    if not isinstance(draft := kind.mlx(traits), Flags):
        return draft
    s = kind.settings
    sampling = _flags(Dialect.MLX_FLAG, s)
    notes = []
    for option in unnamed_in(Dialect.MLX_FLAG, s):
        if name := option.names.get(Dialect.MLX_REQUEST):
            field = f"{name} {option.value(s):g}"
            notes.append(f"It has no flag for the {option.group}: send {field} with each request.")
        else:
            notes += _left_out([option], s)
    return Flags(
        shlex.join(["mlx_lm.server", "--model", as_argument(s.target), *draft.value, *sampling]),
        *notes,
        *draft.notes,
        note_if(
            s.temperature and s.rule == "rejection", "It judges by exact match: sweep with the rule match."
        ),
    )
