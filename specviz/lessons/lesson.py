"""From a lesson file to slides. All that can be wrong with one is found here, before it is shown."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from specviz.errors import SpecvizError
from specviz.lessons.facts import measured_facts, run_facts
from specviz.lessons.format import SlideKeys, Step, listed, read_lesson_file, revealed, within
from specviz.lessons.images import MAX_BYTES, Image, read_image
from specviz.lessons.material import Material
from specviz.lessons.measurements import bundled_measurements
from specviz.lessons.runs import TitledRun, find, make_run, origins
from specviz.lessons.template import Facts, fill, has_placeholder
from specviz.lessons.view import FigureData
from specviz.lessons.views import views_of
from specviz.replay.frame import Frame
from specviz.scene.core.text import Wording, plain

# These are the most characters that stay legible at 1280×720.
_LONGEST_TEXT = 280
_LONGEST_HEADING = 95
_LONGEST_CHOICE = 40
_LONGEST_POINT = 160

_LONGEST_NOTES = 4000


@dataclass(frozen=True)
class Question:
    choices: tuple[str, ...]
    right: int
    revealed: bool = False


@dataclass(frozen=True)
class Slide:
    """A step is one slide, or two if it asks a question."""

    step: int
    title: Wording
    text: Wording
    has_placeholders: bool
    """Whether any of its title or text was filled in."""
    points: tuple[Wording, ...]
    question: Question | None
    views: tuple[str, ...]
    frame: Frame | None
    figure: FigureData | None
    highlight: tuple[str, ...]
    hide: tuple[str, ...]
    omit: tuple[str, ...]
    narrate: bool
    source: str
    """Where its numbers come from."""
    lead_up: tuple[Frame, ...]
    """What plays before `frame`."""
    detail: bool
    image: Image | None
    caption: Wording
    notes: str

    @property
    def asking(self) -> bool:
        return self.question is not None and not self.question.revealed


@dataclass(frozen=True)
class Lesson:
    title: str
    slides: tuple[Slide, ...]
    inputs: tuple[Path, ...]
    """The lesson's own file, and the recordings and pictures that it names."""

    @property
    def steps(self) -> int:
        return self.slides[-1].step


@dataclass
class _Shared:
    """What the steps of one file share."""

    folder: Path
    detail: bool
    runs: Mapping[str, TitledRun]
    facts: Facts
    inputs: list[Path]
    last_shown: Frame | None = None
    """The frame of the slide before."""


def lesson_title(path: Path) -> str:
    with within(f"Cannot open “{path.name}”"):
        return read_lesson_file(path).title


def load_lesson(path: Path) -> Lesson:
    with within(f"Cannot open “{path.name}”"):
        file = read_lesson_file(path)
        runs: dict[str, TitledRun] = {}
        facts = measured_facts(bundled_measurements())
        for name in file.runs:
            with within(f"run “{name}”"):
                if name == "measured" or not re.fullmatch(r"[\w-]{1,40}", name):
                    raise SpecvizError("name a run by one word, other than “measured”.")
                runs[name] = make_run(name, file, path.parent)
            facts |= {f"{name}.{key}": value for key, value in _facts_of(runs[name]).items()}
        slides: list[Slide] = []
        inputs = [path, *(run.path for run in runs.values() if run.path)]
        shared = _Shared(path.parent, file.detail, runs, facts, inputs)
        for number, step in enumerate(file.steps, 1):
            with within(f"step {number}"):
                slides += _slides(number, step, shared)
        return Lesson(file.title, tuple(slides), tuple(inputs))


def _facts_of(run: TitledRun) -> dict[str, str]:
    return {"title": run.title, **run_facts(run.replay)}


def _slides(number: int, step: Step, shared: _Shared) -> Iterator[Slide]:
    if bool(step.title.strip()) == bool(step.question.strip()):
        raise SpecvizError("a step is headed by either a “title” or a “question”. Give it one of them.")
    heading = step.title or step.question
    slide, facts = _slide(number, heading, step, shared)
    slide = replace(slide, title=fill(heading, facts, _LONGEST_HEADING))
    if not (step.question or step.choices or step.answer or step.limits or step.reveal):
        yield slide
        return
    if not (step.question and step.answer and len(step.choices) > 1):
        raise SpecvizError("a question needs “question”, two to four “choices” and “answer”. Add the rest.")
    with within("its reveal"):
        after, later_facts = _slide(number, heading, revealed(step), shared)
    # Where the two slides differ, the choices speak of the first and the answer of the second.
    question = _question(step, {**later_facts, **facts}, {**facts, **later_facts})
    yield replace(slide, question=question)
    yield replace(after, title=slide.title, question=replace(question, revealed=True))


