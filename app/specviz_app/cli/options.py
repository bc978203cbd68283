"""The options that several commands share."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from specviz.plugins.parameters import parse_assignments
from specviz.prompts.conversations import with_messages
from specviz.trace.settings import SAMPLING, Settings
from specviz_app.cli.extending import with_options
from specviz_app.cli.output import tell

BAD_INPUT, INTERRUPTED = 2, 130

Target = Annotated[str, Option(metavar="MODEL", help="A hub name, a folder, a GGUF file or a server's URL.")]
Raw = Annotated[bool, Option("--raw", help="Do not use the target's chat template.")]
RuleName = Annotated[str, Option(help="rejection, match, coupled, block; or the lossy top-n, threshold.")]
Temperature = Annotated[float, Option(help="0 is greedy.")]
DraftTemperature = Annotated[float | None, Option(help="The target's, unless given.")]
TopK = Annotated[int, Option(help="Keep the N likeliest tokens; 0 is off.")]
TopP = Annotated[float, Option(help="Keep the likeliest tokens up to this mass; 1 is off.")]
MinP = Annotated[float, Option(help="Drop tokens under this share of the best; 0 is off.")]
RepetitionPenalty = Annotated[float, Option(help="1 is off.")]
Stop = Annotated[list[str] | None, Option(help="End the text before this string. Repeatable.")]
Seed = Annotated[int, Option(help="Fixes every random draw.")]
MaxNewTokens = Annotated[int, Option(help="End the text after this many tokens.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Dtype = Annotated[str, Option(help="auto, float32, bfloat16 or float16.")]
Stock = Annotated[bool, Option("--stock", help="Use transformers' layers as they are, untuned.")]
AcceptTop = Annotated[int, Option(help="For top-n: keep a guess among the target's N likeliest.")]
AcceptThreshold = Annotated[float, Option(help="For threshold: keep a guess with this share of the best p.")]
MinConfidence = Annotated[float, Option(help="End a draft after a guess less sure than this; 0 is off.")]
TrustRemoteCode = Annotated[bool, Option("--trust-remote-code", help="Let a model run its own Python code.")]
AllowPickle = Annotated[bool, Option("--allow-pickle", help="Load pickled weights (.bin).")]
CheckpointDefaults = Annotated[
    bool,
    Option(
        "--checkpoint-defaults",
        help="Take sampling and token bans from the target's generation_config.json. Given flags win.",
    ),
]
Tree = Annotated[
    str,
    Option(
        metavar="SHAPE",
        help="Draft a tree: the children at each depth (3,2,2), or the N likeliest nodes, k deep (auto:N).",
    ),
]
System = Annotated[str | None, Option(metavar="TEXT", help="The system prompt.")]
Messages = Annotated[
    Path | None,
    Option(metavar="FILE", help="A conversation in JSON. Without a prompt, its last message is that."),
]
Thinking = Annotated[bool | None, Option("--thinking/--no-thinking", help="For a model with that switch.")]
Parameters = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Set a plugin's parameter; compare sweeps A,B,C. Repeatable."),
]
LlamaServer = Annotated[str, Option(metavar="PROGRAM", help="For a GGUF target, if it is not on the PATH.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]


def _load_plugins(paths: list[Path] | None) -> None:
    from specviz.plugins.loading import load_installed_plugins, load_plugins

    for problem in load_installed_plugins():
        tell(problem)
    load_plugins(paths or ())


Plugins = Annotated[
    list[Path] | None,
    Option(metavar="FILE", callback=_load_plugins, help="A Python file with drafters or rules. Repeatable."),
]
"""Name the parameter `plugin`. The files are loaded before the command's body runs."""


def _decoding_options(
    tree: Tree = "",
    system: System = None,
    messages: Messages = None,
    thinking: Thinking = None,
    raw: Raw = False,
    rule: RuleName = "rejection",
    temperature: Temperature = 0.0,
    draft_temperature: DraftTemperature = None,
    top_k: TopK = 0,
    top_p: TopP = 1.0,
    min_p: MinP = 0.0,
    repetition_penalty: RepetitionPenalty = 1.0,
    checkpoint_defaults: CheckpointDefaults = False,
    stop: Stop = None,
    seed: Seed = 0,
    max_new_tokens: MaxNewTokens = 128,
    device: Device = "auto",
    dtype: Dtype = "auto",
    stock: Stock = False,
    accept_top: AcceptTop = 2,
    accept_threshold: AcceptThreshold = 0.3,
    min_confidence: MinConfidence = 0.0,
    trust_remote_code: TrustRemoteCode = False,
    allow_pickle: AllowPickle = False,
    llama_server: LlamaServer = "",
    plugin: Plugins = None,
    parameters: Parameters = None,
) -> None: ...


with_decoding_options = with_options(_decoding_options, before="out")
"""The options of a run. A command reads them through `settings_from`."""


def settings_from(context: typer.Context, **given: Any) -> Settings:
    """The command's options that are named after a setting, with `given` in place of some."""
    options = {name: value for name, value in context.params.items() if name in Settings.__struct_fields__}
    if options.get("checkpoint_defaults"):
        sources = {name: context.get_parameter_source(name) for name in SAMPLING}
        options["given"] = tuple(
            name for name, source in sources.items() if source and source.name != "DEFAULT"
        )
    options |= {"stop": tuple(options.get("stop") or ()), **given}
    options["parameters"] = parse_assignments(list(options.get("parameters") or ()))
    path = options.pop("messages", None)
    return with_messages(Settings(**options), Path(path)) if path else Settings(**options)


def messages_file(context: typer.Context) -> Path | None:
    return Path(context.params["messages"]) if context.params["messages"] else None


@contextmanager
def ctrl_c_sets(cancel: threading.Event) -> Iterator[None]:
    """End the work between passes, so that what it has made is whole."""
    previous = signal.signal(signal.SIGINT, lambda *_: cancel.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
