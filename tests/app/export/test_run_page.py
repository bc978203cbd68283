"""A run's exported page in a real browser."""

import numpy as np
import pytest

from specviz.replay.frame import frame_at
from specviz.scene.core.motion import between
from specviz.scene.sheet import PHONE, Sheet
from specviz_app.ui.views.painter import measure_at
from support.tables import weather


def test_the_arrow_keys_step_through_a_web_page_in_a_browser(export, visit):
    student = visit(export(".html", weather(), 7, 10), 1280, motion=True)
    # The page's clock stands still until the test moves it, so each look is at a known moment.
    student.page.evaluate("() => { window.now = 0; performance.now = () => now; }")
    for key in ("End", "ArrowLeft", "ArrowLeft", "ArrowRight"):
        student.page.keyboard.press(key)
    assert "↻ correction" not in student.words()
    student.page.evaluate("now += 1000 * drawings.steps[player.at].seconds + 1")
    student.page.wait_for_function("() => !player.moving")
    assert {"step 9 of 19", "↻ correction"} <= set(student.words())


def test_an_address_opens_its_step_and_shift_moves_by_a_round(export, visit):
    student = visit(export(".html", weather(), 2, 12), 1280, place="#5")
    places = [student.text("#place")]
    # The first round ends at step 10. The page holds neither the next round's end nor step 0.
    for key in ("Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowLeft", "Home"):
        student.page.keyboard.press(key)
        places.append(student.text("#place"))
    assert places == ["step 5", "step 10", "step 12", "step 10", "step 2"]


@pytest.mark.parametrize("width", [1280, PHONE])
def test_the_pages_script_moves_a_scene_as_the_window_does(export, visit, width):
    replay = weather()
    shares = [0.1, 0.3, 0.6, 0.9]
    page = visit(export(".html", replay, 5, 10), width).page
    moment = """([stop, share]) => between(sceneAt(stop - 1), sceneAt(stop), share)
        .map(({ rect, opacity }) => [...rect.map((length) => length / TENTHS), opacity])"""
    sheet = Sheet(replay, range(5, 11), measure_at(1), width=width)
    scenes = [sheet.scene(frame_at(replay, step)) for step in range(5, 11)]
    for stop in range(1, len(scenes)):
        for share in shares:
            ours = [[*each.rect, each.opacity] for each in between(scenes[stop - 1], scenes[stop], share)]
            np.testing.assert_allclose(page.evaluate(moment, [stop, share]), ours, atol=0.11)
