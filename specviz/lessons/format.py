"""Reads a lesson file. docs/lessons.md describes each key."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from specviz.errors import SpecvizError, first_line
from specviz.prompts.text import MAX_BYTES, decoded, read_bytes

FORMAT = "specviz-lesson"
VERSION = 1
SUFFIX = ".toml"
MAX_K = 10
_MAX_FILE_BYTES = 256 * 2**10
_MAX_RUNS = 12
_MAX_STEPS = 60

_MAX_DOTS = 16
"""The deepest key that a lesson needs has three dots."""
_DEEP_KEY = re.compile(rf"(?:\.[\w \t-]++){{{_MAX_DOTS}}}")
# A string that is never closed runs to the end of its line or of the file, so nothing is searched twice.
_QUOTED_OR_COMMENT = re.compile(
    "|".join(
        [
            r'"{3}(?:\\.|"{1,2}(?!")|[^"\\])*+"{0,5}',
            r"'{3}(?:'{1,2}(?!')|[^'])*+'{0,5}",
            r'"(?:\\[^\n]|[^"\\\n])*+"?',
            r"'[^'\n]*+'?",
            r"#[^\n]*+",
        ]
    ),
    re.DOTALL,
)

_SLIPS = (
    (r"=\s*+\[?\s*+[“”‘’]", 'Put text in straight quotes, "like this"'),
    ("^Cannot (overwrite|declare)|^Duplicate", "Give each key only once, and start each step with [[step]]"),
    ("\n```", "Delete the lines of backticks"),
    ("\u00a0", "Replace the no-break spaces on that line with ordinary ones"),
    ("", "Check the quotes and brackets there"),
)
"""Signs in the parser's message or in the line that it names, and the advice for each."""
_PLAIN_TYPE_NAMES = {
    " | null": "",
    "`str | array`": "text in quotes or a list",
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
}

Name = Annotated[str, Meta(min_length=1, max_length=80)]
Names = Name | Annotated[tuple[Name, ...], Meta(max_length=6)]
Text = Annotated[str, Meta(max_length=1000)]
FileName = Annotated[str, Meta(min_length=1, max_length=250)]
Share = Annotated[float, Meta(ge=0, le=1)]
Length = Annotated[int, Meta(ge=1, le=MAX_K)]
Row = dict[str, Annotated[float, Meta(ge=0, le=1e9)]]
Table = dict[str, Row]
"""A row is named by the last words of the text, and gives the weight of each word that may follow."""
T = TypeVar("T")


class _Section(Struct, frozen=True, kw_only=True):
    pass


class RunSection(_Section, frozen=True, kw_only=True):
    title: Name | None = None
    recording: FileName | None = None
    target: Name | None = None
    draft: Name | None = None
    prompt: Annotated[str, Meta(max_length=200)] = ""
    k: Length = 3
    tokens: Annotated[int, Meta(ge=1, le=64)] = 12
    rule: Name = "rejection"
    temperature: Annotated[float, Meta(ge=0, le=100)] = 0.0
    seed: Annotated[int, Meta(ge=0, le=2**32)] = 0
    accept_top: Annotated[int, Meta(ge=1, le=64)] = 2
    accept_threshold: Share = 0.3
    tree: Annotated[str, Meta(max_length=40)] = ""


class SlideKeys(_Section, frozen=True, kw_only=True):
    """These keys of a step say what is on screen. A reveal gives only those that change."""

    text: Text = ""
    view: Names = ()
    run: Names = ()
    round: Annotated[int, Meta(ge=1)] | None = None
    at: Name = "rewind"
    position: Annotated[int, Meta(ge=1)] | None = None
    highlight: Names = ()
    hide: Names = ()
    """Parts under a question mark."""
    omit: Names = ()
    """Parts that are left blank."""
    narrate: bool = False
    points: Annotated[tuple[Text, ...], Meta(max_length=5)] = ()
    positions: Annotated[int, Meta(ge=2, le=32)] = 5
    alpha: Share | None = None
    k: Length | Literal["best"] | None = None
    draft_cost: Share | None = None
    batch: Annotated[int, Meta(ge=1)] = 1
    free_checking: bool = False
    hardware: Name = "h100"
    size: Name = "llama-3.1-8b"
    bits: Literal[16, 8, 4] = 16
    context: int = 1024
    picture: FileName | None = None
    caption: Text = ""
    notes: Annotated[str, Meta(max_length=2000)] = ""


class Step(SlideKeys, frozen=True, kw_only=True):
    title: Text = ""
    question: Text = ""
    """It takes the place of the title."""
    choices: Annotated[tuple[Name, ...], Meta(max_length=4)] = ()
    answer: Text = ""
    limits: Annotated[tuple[Annotated[float, Meta(ge=-1e9, le=1e9)], ...], Meta(max_length=3)] = ()
    reveal: dict[str, Any] = {}


