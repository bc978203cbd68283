import pytest

from specviz.replay.costs import PassCosts
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.costs import by_batch, by_positions, cost_scene
from support.scenes import measure, part

COSTS = PassCosts(
    "a model",
    by_positions={1: 0.1, 4: 0.11, 8: 0.2, 32: 0.5},
    plain_by_batch={1: 0.1, 32: 0.2},
    verify_by_batch={1: 0.15, 32: 0.8},
    verified=5,
)


def drawn(chart):
    canvas = Canvas(measure)
    cost_scene(canvas, Rect(0, 0, 490, 460), chart)
    return canvas.scene


def test_a_pass_is_plotted_at_its_size_and_its_milliseconds():
    scene = drawn(by_positions(COSTS))
    point = scene["point/0/8"]
    assert point.tip == "target pass: 200.00 ms"
    assert point.rect.middle == pytest.approx(scene["x/8"].rect.middle)
    assert point.rect.centre_y == pytest.approx(scene["y/200.0"].rect.y, abs=1)
    assert [item.text for item in part(scene, "y/")] == [f"{level} ms" for level in range(0, 501, 100)]


def test_the_shading_covers_the_passes_that_are_nearly_free():
    chart = by_positions(COSTS)
    scene = drawn(chart)
    assert chart.verdict.endswith("Up to 4 cost little more; 32 cost 5.0× as much.")
    assert scene["point/0/4"].rect.middle < scene["free"].rect.right < scene["point/0/8"].rect.middle


def test_nothing_is_shaded_if_checking_is_never_free():
    chart = by_batch(COSTS)
    assert chart.verdict == (
        "For one sequence, checking 4 guesses costs 1.5 plain passes. For a batch of 32, it costs 4.0."
    )
    assert not {"free", "key/free"} & drawn(chart).keys()
