"""The commands `run`, `inspect` and `bench`."""

import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from specviz._version import __version__
from specviz.cli import output
from specviz.cli.bench import WindowBench, run_bench
from specviz.cli.prompt_file import read_prompt
from specviz.errors import SpecvizError
from specviz.models.progress import Progress
from specviz.replay.replay import Replay
from specviz.trace.events import Committed
from specviz.trace.files import check_writable, read_trace, recorded
from specviz.trace.settings import NO_DRAFT, Settings, checked

BAD_INPUT, INTERRUPTED = 2, 130

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
_Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
_Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
_Dtype = Annotated[str, Option(help="auto, float32, bfloat16 or float16.")]
_Stock = Annotated[bool, Option("--stock", help="Use transformers' layers as they are, untuned.")]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"specviz {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _specviz(
    version: Annotated[bool, Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Speculative decoding, made visible.

    Without a command, `specviz [TRACE ...]` opens the window.
    """


@app.command()
def run(
    target: Annotated[str, Option(metavar="MODEL", help="A hub name or a folder.")],
    draft: Annotated[str, Option(metavar="MODEL", help="A hub name, a folder, or none.")],
    prompt: Annotated[str | None, Option(help="The text to answer or continue.")] = None,
    prompt_file: Annotated[Path | None, Option(help="Read the prompt from this file.")] = None,
    raw: Annotated[bool, Option("--raw", help="Do not use the target's chat template.")] = False,
    k: Annotated[int, Option("-k", help="Tokens drafted in a round.")] = 4,
    rule: Annotated[str, Option(help="rejection, match or coupled.")] = "rejection",
    temperature: Annotated[float, Option(help="0 is greedy.")] = 0.0,
    draft_temperature: Annotated[float | None, Option(help="The target's, unless given.")] = None,
    top_k: Annotated[int, Option(help="Keep the N likeliest tokens; 0 is off.")] = 0,
    top_p: Annotated[float, Option(help="Keep the likeliest tokens up to this mass; 1 is off.")] = 1.0,
    min_p: Annotated[float, Option(help="Drop tokens under this share of the best; 0 is off.")] = 0.0,
    repetition_penalty: Annotated[float, Option(help="1 is off.")] = 1.0,
    stop: Annotated[list[str] | None, Option(help="End the text before this string. Repeatable.")] = None,
    seed: Annotated[int, Option(help="Fixes every random draw.")] = 0,
    max_new_tokens: Annotated[int, Option(help="End the text after this many tokens.")] = 128,
    device: _Device = "auto",
    dtype: _Dtype = "auto",
    stock: _Stock = False,
    out: Annotated[Path | None, Option(metavar="TRACE", help="Record the run in this file.")] = None,
    json: _Json = False,
) -> None:
    """Decode one prompt, and print the text and the acceptance figures."""
    if (prompt is None) == (prompt_file is None):
        raise SpecvizError("Give the prompt with either --prompt or --prompt-file.")
    settings = Settings(
        target=target,
        draft=draft,
        prompt=read_prompt(prompt_file) if prompt_file else prompt or "",
        raw=raw,
        k=k,
        rule=rule,
        temperature=temperature,
        draft_temperature=draft_temperature,
        top_k=top_k,
        top_p=top_p,
        min_p=min_p,
        repetition_penalty=repetition_penalty,
        stop=tuple(stop or ()),
        seed=seed,
        max_new_tokens=max_new_tokens,
        device=device,
        dtype=dtype,
        stock=stock,
    )
    replay = _decode(settings, out)
    if json:
        output.print_json(replay)
    else:
        output.print_run(replay, rounds=False)
    assert replay.stopped
    if replay.stopped.reason == "error":
        raise SpecvizError(replay.stopped.message)
    if replay.stopped.reason == "cancelled":
        raise typer.Exit(INTERRUPTED)


@app.command()
def inspect(trace: Annotated[Path, typer.Argument(help="A .specviz file.")], json: _Json = False) -> None:
    """Print a saved run, round by round. Loads no model."""
    opened = read_trace(trace)
    replay = Replay(opened.header, opened.events)
    if json:
        output.print_json(replay)
    else:
        output.print_run(replay, rounds=True)


@app.command()
def bench(
    context: typer.Context,
    target: Annotated[str, Option(metavar="MODEL")] = "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    draft: Annotated[str, Option(metavar="MODEL")] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    k: Annotated[int, Option("-k", help="Tokens drafted in a round.")] = 4,
    max_new_tokens: Annotated[int, Option(help="Tokens for each prompt.")] = 48,
    device: _Device = "auto",
    dtype: _Dtype = "auto",
    stock: _Stock = False,
    repeats: Annotated[int, Option(min=1, help="Times through the six prompts.")] = 1,
    only: Annotated[Literal["engine", "window"] | None, Option(help="Run one part alone.")] = None,
    json: _Json = False,
) -> None:
    """Measure speed and memory on this machine, beside transformers."""
    if draft == NO_DRAFT:
        raise SpecvizError("The benchmark measures speculation, so it needs a draft model.")
    settings = Settings(
        target=target,
        draft=draft,
        prompt="(each of the bundled ones)",
        k=k,
        max_new_tokens=max_new_tokens,
        device=device,
        dtype=dtype,
        stock=stock,
    )
    run_bench(
        settings, repeats, None if only == "engine" else context.obj, engine=only != "window", as_json=json
    )


def _decode(settings: Settings, out: Path | None) -> Replay:
    from specviz.engine import Engine

    if out:
        check_writable(out)
    cancel = threading.Event()
    sources = output.announce_downloads([checked(settings)])
    with output.progress_line() as report:
        engine = Engine(quiet=True)
        plan = engine.prepare(settings, sources, report, cancel)
        if plan.warning:
            output.tell(plan.warning)
        started = engine.start(plan, report, cancel)
        replay = Replay(started.header)
        with _ctrl_c_sets(cancel):
            for event in recorded(out, started.header, started.events) if out else started.events:
                replay.append(event)
                if isinstance(event, Committed):
                    done, limit = len(replay.tokens), settings.max_new_tokens
                    report(Progress(f"Decoding: {done} of at most {limit} tokens", done, limit))
    return replay


@contextmanager
def _ctrl_c_sets(cancel: threading.Event) -> Iterator[None]:
    """End the run between passes, so that its trace is whole."""
    previous = signal.signal(signal.SIGINT, lambda *_: cancel.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def main(arguments: Sequence[str], window_bench: WindowBench | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A Windows pipe cannot encode most of what a model writes.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(list(arguments), prog_name="specviz", obj=window_bench)
    except SpecvizError as error:
        output.tell(f"specviz: {error}")
        return BAD_INPUT
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0
