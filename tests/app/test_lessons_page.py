"""The Lessons tab, in the real window."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QApplication

from specviz.lessons.views import VIEWS
from specviz_app.lessons.illustration import HEIGHT, WIDTH
from specviz_app.shell.pages import LESSONS
from specviz_app.views.ink import Ink
from support.lessons import RELEASED, saved


@pytest.fixture
def page(window):
    return window.pages.open(LESSONS)


@pytest.fixture
def press(qtbot):
    def keys(*names):
        for name in names:
            qtbot.keyClick(QApplication.focusWidget(), getattr(Qt.Key, f"Key_{name}"))

    return keys


def go_to(page, number, wanted, nth=0):
    page.choose(number - 1)
    page.choose(number - 1, [i for i, slide in enumerate(page.lesson.slides) if wanted(slide)][nth])


class Proofreader(Ink):
    """Notes the text that would be cut short, or fall off the canvas."""

    def __init__(self, painter, theme):
        super().__init__(painter, theme)
        self.cut = []

    def text(self, rect, text, role="text", size=13, *_, bold=False, mono=False, smallest=None, **__):
        crowded = self.width(text, smallest or size, bold=bold, mono=mono) > rect.width()
        if text and (crowded or not (0 <= rect.center().x() <= WIDTH and 0 <= rect.center().y() <= HEIGHT)):
            self.cut.append(text)


def test_a_clicker_alone_gets_through_the_class_and_back_with_nothing_cut_short(window, page, press):
    window.view.presenting.on = True
    window.view.changed.emit()
    seen, image = [], QImage(1, 1, QImage.Format.Format_RGB32)
    while True:
        seen.append((page.lesson.title, page.slide.step, page.slide.asking))
        page.grab()
        if figure := page.board.figure:
            with QPainter(image) as painter:
                figure.draw(ink := Proofreader(painter, figure.theme))
            assert ink.cut == []
        if (stage := page.board.panels.stage).isVisible():
            assert max(item.rect.bottom for item in stage.scene.values()) <= stage.area.bottom + 2
        if "step" not in page.commands():
            break
        press("PageDown")
    assert len({title for title, *_ in seen}) == 6
    assert len(set(seen)) == len(seen)
    assert (window.width(), window.height()) == (1280, 720)
    page.choose(1)
    press("PageUp")
    assert (page.lesson.title, page.slide) == (seen[0][0], page.lesson.slides[-1])


def test_every_part_that_a_lesson_may_name_is_somewhere_on_screen(page, press):
    page.open(RELEASED)
    checked = set()
    for _ in page.lesson.slides:
        page.grab()
        for view in page.slide.views:
            checked.add(view)
            for part in VIEWS[view].parts:
                areas = page.board.areas((part,))
                assert areas or part == "others"
                assert all(page.board.rect().contains(area.toRect()) for area in areas), (view, part)
        press("Right")
    assert checked == set(VIEWS)


def test_the_answer_is_hidden_from_eye_and_screen_reader_until_it_is_revealed(page, press):
    def green_pixels():
        image = page.board.grab(page.board.areas(("kept",))[0].toRect()).toImage()
        points = [(x, y) for x in range(0, image.width(), 5) for y in range(0, image.height(), 5)]
        return sum(image.pixelColor(x, y) == page.theme.colour("accepted") for x, y in points)

    go_to(page, 4, lambda slide: "kept" in slide.hide)
    assert (green_pixels(), "40%" in page.board.figure.accessibleDescription()) == (0, False)
    press("Right")
    assert green_pixels() > 50
    assert "40%" in page.board.figure.accessibleDescription()


def test_a_wrong_choice_is_marked_beside_the_right_one(qtbot, page, press):
    def marks():
        return [choice.words for choice in page.card.choices if choice.isVisible()]

    go_to(page, 3, lambda slide: slide.asking)
    qtbot.mouseClick(page.card.choices[2], Qt.MouseButton.LeftButton)
    assert marks() == ["D", "✓ D H", "✕ D E F", "D H F G"]
    press("Left")
    assert marks() == ["D", "D H", "D E F", "D H F G"]
    press("Tab", "Return")
    assert marks() == ["✕ D", "✓ D H", "D E F", "D H F G"]
    press("Left", "2")
    assert marks() == ["D", "✓ D H", "D E F", "D H F G"]


def test_bars_move_by_mouse_and_by_keyboard_and_the_clicker_still_works(qtbot, page, press):
    go_to(page, 4, lambda slide: slide.views == ("bars",), -1)
    figure = page.board.figure
    press("Tab", "Up", "Up")
    assert figure.picture.target[0] == pytest.approx(0.3)
    handle = figure.handles["draft", 1]
    qtbot.mouseClick(handle, Qt.MouseButton.LeftButton, pos=QPoint(handle.width() // 2, 0))
    assert figure.picture.draft == (0, 1, 0)
    assert "exactly p" in figure.words()
    press("Right")
    assert page.chooser.currentIndex() == 4


def test_a_moved_slider_changes_the_speedup_and_says_that_the_words_are_stale(page, press):
    page.choose(5)
    press("Tab", "Tab", "Up")
    # (1 − 0.8⁶) / 0.2 tokens, for 5 × 0.1 + 1 passes.
    assert "2.46×" in page.board.figure.words()
    assert "changed the picture" in page.source.text
    page.buttons["reset"].click()
    assert "2.40×" in page.board.figure.words()
    assert "changed" not in page.source.text


def test_the_weights_are_read_layer_by_layer_unless_motion_is_off(qtbot, page, press):
    press("Right")
    figure = page.board.figure
    qtbot.waitUntil(lambda: 0 < figure.progress < 1)
    assert any(words.startswith("reading the weights of layer") for words in figure.words())
    page.set_theme(replace(page.theme, motion=False))
    press("Right")
    assert figure.progress == 1
    assert "play" not in page.commands()


def test_an_edited_lesson_reopens_at_its_step_and_a_broken_one_loses_nothing(window, page, press, tmp_path):
    window.files.open([saved(tmp_path)])
    press("End")
    window.files.open([saved(tmp_path, changes={"is the correction": "replaces it"})])
    assert "replaces it" in page.card.text.accessibleName()
    assert (page.chooser.count(), page.chooser.currentText()) == (7, "Tea or coffee")
    window.files.open([saved(tmp_path, changes={"k = 2": "k = 0"})])
    assert window.banner.isVisible()
    assert "replaces it" in page.card.text.accessibleName()


def test_markup_in_a_lesson_stays_text(page, press, tmp_path):
    changes = {"green =": '"<b>&lt;" =', "drink green": "drink <b>&lt;", "What does": "<h1>What does"}
    page.open(saved(tmp_path, changes=changes))
    press("End")
    assert "“<b>&lt;” is the correction" in page.card.text.accessibleName()
    assert page.card.heading.accessibleName().startswith("Answer: <h1>What")
    assert page.card.choices[2].words == "✓ drink <b>&lt;"
