"""Exports lessons as a web page or a deck, a slide at a time. Importing this does not import Qt."""

from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from specviz.errors import SpecvizError, first_line
from specviz.lessons.course import TITLE, bundled_lessons
from specviz.lessons.lesson import Lesson, load_lesson
from specviz.progress import Progress
from specviz.trace.files import cannot_write, check_writable, write_atomically
from specviz_app.export.job import Job

LESSON_FORMATS = {
    ".html": "Web page that asks its questions",
    ".pdf": "PDF deck, a page for each step and reveal",
}


@dataclass(frozen=True, kw_only=True)
class LessonRequest:
    path: Path
    lessons: Mapping[str, Lesson]
    """By the name in their addresses. More than one are the course, which opens with the race."""
    dark: bool = False
    notes: bool = False
    """The speaker's notes are left out unless asked for, since they may give answers away."""

    @property
    def title(self) -> str:
        return TITLE if self.course else next(iter(self.lessons.values())).title

    @property
    def course(self) -> bool:
        return len(self.lessons) > 1

    @property
    def slides(self) -> int:
        return sum(len(lesson.slides) for lesson in self.lessons.values())

    def numbered(self) -> dict[str, str]:
        """Each lesson's title, by its name."""
        lessons = enumerate(self.lessons.items(), 1)
        return {name: f"{number}. " * self.course + lesson.title for number, (name, lesson) in lessons}


def one_lesson(lesson: Lesson) -> dict[str, Lesson]:
    return {"slide": lesson}


def whole_course() -> dict[str, Lesson]:
    return {name: load_lesson(path) for name, path in bundled_lessons().items()}


def site_index(folder: Path) -> Path:
    """The page of a static site, in a folder that is made if need be."""
    index = folder / "index.html"
    try:
        folder.mkdir(exist_ok=True)
        foreign = index.is_file() and b"specviz</title>" not in index.read_bytes()
    except OSError as error:
        raise cannot_write(folder, first_line(error)) from None
    if foreign:
        raise SpecvizError(
            f"“{index}” is not one of specviz's pages, so it is left as it is. Choose another folder."
        )
    return index


def lesson_suffix(path: Path) -> str:
    suffix = {".htm": ".html"}.get(path.suffix.lower(), path.suffix.lower())
    if suffix not in LESSON_FORMATS:
        raise SpecvizError(
            f"A lesson is exported as a web page or a deck. End “{path.name}” in .html or .pdf."
        )
    return suffix


def lessons_job(request: LessonRequest) -> Job:
    """Run it on the GUI thread. Close it to cancel."""
    from specviz_app.export.deck import deck
    from specviz_app.export.lesson_page import lesson_page

    drawing: Generator[bytes, None, None] = (deck if lesson_suffix(request.path) == ".pdf" else lesson_page)(
        request
    )
    check_writable(request.path)
    chunks, total = [], request.slides
    with closing(drawing):
        for chunk in drawing:
            chunks.append(chunk)
            done = min(len(chunks), total)
            yield Progress(f"Exporting: {done} of {total} slides drawn", done, total)
    write_atomically(request.path, chunks)