class _Top(_Section, frozen=True, kw_only=True):
    format: str
    version: Annotated[int, Meta(ge=1)]
    title: Name
    detail: bool = True
    model: Annotated[dict[str, Any], Meta(max_length=2 * _MAX_RUNS)] = {}
    run: Annotated[dict[str, Any], Meta(max_length=_MAX_RUNS)] = {}
    step: Annotated[list[Any], Meta(min_length=1, max_length=_MAX_STEPS)]


class LessonFile(Struct, frozen=True):
    title: str
    detail: bool
    models: dict[str, Table]
    runs: dict[str, RunSection]
    steps: list[Step]


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put the place in the file before the message of any error of ours."""
    try:
        yield
    except SpecvizError as error:
        raise SpecvizError(f"{place}: {error}") from None


def unknown(kind: str, name: str, known: Iterable[str]) -> SpecvizError:
    names = list(known)
    close = get_close_matches(name[:80].lower(), names, 1)
    if close:
        advice = f"Did you mean “{close[0]}”?"
    elif names:
        advice = f"Use one of: {', '.join(names)}."
    else:
        advice = "There are none to choose from here."
    return SpecvizError(f"there is no {kind} “{name[:80]}”. {advice}")


def listed(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def revealed(step: Step) -> SlideKeys:
    """Returns the keys of the slide that answers a question. It starts with no part hidden or framed."""
    before = {
        key: getattr(step, key) for key in SlideKeys.__struct_fields__ if key not in ("hide", "highlight")
    }
    if "picture" in step.reveal:
        before |= {"view": (), "omit": (), "caption": ""}
    elif "view" in step.reveal:
        before |= {"picture": None, "caption": ""}
    return _convert({**before, **step.reveal}, SlideKeys)


def read_lesson_file(path: Path) -> LessonFile:
    document = _parse(_read_text(path))
    if document.get("format") != FORMAT:
        raise SpecvizError(f'it is not a specviz lesson. A lesson starts with the line format = "{FORMAT}".')
    version = document.get("version")
    if isinstance(version, int) and VERSION < version < 2**63:
        raise SpecvizError(
            f"it has lesson format version {version}, and this specviz reads up to version {VERSION}. "
            "Update specviz to open it."
        )
    top = _convert(document, _Top)
    lesson = LessonFile(top.title, top.detail, {}, {}, [])
    for name, table in top.model.items():
        with within(f"model “{name}”"):
            lesson.models[name] = {}
            for context, row in _convert(table, dict[str, Any]).items():
                with within(f"row “{context}”"):
                    lesson.models[name][context] = _convert(row, Row)
    for name, run in top.run.items():
        with within(f"run “{name}”"):
            lesson.runs[name] = _convert(run, RunSection)
    for number, step in enumerate(top.step, 1):
        with within(f"step {number}"):
            lesson.steps.append(_convert(step, Step))
    return lesson


def _read_text(path: Path) -> str:
    too_long = SpecvizError(
        f"it is over {_MAX_FILE_BYTES // 2**10} KB, too long for a lesson. Split it in two."
    )
    with suppress(OSError, ValueError):
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise too_long
    # A file that is packed with gzip shows its size only now.
    data = read_bytes(path, MAX_BYTES)
    if len(data) > _MAX_FILE_BYTES:
        raise too_long
    return decoded(data, path).text


def _check_keys(text: str) -> None:
    """The time and memory that tomllib takes for a dotted key grow with the square of its parts."""
    bare = _QUOTED_OR_COMMENT.sub(lambda found: "x" + "\n" * found[0].count("\n"), text)
    if deep := _DEEP_KEY.search(bare):
        line = bare.count("\n", 0, deep.start()) + 1
        raise SpecvizError(
            f"line {line} has a key with {_MAX_DOTS} dots or more. Shorten it, or put it in quotes."
        )


def _parse(text: str) -> dict[str, Any]:
    _check_keys(text)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        found = f"{error}\n{line}"
        advice = next(advice for sign, advice in _SLIPS if re.search(sign, found))
        raise SpecvizError(f"it is not valid TOML: {first_line(error)}. {advice}.") from None


def _convert(value: Any, kind: type[T]) -> T:
    keys = getattr(kind, "__struct_fields__", None)
    if keys and isinstance(value, dict):
        for key in value:
            if key and key not in keys:
                raise unknown("key", key, keys)
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, OverflowError) as error:
        problem, _, where = first_line(error).partition(" - at `$")
        key = where.strip(".`").partition("[")[0]
        if missing := re.search("missing required field `(.+)`", problem):
            raise SpecvizError(f"“{missing[1]}” is missing. Add it.") from None
        for theirs, ours in _PLAIN_TYPE_NAMES.items():
            problem = problem.replace(theirs, ours)
        problem = problem.replace("`", "").replace("Expected", "expected")
        what = f"“{key}”" if key else "a value"
        raise SpecvizError(f"{what} is wrong: {problem}. Correct it.") from None
