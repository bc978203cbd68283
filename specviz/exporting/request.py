"""What an export holds: its format, its steps, its view and its labels."""

from dataclasses import dataclass
from pathlib import Path

from specviz.errors import SpecvizError
from specviz.replay.prose.wording import describe_run
from specviz.replay.replay import Place, Replay
from specviz.trace.header import Header
from specviz.trace.settings import draft_shape

MOST_STEPS = 3000
"""In one file of pictures: a few minutes of drawing, and more than a class would step through."""
VIEWS = {
    "all": "All views",
    "text": "Text",
    "round": "Round",
    "probabilities": "Probabilities",
    "timeline": "Timeline",
}


@dataclass(frozen=True)
class Format:
    title: str
    takes_range: bool
    whole_run: bool
    """Whether it holds every step unless told otherwise. The others show the last."""


FORMATS = {
    ".png": Format("PNG picture", takes_range=False, whole_run=False),
    ".svg": Format("SVG drawing", takes_range=False, whole_run=False),
    ".pdf": Format("PDF, a page for each step", takes_range=True, whole_run=False),
    ".gif": Format("Animated GIF", takes_range=True, whole_run=True),
    ".html": Format("Web page to step through", takes_range=True, whole_run=True),
    ".json": Format("Chrome trace for Perfetto", takes_range=True, whole_run=True),
}


@dataclass(frozen=True, kw_only=True)
class Request:
    """Step n is the run after n events, so step 0 is the run before anything has happened."""

    path: Path
    steps: range
    view: str = "all"
    dark: bool = False
    seconds: float = 1.5
    """How long a GIF shows each step."""
    scale: float | None = None
    """Pixels in a PNG or a GIF for each pixel on a projector: 2 and 1 if None."""
    detail: bool = False
    logits: bool = False
    selection: Place | None = None


def suffix_of(path: Path) -> str:
    suffix = path.suffix.lower()
    suffix = {".htm": ".html"}.get(suffix, suffix)
    if suffix not in FORMATS:
        raise SpecvizError(f"Cannot tell the format of “{path.name}”. End the name in {', '.join(FORMATS)}.")
    return suffix


def default_steps(replay: Replay, path: Path) -> range:
    last = len(replay.events)
    return range(0 if FORMATS[suffix_of(path)].whole_run else last, last + 1)


def check_request(replay: Replay, request: Request) -> None:
    suffix, steps, last = suffix_of(request.path), request.steps, len(replay.events)
    if request.view not in VIEWS:
        raise SpecvizError(f"There is no view “{request.view}”. Choose one of {', '.join(VIEWS)}.")
    if not steps:
        raise SpecvizError(
            f"Step {steps.start} comes after step {steps.stop - 1}. Give the earlier one first."
        )
    for step in (steps[0], steps[-1]):
        if not 0 <= step <= last:
            raise SpecvizError(f"This run has no step {step}. Choose from 0 to {last}.")
    if len(steps) > 1 and not FORMATS[suffix].takes_range:
        raise SpecvizError(f"A {suffix} file holds one step. Choose one, or export .gif, .pdf or .html.")
    if len(steps) > MOST_STEPS and suffix != ".json":
        raise SpecvizError(
            f"That is {len(steps)} steps, and a {suffix} file holds at most {MOST_STEPS}. "
            "Choose a shorter range of steps."
        )
    if not 0.02 <= request.seconds <= 60:
        raise SpecvizError("A step can last from 0.02 to 60 seconds.")
    if request.scale is not None and not 0.25 <= request.scale <= 4:
        raise SpecvizError("The scale must be from 0.25 to 4.")


def warnings(header: Header) -> list[str]:
    """What a reader must not miss, wherever the export ends up."""
    table_driven = any(model and model.table_driven for model in (header.target, header.draft))
    return ["LOSSY"] * (not header.rule.lossless) + ["table-driven, not real models"] * table_driven


def description(header: Header) -> str:
    """The models, the temperature, k and the rule, without the warnings."""
    run = describe_run(header)
    for warning in warnings(header):
        run = run.replace(warning, "", 1)
    rule = f"{draft_shape(header.settings)} · {header.rule.title}" if header.draft else "plain decoding"
    return f"{run.strip(' :·')} · {rule}"


def caption(header: Header) -> str:
    return " · ".join([*warnings(header), description(header)])