def _slide(number: int, heading: str, keys: SlideKeys, shared: _Shared) -> tuple[Slide, Facts]:
    """Returns a slide that has no title or question yet, and the facts for filling those in."""
    views = views_of(keys)
    material = Material(keys, shared.runs)
    figure = next((view.read(material) for view in views.values() if view.read), None)
    facts = dict(shared.facts)
    if material.runs:
        facts |= _facts_of(material.runs[0]) | material.facts()
    if figure:
        facts |= figure.facts()
    frame = material.frame if views and not figure else None
    if "timeline" in views and material.replay.header.target.table_driven:
        raise SpecvizError("tables take no time worth showing. Give the view “timeline” a recording.")
    for view in views.values():
        if view.check:
            view.check(material)
    image = None
    if keys.picture:
        path = find("picture", keys.picture, shared.folder, MAX_BYTES)
        shared.inputs.append(path)
        image = read_image(path)
    paragraphs = re.split(r"\n\s*\n", keys.notes)
    slide = Slide(
        step=number,
        title=(),
        text=fill(keys.text, facts, _LONGEST_TEXT),
        has_placeholders=has_placeholder(heading) or has_placeholder(keys.text),
        points=tuple(fill(point, facts, _LONGEST_POINT) for point in keys.points),
        question=None,
        views=tuple(views),
        frame=frame,
        figure=figure,
        highlight=listed(keys.highlight),
        hide=listed(keys.hide),
        omit=listed(keys.omit),
        narrate=keys.narrate,
        source=_source(material, figure, measured=any(view.measured for view in views.values())),
        lead_up=material.lead_up(shared.last_shown) if frame else (),
        detail=shared.detail,
        image=image,
        caption=fill(keys.caption, facts, _LONGEST_POINT),
        notes="\n\n".join(plain(fill(part, facts, _LONGEST_NOTES)) for part in paragraphs),
    )
    shared.last_shown = frame
    return slide, facts


def _source(material: Material, figure: FigureData | None, *, measured: bool) -> str:
    runs, keys = material.runs, material.keys
    sources = [getattr(figure, "source", ""), *origins(runs)]
    sources += [run.rule for run in runs if not run.replay.header.rule.lossless]
    quoted = any("{measured." in text for text in (keys.text, *keys.points))
    # A bundled recording already names the same models and machine.
    if (measured or quoted) and not any(run.machine for run in runs):
        sources.append(bundled_measurements().source)
    return " · ".join(dict.fromkeys(filter(None, sources)))


def _question(step: Step, asked: Facts, answered: Facts) -> Question:
    choices = tuple(plain(fill(choice, asked, _LONGEST_CHOICE)) for choice in step.choices)
    answer = plain(fill(step.answer, answered, _LONGEST_TEXT))
    folded = [choice.casefold() for choice in choices]
    if len(set(folded)) < len(folded) or not all(folded):
        raise SpecvizError(f"the choices come to {_quoted(choices)}. Make them differ, and none empty.")
    if step.limits:
        right = _range_of(answer, step.limits, len(choices))
    elif answer.casefold() in folded:
        right = folded.index(answer.casefold())
    else:
        raise SpecvizError(
            f"the answer comes to “{answer}”, which is none of {_quoted(choices)}. Add it to them."
        )
    return Question(choices, right)


def _range_of(answer: str, limits: tuple[float, ...], choices: int) -> int:
    if len(limits) != choices - 1 or list(limits) != sorted(set(limits)):
        raise SpecvizError("“limits” must rise, with one between each two choices. Correct them.")
    without_separators = re.sub(r"(?<=[0-9]),(?=[0-9]{3})", "", answer)
    number = re.match(r"-?[0-9]+(\.[0-9]+)?", without_separators)
    if number is None:
        raise SpecvizError(f"the answer comes to “{answer}”, but “limits” need a number. Change one of them.")
    return bisect_right(limits, float(number[0]))


def _quoted(choices: tuple[str, ...]) -> str:
    return ", ".join(f"“{choice}”" for choice in choices)
