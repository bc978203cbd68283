"""Settings that run a draft in other engines. docs/choosing-a-draft.md names the source of each."""

import json
import shlex
from dataclasses import dataclass
from pathlib import PurePath

from specviz.decoding.drafters import names_a_model
from specviz.decoding.drafters.lookup import LONGEST_MATCH
from specviz.decoding.rules import rule_for
from specviz.decoding.rules.match import Greedy
from specviz.decoding.traits import Traits
from specviz.trace.settings import LOOKUP, SAMPLING, Settings, layers_of

QUOTING = "Commands are quoted for a POSIX shell, such as bash or zsh."
_NO_ADAPTIVE = "It cannot end this draft below a confidence, so it drafts up to k."
_GREEDY_DRAFT = "It drafts greedily: for its acceptance, sweep with a draft temperature of 0."
_DEFAULTS_ONLY = "The sampling options are the server's defaults, which a request can override."
_FILTERS = {"top_k": "--top-k", "top_p": "--top-p", "min_p": "--min-p"}
_LLAMA_CPP_SLACK = 128
"""How far apart llama.cpp lets two vocabularies' sizes be."""


@dataclass(frozen=True)
class Recipe:
    engine: str
    text: str | None
    """A command for a POSIX shell, or Python for transformers. None if the engine has no equivalent."""
    notes: tuple[str, ...] = ()


def recipes(settings: Settings, traits: Traits) -> list[Recipe]:
    """For the target, draft, k and sampling of these settings."""
    found = []
    rule = rule_for(settings)
    for engine, write in (
        ("llama.cpp", _llama_cpp),
        ("vLLM", _vllm),
        ("transformers", _transformers),
        ("mlx-lm", _mlx),
    ):
        text, *notes = write(settings, traits)
        if text is None:
            reason = notes[0] if notes else f"has no equivalent of the drafter “{settings.draft}”."
            found.append(Recipe(engine, None, (f"{engine} {reason}",)))
            continue
        if engine != "transformers":
            applied = ", ".join(traits.applied)
            notes += [
                _DEFAULTS_ONLY,
                _if(applied, f"The sweep applied the checkpoint's {applied}; this does not."),
            ]
        if not isinstance(rule, Greedy) and settings.rule not in ("rejection", "match"):
            lossy = "" if rule.info.lossless else "LOSSY "
            notes.append(f"This does not use the {lossy}rule “{settings.rule}”, so acceptance will differ.")
        found.append(Recipe(engine, text, tuple(note for note in notes if note)))
    return found


_Written = tuple[str | None, *tuple[str, ...]]
"""The text and its notes; or None and, if the engine has such a drafter, why it cannot run this one."""


def _sampling(s: Settings) -> dict[str, float]:
    """Every option in force, off or not, since each engine has defaults of its own."""
    return {name: getattr(s, name) for name in SAMPLING if s.temperature or name not in _FILTERS}


def _flags(s: Settings, **names: str) -> list[str]:
    options = _sampling(s).items()
    return [word for name, value in options if name in names for word in (names[name], f"{value:.10g}")]


def _unequal(traits: Traits) -> str:
    target, draft = traits.widths
    return f"refuses this pair: the target has {target:,} logits a position, and the draft {draft:,}."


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


def _llama_cpp(s: Settings, traits: Traits) -> _Written:
    start = ["llama-server", "-m", _gguf(s.target)]
    sampling = _flags(s, temperature="--temp", repetition_penalty="--repeat-penalty", **_FILTERS)
    # Left alone, it penalises only the last 64 tokens, and applies the temperature after the filters.
    sampling += ["--repeat-last-n", "-1"] * (s.repetition_penalty != 1)
    sampling += ["--samplers", "penalties;temperature;top_k;top_p;min_p"] * (s.temperature > 0)
    convert = "Replace each .gguf name with your own converted file."
    if s.draft == LOOKUP:
        # ngram-simple drops a draft that is shorter than its key.
        sizes = ["--spec-ngram-simple-size-n", str(min(LONGEST_MATCH, s.k)), "--spec-ngram-simple-size-m"]
        sizes += [str(s.k), "--spec-draft-n-max", str(s.k)]
        return (
            shlex.join([*start, "--spec-type", "ngram-simple", *sizes, *sampling]),
            convert,
            "It matches one n-gram length, latest first, so its acceptance will differ.",
            _if(s.min_confidence, _NO_ADAPTIVE),
        )
    if not names_a_model(s.draft):
        return (None,)
    if abs(traits.widths[0] - traits.widths[1]) > _LLAMA_CPP_SLACK:
        return None, _unequal(traits)
    if traits.renamed_tokens:
        return None, "refuses this pair: the tokenizers give some ids different names."
    draft = _gguf(s.draft) if _gguf(s.draft) != _gguf(s.target) else f"draft/{_gguf(s.draft)}"
    lengths = ["--spec-draft-n-max", str(s.k), "--spec-draft-p-min", f"{s.min_confidence:g}"]
    return (
        shlex.join([*start, "-md", draft, "--spec-type", "draft-simple", *lengths, *sampling]),
        convert,
        _if(s.min_confidence, "It drops the guess that falls below p-min, where specviz keeps it."),
        _if(_draft_samples(s), _GREEDY_DRAFT),
    )


