"""The command `export`."""

import re
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from specviz.errors import Cancelled, SpecvizError
from specviz.exporting.request import FORMATS, VIEWS, Request, check_request, default_steps
from specviz.progress import Report
from specviz.replay.lanes.moments import lane_title
from specviz.replay.replay import Replay
from specviz.trace.claims import Claim, check_not_an_input
from specviz.trace.comparisons import read_any
from specviz.trace.files import check_writable
from specviz.trace.header import RawTrace
from specviz_app.cli import output
from specviz_app.cli.export_sweep import export_sweep
from specviz_app.cli.options import INTERRUPTED, ctrl_c_sets
from specviz_app.export import headless

COURSE = "course"


def export(
    trace: Annotated[Path, typer.Argument(help=f"A .specviz file, a lesson's .toml file, or “{COURSE}”.")],
    out: Annotated[Path, Option(metavar="FILE", help=f"Its ending sets the format: {', '.join(FORMATS)}.")],
    step: Annotated[int | None, Option(metavar="N", help="The run after N events; 0 is its start.")] = None,
    steps: Annotated[str | None, Option(metavar="A-B", help="A range of steps, with both ends.")] = None,
    lane: Annotated[int | None, Option(metavar="N", help="Of a saved comparison; the top one is 1.")] = None,
    view: Annotated[
        str, Option(help=f"One of {', '.join(VIEWS)}. Of a sweep: speed, tokens, positions or rejections.")
    ] = "all",
    detail: Annotated[bool, Option("--detail", help="Show what the window's Detail shows.")] = False,
    dark: Annotated[bool, Option("--dark", help="Use the dark theme.")] = False,
    seconds: Annotated[float, Option(help="How long a GIF shows each step.")] = 1.5,
    scale: Annotated[float | None, Option(help="Magnify a PNG (2 unless given) or a GIF (1).")] = None,
    lesson: Annotated[int | None, Option(metavar="N", help="One lesson of the course.")] = None,
    notes: Annotated[bool, Option("--notes", help="Include a lesson's speaker's notes.")] = False,
) -> None:
    """Save a run as a picture, an animation, a web page or a Perfetto trace; or lessons as a page or a deck.

    PNG, SVG and PDF show the last step unless you choose; the others hold the whole run. Needs no display,
    and loads no model.

    For lessons, --out is an .html page, a .pdf deck, or a folder for a static site.
    """
    from specviz.sweep.document import is_sweep

    course = str(trace) == COURSE and not trace.is_file()
    if course or trace.suffix.lower() == ".toml":
        from specviz_app.cli.export_lesson import lesson_request

        if (step, steps, lane, view, detail, scale) != (None, None, None, "all", False, None):
            raise SpecvizError(
                "A lesson is exported whole. Of the options, it takes only --dark and --notes."
            )
        wanted = lesson_request(None if course else trace, lesson, out, dark=dark, notes=notes)
        _write(wanted.path, partial(headless.export_lessons, wanted))
        return
    if lesson is not None or notes:
        raise SpecvizError(f"--lesson and --notes are for lessons, and “{trace.name}” is not one.")
    if trace.is_file() and is_sweep(trace):
        if (step, steps, lane) != (None, None, None):
            raise SpecvizError("A sweep has no steps or lanes. Choose one of its charts with --view.")
        export_sweep(trace, out, view, dark, scale)
        return
    chosen = _chosen_steps(step, steps)
    opened = _chosen_run(trace, lane)
    replay = Replay(opened.header, opened.events)
    chosen = default_steps(replay, out) if chosen is None else chosen
    request = Request(
        path=out, steps=chosen, view=view, detail=detail, dark=dark, seconds=seconds, scale=scale
    )
    check_request(replay, request)
    check_not_an_input(out, [trace])
    _write(out, partial(headless.export, replay, request))


def _write(out: Path, export: Callable[[Report, threading.Event], None]) -> None:
    check_writable(out)
    cancel = threading.Event()
    try:
        with Claim(out), output.progress_line() as report, ctrl_c_sets(cancel):
            export(report, cancel)
    except Cancelled:
        output.tell("Cancelled. Nothing was written.")
        raise typer.Exit(INTERRUPTED) from None


def _chosen_run(path: Path, lane: int | None) -> RawTrace:
    content = read_any(path)
    if isinstance(content, RawTrace):
        if lane not in (None, 1):
            raise SpecvizError(f"“{path.name}” holds one run, so leave out --lane.")
        return content
    runs = {number: run for number, run in enumerate(content, 1) if isinstance(run, RawTrace)}
    if lane is None or lane not in runs:
        choices = "; ".join(f"{number} is {lane_title(run.header.settings)}" for number, run in runs.items())
        raise SpecvizError(f"“{path.name}” is a comparison. Choose one of its runs with --lane: {choices}.")
    return runs[lane]


def _chosen_steps(step: int | None, steps: str | None) -> range | None:
    if steps is None:
        return None if step is None else range(step, step + 1)
    if step is not None:
        raise SpecvizError("Give either --step or --steps, not both.")
    ends = re.fullmatch(r"\s*([0-9]{1,12})\s*(?:[-–]\s*([0-9]{1,12})\s*)?", steps)
    if ends is None:
        raise SpecvizError(f"“{steps}” is not a range of steps. Write it like 3-20.")
    return range(int(ends[1]), int(ends[2] or ends[1]) + 1)
