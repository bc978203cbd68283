"""What an export of lessons holds, and where it goes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from specviz.errors import SpecvizError, first_line
from specviz.exporting.request import usual_suffix
from specviz.lessons.course import TITLE, bundled_lessons
from specviz.lessons.lesson import Lesson, load_lesson
from specviz.trace.files import cannot_write

LESSON_FORMATS = {
    ".html": "Web page that asks its questions",
    ".pdf": "PDF deck, a page for each step and reveal",
}


@dataclass(frozen=True, kw_only=True)
class LessonRequest:
    path: Path
    lessons: Mapping[str, Lesson]
    """Each lesson is under the name that the page's addresses use."""
    dark: bool = False
    notes: bool = False
    """The speaker's notes are left out unless asked for, since they may give answers away."""

    @property
    def is_course(self) -> bool:
        return len(self.lessons) > 1

    @property
    def title(self) -> str:
        if self.is_course:
            return TITLE
        (lesson,) = self.lessons.values()
        return lesson.title

    @property
    def slide_count(self) -> int:
        return sum(len(lesson.slides) for lesson in self.lessons.values())

    def title_of(self, name: str) -> str:
        """Return a lesson's title, after its number if it is part of the course."""
        title = self.lessons[name].title
        if self.is_course:
            number = list(self.lessons).index(name) + 1
            return f"{number}. {title}"
        return title


def one_lesson(lesson: Lesson) -> dict[str, Lesson]:
    """Name a lesson that is exported alone, so that its addresses read like `#slide/3`."""
    return {"slide": lesson}


def whole_course() -> dict[str, Lesson]:
    return {name: load_lesson(path) for name, path in bundled_lessons().items()}


def site_index(folder: Path) -> Path:
    """Return the path of a static site's page, and make its folder if need be."""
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
    suffix = usual_suffix(path)
    if suffix not in LESSON_FORMATS:
        raise SpecvizError(
            f"A lesson is exported as a web page or a deck. End “{path.name}” in .html or .pdf."
        )
    return suffix