def _vllm(s: Settings, traits: Traits) -> _Written:
    config: dict[str, object]
    if s.draft == LOOKUP:
        config = {"method": "ngram", "prompt_lookup_min": 1, "prompt_lookup_max": LONGEST_MATCH}
    elif names_a_model(s.draft):
        if traits.widths[0] != traits.widths[1]:
            return None, _unequal(traits)
        config = {"method": "draft_model", "model": s.draft}
    else:
        return (None,)
    config["num_speculative_tokens"] = s.k
    if sampled := s.draft != LOOKUP and _draft_samples(s):
        config["draft_sample_method"] = "probabilistic"
    sampling = ["--generation-config", "vllm", "--override-generation-config", json.dumps(_sampling(s))]
    return (
        shlex.join(["vllm", "serve", _path(s.target), *sampling, "--speculative-config", json.dumps(config)]),
        _if(s.min_confidence, _NO_ADAPTIVE),
        _if(sampled and s.rule == "match", "It uses rejection sampling, which keeps more than exact match."),
    )


def _transformers(s: Settings, traits: Traits) -> _Written:
    lines = [f"model = {traits.classes[0]}.from_pretrained({s.target!r})"]
    drafting = "model"
    if s.draft == LOOKUP:
        option = f"prompt_lookup_num_tokens={s.k}, max_matching_ngram_size={LONGEST_MATCH}"
    elif layers := layers_of(s.draft):
        if not traits.exits_early:
            return (
                None,
                "cannot stop this model early: its code runs every layer, and `generate` then raises.",
            )
        option = f"assistant_early_exit={layers}"
    elif names_a_model(s.draft):
        if traits.widths[0] != traits.widths[1]:
            return None, _unequal(traits)
        lines.append(f"draft = {traits.classes[1]}.from_pretrained({s.draft!r})")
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
    sampling = {"do_sample": s.temperature > 0, **_sampling(s), **dict.fromkeys(traits.ignored)}
    if not s.temperature:
        del sampling["temperature"]
    arguments = ", ".join(f"{name}={value!r}" for name, value in sampling.items())
    lines.append(
        f"output = model.generate(**inputs, max_new_tokens={s.max_new_tokens}, {option}, {arguments})"
    )
    moving = "With scikit-learn installed, it moves the confidence threshold as it goes."
    return (
        "\n".join(lines),
        "It speculates for one sequence at a time.",
        _if("stop_strings" in traits.applied, "Pass tokenizer= too, for the checkpoint's stop strings."),
        _if(s.min_confidence, _NO_ADAPTIVE if s.draft == LOOKUP else moving),
    )


def _mlx(s: Settings, traits: Traits) -> _Written:
    if not names_a_model(s.draft):
        return (None,)
    if traits.hybrid:
        return None, "refuses this pair: it cannot trim the cache of recurrent or convolution layers."
    sampling, penalty = _flags(s, temperature="--temp", **_FILTERS), s.repetition_penalty
    models = ["--model", _path(s.target), "--draft-model", _path(s.draft)]
    return (
        shlex.join(["mlx_lm.server", *models, "--num-draft-tokens", str(s.k), *sampling]),
        _if(
            penalty != 1,
            f"It has no flag for the penalty: send repetition_penalty {penalty:g} with each request.",
        ),
        _if(s.min_confidence, _NO_ADAPTIVE),
        _if(s.temperature and s.rule == "rejection", "It judges by exact match: sweep with the rule match."),
    )
