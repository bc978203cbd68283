"""An exported lesson in a real browser. SPECVIZ_WHOLE_TOUR=1 takes every slide both ways, at both widths."""

import json
import os
import random

import numpy as np
import pytest

from specviz.exporting.lesson_page import WIDE_PICTURE, quiz_name
from specviz.exporting.lessons import LessonRequest, one_lesson, whole_course
from specviz.lessons.lesson import load_lesson
from specviz.lessons.live import Live
from specviz.lessons.picture import lay_out
from specviz.scene.core.text import plain
from specviz_app.export.lessons import lessons_job
from specviz_app.ui.views.painter import measure_at
from support.lessons import HEAD, RELEASED, RELEASED_AGAIN, saved

WHOLE = bool(os.environ.get("SPECVIZ_WHOLE_TOUR"))
TOURS = [(400, True), (1920, False)]
if WHOLE:
    TOURS += [(400, False), (1920, True)]
MARKUP = "</script><img src=x onerror=alert(1)>$title"


@pytest.fixture(scope="module")
def course(qapp, tmp_path_factory):
    request = LessonRequest(path=tmp_path_factory.mktemp("site") / "index.html", lessons=whole_course())
    list(lessons_job(request))
    return request


@pytest.fixture
def exported(qapp, tmp_path):
    def page(source, **options):
        request = LessonRequest(path=tmp_path / "x.html", lessons=one_lesson(load_lesson(source)), **options)
        list(lessons_job(request))
        return request.path

    return page


@pytest.mark.parametrize(("width", "touch"), TOURS)
def test_every_step_of_the_course_is_readable_and_its_controls_work(visit, course, width, touch):
    student = visit(course.path, width, touch=touch)
    worked = set()
    assert course.path.stat().st_size < 5e6
    assert any("as fast" in words for words in student.words())
    student.onward()
    for slide in (slide for lesson in course.lessons.values() for slide in lesson.slides):
        assert student.text("#heading").endswith(plain(slide.title))
        found = student.proofread()
        assert (found["small"], found["outside"], found["clashes"], found["wide"]) == ([], [], [], False)
        assert width == 400 or not found["tall"]
        if WHOLE or slide.views not in worked:
            assert all(map(student.work, student.controls()))
            student.leave_field()
            worked.add(slide.views)
        if slide.asking:
            student.answer(slide.question.right)
        else:
            student.onward()
    assert student.text("#score") == "Score: 33 of 33"


def test_only_a_first_answer_counts_and_the_score_outlasts_the_page(visit, course):
    student = visit(course.path, place="#every-outcome/2")
    student.answer(2)
    assert student.page.locator("#choices button").all_text_contents() == ["D", "✓ D H", "✕ D E F", "D H F G"]
    student.back()
    student.answer(1)
    student.onward()
    student.answer(2)
    student.onward()
    # The third answer is seen before it is given.
    student.onward()
    student.back()
    student.answer(2)
    student.page.reload()
    student.wait()
    assert (student.text("#score"), student.text("#place")[:11]) == ("Score: 1 of 2", "Step 4 of 7")
    student.page.keyboard.press("Escape")
    student.page.click("#clear")
    assert student.text("#score") == ""


def test_a_score_that_an_earlier_release_stored_is_still_shown(visit, exported):
    # Pages exported by earlier releases gave these names to the two lessons.
    names = [quiz_name(load_lesson(source)) for source in (RELEASED, RELEASED_AGAIN)]
    assert names == ["2e23d7be254c2dd1", "d36942c093b589b8"]
    student = visit(exported(RELEASED))
    asked = next(slide for slide in load_lesson(RELEASED).slides if slide.asking)
    stored = json.dumps({asked.step: asked.question.right})
    student.page.evaluate("(pair) => localStorage.setItem(...pair)", [f"specviz {names[0]}", stored])
    student.page.reload()
    student.wait()
    assert student.text("#score") == "Score: 1 of 1"


