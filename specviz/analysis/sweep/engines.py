"""Settings that run a draft in other engines. docs/choosing-a-draft.md names the source of each."""

import json
import shlex
from dataclasses import dataclass

from specviz.decoding.drafters import Kind
from specviz.decoding.drafters.flags import Flags, as_argument, gguf_name, note_if
from specviz.decoding.rules import rule_for
from specviz.decoding.rules.match import Greedy
from specviz.decoding.traits import Traits
from specviz.trace.settings import SAMPLING, Settings

QUOTING = "Commands are quoted for a POSIX shell, such as bash or zsh."
_DEFAULTS_ONLY = "The sampling options are the server's defaults, which a request can override."
_FILTERS = {"top_k": "--top-k", "top_p": "--top-p", "min_p": "--min-p"}


@dataclass(frozen=True)
class Recipe:
    engine: str
    text: str | None
    """A command for a POSIX shell, or Python for transformers. None if the engine has no equivalent."""
    notes: tuple[str, ...] = ()


def recipes(kind: Kind, traits: Traits) -> list[Recipe]:
    """For the target, draft, k and sampling of its settings."""
    found, settings, rule = [], kind.settings, rule_for(kind.settings)
    for engine, write in (
        ("llama.cpp", _llama_cpp),
        ("vLLM", _vllm),
        ("transformers", _transformers),
        ("mlx-lm", _mlx),
    ):
        written = write(kind, traits)
        if not isinstance(written, Flags):
            reason = written or f"has no equivalent of the drafter “{settings.draft}”."
            found.append(Recipe(engine, None, (f"{engine} {reason}",)))
            continue
        notes = [*written.notes, note_if(kind.branches, "This drafts a chain, not the tree that was swept.")]
        if engine != "transformers":
            applied = ", ".join(traits.applied)
            notes += [
                _DEFAULTS_ONLY,
                note_if(applied, f"The sweep applied the checkpoint's {applied}; this does not."),
            ]
        if not isinstance(rule, Greedy) and settings.rule not in ("rejection", "match"):
            lossy = "" if rule.info.lossless else "LOSSY "
            notes.append(f"This does not use the {lossy}rule “{settings.rule}”, so acceptance will differ.")
        found.append(Recipe(engine, written.value, tuple(note for note in notes if note)))
    return found


_Written = Flags[str] | str | None
"""The whole command; or, if the engine has such a drafter, why it cannot run this one."""


def _sampling(s: Settings) -> dict[str, float]:
    """Every option in force, off or not, since each engine has defaults of its own."""
    return {name: getattr(s, name) for name in SAMPLING if s.temperature or name not in _FILTERS}


def _flags(s: Settings, **names: str) -> list[str]:
    options = _sampling(s).items()
    return [word for name, value in options if name in names for word in (names[name], f"{value:.10g}")]


def llama_cpp_sampling(s: Settings) -> list[str]:
    sampling = _flags(s, temperature="--temp", repetition_penalty="--repeat-penalty", **_FILTERS)
    # Left alone, it penalises only the last 64 tokens, and applies the temperature after the filters.
    sampling += ["--repeat-last-n", "-1"] * (s.repetition_penalty != 1)
    return sampling + ["--samplers", "penalties;temperature;top_k;top_p;min_p"] * (s.temperature > 0)


def _llama_cpp(kind: Kind, traits: Traits) -> _Written:
    if not isinstance(draft := kind.llama_cpp(traits), Flags):
        return draft
    words = [
        "llama-server",
        "-m",
        gguf_name(kind.settings.target),
        *draft.value,
        *llama_cpp_sampling(kind.settings),
    ]
    return Flags(shlex.join(words), "Replace each .gguf name with your own converted file.", *draft.notes)


def _vllm(kind: Kind, traits: Traits) -> _Written:
    if not isinstance(draft := kind.vllm(traits), Flags):
        return draft
    s = kind.settings
    sampling = ["--generation-config", "vllm", "--override-generation-config", json.dumps(_sampling(s))]
    words = [
        "vllm",
        "serve",
        as_argument(s.target),
        *sampling,
        "--speculative-config",
        json.dumps(draft.value),
    ]
    return Flags(shlex.join(words), *draft.notes)


def _transformers(kind: Kind, traits: Traits) -> _Written:
    if not isinstance(draft := kind.transformers(traits), Flags):
        return draft
    s, (lines, option) = kind.settings, draft.value
    sampling = {"do_sample": s.temperature > 0, **_sampling(s), **dict.fromkeys(traits.ignored)}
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
    )


def _mlx(kind: Kind, traits: Traits) -> _Written:
    if not isinstance(draft := kind.mlx(traits), Flags):
        return draft
    s = kind.settings
    sampling, penalty = _flags(s, temperature="--temp", **_FILTERS), s.repetition_penalty
    return Flags(
        shlex.join(["mlx_lm.server", "--model", as_argument(s.target), *draft.value, *sampling]),
        note_if(
            penalty != 1,
            f"It has no flag for the penalty: send repetition_penalty {penalty:g} with each request.",
        ),
        *draft.notes,
        note_if(
            s.temperature and s.rule == "rejection", "It judges by exact match: sweep with the rule match."
        ),
    )
