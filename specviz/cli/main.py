"""The list of commands, and `run`, `inspect` and `bench`."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from specviz._version import __version__
from specviz.cli import options, output, streams
from specviz.cli.audit import audit
from specviz.cli.bench import WindowBench, run_bench
from specviz.cli.compare import compare
from specviz.cli.doctor import doctor
from specviz.cli.export import export
from specviz.cli.options import BAD_INPUT, INTERRUPTED, ctrl_c_sets, settings_from
from specviz.cli.prompt_file import read_prompt
from specviz.decoding.drafters import names_a_model
from specviz.errors import SpecvizError
from specviz.installation import require_engine
from specviz.models.progress import Progress
from specviz.plugins.loading import load_installed_plugins
from specviz.replay.replay import Replay
from specviz.trace.claims import Claim
from specviz.trace.events import Committed, Event
from specviz.trace.files import read_trace
from specviz.trace.settings import Settings, checked
from specviz.trace.writer import recorded


@dataclass(frozen=True)
class AppParts:
    """What the app lends to the commands, since the library never imports Qt."""

    bench_window: WindowBench
    export: Callable[..., Any]
    check_desktop: Callable[..., Any]


app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"specviz {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _specviz(
    version: Annotated[bool, Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Speculative decoding, made visible.

    Without a command, `specviz [FILE ...] [--plugin FILE]` opens the window.
    """


@app.command()
def run(
    context: typer.Context,
    target: options.Target,
    draft: Annotated[str, Option(metavar="DRAFT", help="A hub name, a folder, lookup, layers:N or none.")],
    prompt: Annotated[str | None, Option(help="The text to answer or continue.")] = None,
    prompt_file: Annotated[Path | None, Option(help="Read the prompt from this file.")] = None,
    raw: options.Raw = False,
    k: Annotated[int, Option("-k", help="Tokens drafted in a round.")] = 4,
    rule: options.RuleName = "rejection",
    temperature: options.Temperature = 0.0,
    draft_temperature: options.DraftTemperature = None,
    top_k: options.TopK = 0,
    top_p: options.TopP = 1.0,
    min_p: options.MinP = 0.0,
    repetition_penalty: options.RepetitionPenalty = 1.0,
    checkpoint_defaults: options.CheckpointDefaults = False,
    stop: options.Stop = None,
    seed: options.Seed = 0,
    max_new_tokens: options.MaxNewTokens = 128,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    stock: options.Stock = False,
    accept_top: options.AcceptTop = 2,
    accept_threshold: options.AcceptThreshold = 0.3,
    min_confidence: options.MinConfidence = 0.0,
    trust_remote_code: options.TrustRemoteCode = False,
    allow_pickle: options.AllowPickle = False,
    plugin: options.Plugins = None,
    out: Annotated[Path | None, Option(metavar="TRACE", help="Record the run in this file.")] = None,
    json: options.Json = False,
) -> None:
    """Decode one prompt, and print the text and the acceptance figures."""
    from specviz.engine import claim_output

    if (prompt is None) == (prompt_file is None):
        raise SpecvizError("Give the prompt with either --prompt or --prompt-file.")
    settings = settings_from(context, prompt=read_prompt(prompt_file) if prompt_file else prompt or "")
    with claim_output(out, [settings], prompt_file) if out else nullcontext() as claim:
        replay, unsaved = _decode(settings, out, claim)
    if json:
        output.print_json(replay, load_installed_plugins())
    else:
        output.print_run(replay, rounds=False)
    if unsaved:
        raise unsaved
    assert replay.stopped
    if replay.stopped.reason == "error":
        raise SpecvizError(replay.stopped.message)
    if replay.stopped.reason == "cancelled":
        raise typer.Exit(INTERRUPTED)


@app.command()
def inspect(
    trace: Annotated[Path, typer.Argument(help="A .specviz file.")], json: options.Json = False
) -> None:
    """Print a saved run, round by round. Loads no model."""
    opened = read_trace(trace)
    replay = Replay(opened.header, opened.events)
    if json:
        output.print_json(replay)
    else:
        output.print_run(replay, rounds=True)


for _command in (compare, audit, export, doctor):
    app.command()(_command)


@app.command()
def bench(
    context: typer.Context,
    target: Annotated[str, Option(metavar="MODEL")] = "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    draft: Annotated[str, Option(metavar="MODEL")] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    k: Annotated[int, Option("-k", help="Tokens drafted in a round.")] = 4,
    max_new_tokens: Annotated[int, Option(help="Tokens for each prompt.")] = 48,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    stock: options.Stock = False,
    repeats: Annotated[int, Option(min=1, help="Times through the six prompts.")] = 1,
    only: Annotated[
        Literal["engine", "window", "sweep"] | None,
        Option(help="Run one part alone. The sweep's runs only this way."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Measure speed and memory on this machine, beside transformers."""
    require_engine()
    if not names_a_model(draft):
        raise SpecvizError(
            "The benchmark compares with transformers' assisted generation, so it needs a draft model."
        )
    settings = settings_from(context, prompt="(each of the bundled ones)")
    run_bench(settings, repeats, context.obj and context.obj.bench_window, only, as_json=json)


def _decode(settings: Settings, out: Path | None, claim: Claim | None) -> tuple[Replay, SpecvizError | None]:
    """The run, and why its trace could not be written. The run goes on without one."""
    from specviz.engine import Engine

    cancel, unsaved = threading.Event(), None
    sources = output.announce_downloads([checked(settings)])
    with output.progress_line() as report:
        engine = Engine(quiet=True)
        plan = engine.prepare(settings, sources, report, cancel)
        for warning in plan.warnings:
            output.tell(warning)
        started = engine.start(plan, report, cancel)
        replay = Replay(started.header)

        def followed() -> Iterator[Event]:
            for event in started.events:
                replay.append(event)
                if isinstance(event, Committed):
                    done, limit = len(replay.tokens), settings.max_new_tokens
                    report(Progress(f"Decoding: {done} of at most {limit} tokens", done, limit))
                yield event

        events = followed()
        with ctrl_c_sets(cancel):
            try:
                deque(recorded(out, started.header, events, claim) if out else (), 0)
            except SpecvizError as error:
                unsaved = error
            deque(events, 0)
    return replay, unsaved


def main(arguments: Sequence[str], parts: AppParts | None = None) -> int:
    try:
        with streams.guarded():
            app(list(arguments), prog_name="specviz", obj=parts)
    except SpecvizError as error:
        output.tell(f"specviz: {error}")
        return BAD_INPUT
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0
