from specviz.lessons.course import bundled_lessons
from specviz.lessons.facts import has_clear_fastest
from specviz.lessons.lesson import load_lesson
from specviz_resources import FIRST_PLAIN, FIRST_RECORDING
from support.scenes import recorded


def test_a_bundled_lesson_asks_for_the_fastest_run_only_where_the_timings_can_tell():
    paths = [path for path in bundled_lessons().values() if "{fastest}" in path.read_text(encoding="utf-8")]
    asking = [slide for path in paths for slide in load_lesson(path).slides if slide.asking and slide.figure]
    facts = [slide.figure.facts() for slide in asking]
    assert {each["fastest_is_clear"] for each in facts if "fastest" in each} == {"yes"}


def test_a_run_is_not_clearly_faster_than_itself():
    drafted, plain = recorded(FIRST_RECORDING).metrics, recorded(FIRST_PLAIN).metrics
    assert (has_clear_fastest([drafted, drafted]), has_clear_fastest([plain, drafted])) == (False, True)
