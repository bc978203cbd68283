"""The registry of panels, and their one layout."""

import pytest

from specviz.replay.frame import frame_at
from specviz.scene.core.canvas import Rect
from specviz.scene.panels import CHOICES, EXPORT_VIEWS, PANELS, PanelSpec, Slot, lay_out, panels_shown
from specviz.scene.sheet import PHONE, Sheet
from support.scenes import measure
from support.tables import weather

AREA = Rect(0, 0, 1000, 600)


def test_the_names_that_preferences_and_commands_store_are_still_known():
    assert list(CHOICES)[:5] == ["text", "round", "probabilities", "timeline", "figures"]
    assert {"all", "text", "round", "probabilities", "timeline"} <= set(EXPORT_VIEWS)


def test_the_plain_text_has_its_own_panel_only_without_the_stage():
    assert panels_shown(["text", "round", "figures"], detail=False) == ["round"]
    assert panels_shown(["probabilities", "text"], detail=False) == ["text", "probabilities", "answer"]
    assert panels_shown(["text", "round", "figures"], detail=True) == ["text", "round", "figures"]


def test_bands_get_their_heights_and_the_middle_gets_the_rest():
    heights = {"text": 90, "round": 0, "probabilities": 0, "answer": 0, "timeline": 90}
    assert lay_out(AREA, heights, gap=10, beside_width=300) == {
        "text": Rect(0, 0, 1000, 90),
        "round": Rect(0, 100, 690, 400),
        "probabilities": Rect(700, 100, 300, 200),
        "answer": Rect(700, 310, 300, 190),
        "timeline": Rect(0, 510, 1000, 90),
    }


@pytest.mark.parametrize("name", ["text", "round", "probabilities"])
def test_a_panel_fills_the_middle_when_nothing_else_is_there(name):
    assert lay_out(AREA, {name: 50, "timeline": 90}, 10, 300)[name] == Rect(0, 0, 1000, 500)


@pytest.mark.parametrize("width", [None, PHONE])
@pytest.mark.parametrize("slot", [Slot.ABOVE, Slot.BESIDE, Slot.BELOW])
def test_a_registered_panel_gets_a_place_of_its_own_in_an_export(monkeypatch, slot, width):
    def draw(canvas, rect, frame, options):
        canvas.text("new/cursor", rect, str(frame.cursor))

    monkeypatch.setitem(PANELS, "new", PanelSpec("&New", slot, draw))
    replay = weather()
    sheet = Sheet(replay, range(7, 8), measure, width=width)
    scene = sheet.scene(frame_at(replay, 7))
    new = scene["new/cursor"]
    corners = [(new.rect.x, new.rect.y), (new.rect.right, new.rect.bottom)]
    under = {key for key, item in scene.items() for corner in corners if item.rect.holds(*corner)}
    assert (new.text, under) == ("7", {"panel/new", "new/cursor"})
    assert new.rect.bottom < sheet.height