def test_a_step_plays_its_events_and_a_key_cuts_that_short(visit, course):
    student = visit(course.path, motion=True, place="#one-pass-many-predictions/1")
    student.page.wait_for_function("() => !player.moving")
    assert "·today" in student.words()
    # One call, so that no time passes between the key and the look.
    press = """(key) => {
        dispatchEvent(new KeyboardEvent("keydown", { key }));
        return player.moving;
    }"""
    assert student.page.evaluate(press, " ")
    student.page.wait_for_function("() => !byId('drawing').textContent.includes('·today')")
    student.onward()
    assert student.text("#heading").startswith("Predict: How many predictions")


def test_a_dragged_bar_changes_the_overlap_and_the_sum_stays_p(visit, course):
    student = visit(course.path, 400, touch=True, place="#sampling/11")
    student.drag(student.page.get_by_label("draft q of rain"), 0.2, 1)
    # All of q is now on rain, where p is 0.6.
    assert {"1.00", "60%", "exactly p"} <= set(student.words())
    student.page.tap("#reset")
    assert "0.80" in student.words()


def near(reading):
    return reading if isinstance(reading, str) else pytest.approx(reading, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("source", [RELEASED, RELEASED_AGAIN], ids=["bars and payoff", "roofline"])
def test_the_scripts_formulas_and_pictures_are_the_pythons(visit, exported, source):
    student = visit(exported(source))
    chance = random.Random(0)
    slides = [(i, s) for i, s in enumerate(load_lesson(source).slides) if isinstance(s.figure, Live)]
    assert slides
    for index, slide in slides:
        board = lay_out(slide, WIDE_PICTURE, measure_at(1)).board
        figure = slide.figure
        changes = []
        ours = []
        for control in chance.choices(board.controls, k=400):
            low, high = int(control.low), int(control.high)
            value = chance.choice([low, high, *(chance.randint(low, max(low, high)) for _ in range(4))])
            value = {"option": low, "number": round(10 ** chance.uniform(0, 5), 2)}.get(control.kind, value)
            changes.append((control.name, value))
            figure = figure.changed(control.name, value)
            ours.append(figure.readings())
        theirs, rects = json.loads(
            student.page.evaluate(
                """([index, changes]) => {
                    player.go(index, { direction: 0 });
                    const all = changes.map(([name, value]) => {
                        state = FORMULAS[slide().formula].changed(state, name, value);
                        return readings();
                    });
                    draw(0);
                    return JSON.stringify([all, [...player.scene.values()].map((item) => item.rect)]);
                }""",
                [index, changes],
            )
        )
        assert theirs == [{name: near(value) for name, value in each.items()} for each in ours]
        drawn = [item.rect for item in board.resolved(ours[-1]).values()]
        np.testing.assert_allclose(np.array(rects) / 10, drawn, atol=0.11)


def test_a_teachers_text_stays_text_and_notes_travel_only_when_asked_for(visit, exported, tmp_path):
    word = "<b>&lt;$x"
    text = f"""{HEAD.replace("Mine", MARKUP)}
        [model.big]
        "*" = {{ "{word}" = 1 }}
        [run.one]
        title = "{MARKUP}"
        target = "big"
        prompt = "a"
        [[step]]
        question = "{MARKUP}"
        text = "{MARKUP}"
        notes = "secret {MARKUP}"
        view = "race"
        run = "one"
        choices = ["{word}", "no"]
        answer = "no"
        reveal = {{ view = [], points = ["{MARKUP}"] }}"""
    source = saved(tmp_path, text)
    student = visit(exported(source))
    assert (student.page.title(), student.text("#text")) == (f"{MARKUP} – specviz", MARKUP)
    assert {word, MARKUP} <= set(student.words())
    assert not student.page.evaluate("JSON.stringify(drawings).includes('secret')")
    student.answer(0)
    assert (student.text("#points"), student.text("#choices")) == (MARKUP, f"✕ {word}✓ no")
    student = visit(exported(source, notes=True))
    student.page.keyboard.press("n")
    assert student.page.locator("#notes p").inner_text() == f"secret {MARKUP}"
    assert student.page.locator("img").count() == 0
