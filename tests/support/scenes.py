from specviz.replay.frame import frame_at
from specviz.replay.replay import Replay
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.stage.layout import StageOptions, stage_scene
from specviz.trace.files import read_trace

AREA = Rect(0, 0, 860, 520)
"""What the stage has on a 1280×720 screen."""


def measure(text, size, bold):
    return len(text) * size * (0.62 if bold else 0.55)


def recorded(path):
    trace = read_trace(path)
    return Replay(trace.header, trace.events)


def staged(replay, cursor, selection=None, area=AREA, **options):
    canvas = Canvas(measure)
    stage_scene(canvas, area, frame_at(replay, cursor, selection), StageOptions(**options))
    return canvas.scene


def part(scene, name):
    """The items with words, whose keys start so."""
    return [item for key, item in scene.items() if key.startswith(name) and item.text and not item.passing]


def cursor_after(replay, kind, nth=0):
    return [i for i, event in enumerate(replay.events, 1) if isinstance(event, kind)][nth]
