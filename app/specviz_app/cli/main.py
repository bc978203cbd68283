"""The list of commands, and `run` and `bench`."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from specviz._version import __version__
from specviz.decoding.drafters import kind_named
from specviz.decoding.drafters.model import SmallModel
from specviz.errors import SpecvizError
from specviz.installation import require_engine
from specviz.plugins.loading import load_installed_plugins
from specviz.progress import Progress
from specviz.replay.replay import Replay
from specviz.trace.claims import Claim
from specviz.trace.events import Committed, Event
from specviz.trace.settings import Settings, checked
from specviz.trace.writer import recorded
from specviz_app.cli import options, output, streams
from specviz_app.cli.audit import audit
from specviz_app.cli.bench import run_bench
from specviz_app.cli.compare import compare
from specviz_app.cli.doctor import doctor
from specviz_app.cli.export import export
from specviz_app.cli.inspect import inspect
from specviz_app.cli.options import BAD_INPUT, INTERRUPTED, ctrl_c_sets, settings_from
from specviz_app.cli.prompt_file import read_prompt
from specviz_app.cli.repeats import StrictCommand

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


@app.command(cls=StrictCommand)
@options.with_decoding_options
def run(
    context: typer.Context,
    target: options.Target,
    draft: Annotated[
        str,
        Option(
            metavar="DRAFT",
            help="A hub name, a folder, a GGUF file, lookup, layers:N, mtp or none. Not for a URL.",
        ),
    ] = "",
    prompt: Annotated[str | None, Option(help="The text to answer or continue.")] = None,
    prompt_file: Annotated[Path | None, Option(help="Read the prompt from this file.")] = None,
    k: Annotated[int, Option("-k", help="Tokens drafted in a round.")] = 4,
    out: Annotated[Path | None, Option(metavar="TRACE", help="Record the run in this file.")] = None,
    json: options.Json = False,
) -> None:
    """Decode one prompt, and print the text and the acceptance figures."""
    from specviz.engine import claim_output

    messages = options.messages_file(context)
    if (prompt is None) == (prompt_file is None) and (prompt_file or not messages):
        raise SpecvizError("Give the prompt with either --prompt or --prompt-file.")
    settings = settings_from(context, prompt=read_prompt(prompt_file) if prompt_file else prompt or "")
    with claim_output(out, [settings], prompt_file, messages) if out else nullcontext() as claim:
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


for _command in (inspect, compare, audit, export, doctor):
    app.command(cls=StrictCommand)(_command)


@app.command(cls=StrictCommand)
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
        Literal["engine", "window", "sweep", "start"] | None,
        Option(help="Run one part alone. The last two run only this way."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Measure speed and memory on this machine, beside transformers."""
    require_engine()
    if kind_named(draft) is not SmallModel:
        raise SpecvizError(
            "The benchmark compares with transformers' assisted generation, so it needs a draft model."
        )
    settings = settings_from(context, prompt="(each of the bundled ones)")
    run_bench(settings, repeats, only, as_json=json)


def _decode(settings: Settings, out: Path | None, claim: Claim | None) -> tuple[Replay, SpecvizError | None]:
    """The run, and why its trace could not be written. The run goes on without one."""
    from specviz.engine import Engine, check_served_lanes, succeeded
    from specviz.engines.servers.targets import is_served

    cancel, unsaved, settings = threading.Event(), None, checked(settings)
    found = [] if is_served(settings) else output.announce_downloads([settings])
    with output.progress_line() as report:
        engine = Engine(quiet=True)
        if found:
            plans = engine.plan(found, report, cancel)
            for warning in succeeded(plans)[0].warnings:
                output.tell(warning)
            started = succeeded(engine.load(plans, report, cancel))[0].start(cancel)
        else:
            started, warnings = engine.serve(
                succeeded(check_served_lanes([settings]))[0], report, cancel, cancel
            )
            for warning in warnings:
                output.tell(warning)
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


def main(arguments: Sequence[str]) -> int:
    try:
        with streams.guarded():
            app(list(arguments), prog_name="specviz")
    except SpecvizError as error:
        output.tell(f"specviz: {error}")
        return BAD_INPUT
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0
