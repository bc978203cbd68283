"""Settings that run a draft in other engines. docs/choosing-a-draft.md names the source of each."""

import json
import shlex
from dataclasses import dataclass
from pathlib import PurePath

from specviz.decoding.drafters import names_a_model
from specviz.decoding.drafters.lookup import LONGEST_MATCH
from specviz.decoding.rules import rule_for
from specviz.decoding.rules.match import Greedy
from specviz.trace.settings import LOOKUP, Settings, layers_of

QUOTING = "Commands are quoted for a POSIX shell, such as bash or zsh."
_NO_ADAPTIVE = "It cannot end this draft below a confidence, so it drafts up to k."
_GREEDY_DRAFT = "It drafts greedily: for its acceptance, sweep with a draft temperature of 0."


@dataclass(frozen=True)
class Recipe:
    engine: str
    text: str | None
    """A command for a POSIX shell, or Python for transformers. None if the engine has no equivalent."""
    notes: tuple[str, ...] = ()


def recipes(settings: Settings) -> list[Recipe]:
    """For the target, draft and k of these settings."""
    found = []
    rule = rule_for(settings)
    for engine, write in (
        ("llama.cpp", _llama_cpp),
        ("vLLM", _vllm),
        ("transformers", _transformers),
        ("mlx-lm", _mlx),
    ):
        text, *notes = write(settings)
        if text is None:
            notes = [f"{engine} has no equivalent of the drafter “{settings.draft}”."]
        elif not isinstance(rule, Greedy) and settings.rule not in ("rejection", "match"):
            lossy = "" if rule.info.lossless else "LOSSY "
            notes.append(f"This does not use the {lossy}rule “{settings.rule}”, so acceptance will differ.")
        found.append(Recipe(engine, text, tuple(note for note in notes if note)))
    return found


_Written = tuple[str | None, *tuple[str, ...]]


def _if(condition: object, note: str) -> str:
    return note if condition else ""


def _draft_samples(settings: Settings) -> bool:
    own = settings.draft_temperature
    return settings.temperature > 0 and (own is None or own > 0)


def _path(name: str) -> str:
    """Quoting does not stop a program from reading a leading dash as an option."""
    return f"./{name}" if name.startswith("-") else name


def _gguf(name: str) -> str:
    return _path(f"{PurePath(name).name or 'model'}.gguf")


def _llama_cpp(s: Settings) -> _Written:
    start, convert = (
        ["llama-server", "-m", _gguf(s.target)],
        "Replace each .gguf name with your own converted file.",
    )
    if s.draft == LOOKUP:
        # ngram-simple drops a draft that is shorter than its key.
        sizes = ["--spec-ngram-simple-size-n", str(min(LONGEST_MATCH, s.k)), "--spec-ngram-simple-size-m"]
        return (
            shlex.join(
                [*start, "--spec-type", "ngram-simple", *sizes, str(s.k), "--spec-draft-n-max", str(s.k)]
            ),
            convert,
            "It matches one n-gram length, latest first, so its acceptance will differ.",
            _if(s.min_confidence, _NO_ADAPTIVE),
        )
    if not names_a_model(s.draft):
        return (None,)
    draft = _gguf(s.draft) if _gguf(s.draft) != _gguf(s.target) else f"draft/{_gguf(s.draft)}"
    lengths = ["--spec-draft-n-max", str(s.k), "--spec-draft-p-min", f"{s.min_confidence:g}"]
    return (
        shlex.join([*start, "-md", draft, "--spec-type", "draft-simple", *lengths]),
        convert,
        _if(s.min_confidence, "It drops the guess that falls below p-min, where specviz keeps it."),
        _if(_draft_samples(s), _GREEDY_DRAFT),
    )


def _vllm(s: Settings) -> _Written:
    config: dict[str, object]
    if s.draft == LOOKUP:
        config = {"method": "ngram", "prompt_lookup_min": 1, "prompt_lookup_max": LONGEST_MATCH}
    elif names_a_model(s.draft):
        config = {"method": "draft_model", "model": s.draft}
    else:
        return (None,)
    config["num_speculative_tokens"] = s.k
    if sampled := s.draft != LOOKUP and _draft_samples(s):
        config["draft_sample_method"] = "probabilistic"
    return (
        shlex.join(["vllm", "serve", _path(s.target), "--speculative-config", json.dumps(config)]),
        _if(s.min_confidence, _NO_ADAPTIVE),
        _if(sampled and s.rule == "match", "It uses rejection sampling, which keeps more than exact match."),
    )


def _transformers(s: Settings) -> _Written:
    lines = [f"model = AutoModelForCausalLM.from_pretrained({s.target!r})"]
    drafting = "model"
    if s.draft == LOOKUP:
        option = f"prompt_lookup_num_tokens={s.k}, max_matching_ngram_size={LONGEST_MATCH}"
    elif layers := layers_of(s.draft):
        option = f"assistant_early_exit={layers}"
    elif names_a_model(s.draft):
        lines.append(f"draft = AutoModelForCausalLM.from_pretrained({s.draft!r})")
        drafting, option = "draft", "assistant_model=draft"
    else:
        return (None,)
    if s.draft != LOOKUP:
        # It reads these from the drafting model's own config, and ignores them as arguments.
        lines += [
            f"{drafting}.generation_config.num_assistant_tokens = {s.k}",
            f"{drafting}.generation_config.num_assistant_tokens_schedule = 'constant'",
            f"{drafting}.generation_config.assistant_confidence_threshold = {s.min_confidence!r}",
        ]
    lines.append(f"output = model.generate(**inputs, max_new_tokens={s.max_new_tokens}, {option})")
    moving = "With scikit-learn installed, it moves the confidence threshold as it goes."
    return (
        "\n".join(lines),
        "It speculates for one sequence at a time.",
        _if(s.temperature, "Add your own sampling options to generate()."),
        _if(s.min_confidence, _NO_ADAPTIVE if s.draft == LOOKUP else moving),
    )


def _mlx(s: Settings) -> _Written:
    if not names_a_model(s.draft):
        return (None,)
    models = ["--model", _path(s.target), "--draft-model", _path(s.draft)]
    return (
        shlex.join(["mlx_lm.server", *models, "--num-draft-tokens", str(s.k)]),
        _if(s.min_confidence, _NO_ADAPTIVE),
        _if(s.temperature and s.rule == "rejection", "It judges by exact match: sweep with the rule match."),
    )
