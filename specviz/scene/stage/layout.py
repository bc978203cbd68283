"""The stage: the text, a sentence on what just happened, and the round."""

from collections.abc import Collection
from dataclasses import dataclass

from specviz.replay.frame import Frame
from specviz.replay.prose.caption import warnings
from specviz.replay.prose.wording import visible
from specviz.replay.replay import prefix_after
from specviz.replay.rounds import PHASES
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.core.colours import MARKS
from specviz.scene.core.text import paragraph
from specviz.scene.stage.caches import caches_scene
from specviz.scene.stage.drafting import drafting_scene, guesses_scene
from specviz.scene.stage.feeding import feeding_scene
from specviz.scene.stage.grid import NARROW, Grid, grid, height_range
from specviz.scene.stage.mask import mask_scene
from specviz.scene.stage.parts import current_phase
from specviz.scene.stage.verifying import answers_scene, extra_scene, target_scene, verdicts_scene
from specviz.scene.text import lines_needed, text_scene, written
from specviz.trace.events import Prefilled, Stopped

_HEADING, _TEXT_SIZE, _TEXT_LINE, _GAP = 24, 20, 29, 6


@dataclass(frozen=True)
class StageOptions:
    detail: bool = False
    text: bool = True
    narration: bool = True
    caption: str = ""
    omit: Collection[str] = ()
    """Parts to leave out, by the first word of their keys."""
    clickable: bool = True


@dataclass(frozen=True)
class _Bands:
    heading: Rect
    text: Rect
    narration: Rect
    round: Rect


def _bands(rect: Rect, options: StageOptions) -> _Bands:
    narrow = rect.w < NARROW
    heading = rect.row(0, _HEADING * (1 + narrow))
    text = rect.row(heading.h, (2 * _TEXT_LINE + _GAP) * options.text)
    said = (84 if narrow else 46 if options.detail else 54) * options.narration
    narration = Rect(rect.x, text.bottom + 2, rect.w, said)
    return _Bands(heading, text, narration, rect.below(narration.bottom + 2))


def stage_heights(frame: Frame, width: float, options: StageOptions) -> tuple[float, float]:
    """The least and the most that the stage can use."""
    above = _bands(Rect(0, 0, width, 0), options).round.y
    least, most = height_range(frame, width, options.detail)
    return above + least, above + most


def stage_grid(rect: Rect, frame: Frame, options: StageOptions) -> Grid:
    return grid(frame, _bands(rect, options).round, options.detail)


def stage_scene(canvas: Canvas, rect: Rect, frame: Frame, options: StageOptions) -> None:
    bands, event = _bands(rect, options), frame.event
    _heading(canvas, bands.heading, frame, options.caption)
    size = 16 if rect.w < NARROW or options.detail else 19
    ended = isinstance(event, Stopped) and frame.round.phase == "rewind" and not frame.chosen
    if options.text and ended:
        # The run is over, so its text takes the round's place.
        said = bands.narration._replace(y=bands.text.y + 4)
        paragraph(canvas, "narration", said, frame.narration, size, bold=True)
        _key(canvas, foot := rect.below(rect.bottom - 22), frame)
        room = Rect(rect.x, said.bottom + _GAP, rect.w, foot.y - said.bottom - 2 * _GAP)
        roomy = lines_needed(frame.replay, written(frame), room.w, 26, 40, canvas.measure) * 50 <= room.h
        text_scene(canvas, room, frame, *((26, 50) if roomy else (_TEXT_SIZE - 2, 34)), marked=True)
        return
    if isinstance(event, Stopped) and event.text and not frame.replay.tokens:
        # A server wrote this, and failed before it told its rounds.
        end = paragraph(canvas, "narration", bands.text._replace(h=110), frame.narration, size, bold=True)
        paragraph(
            canvas,
            "text/alone",
            rect.below(end + 2 * _GAP),
            (visible(event.text[-1500:], spaces=False),),
            size,
        )
        return
    if options.narration:
        paragraph(canvas, "narration", bands.narration, frame.narration, size, bold=True)

    placed = grid(frame, bands.round, options.detail)
    guesses_scene(canvas, placed, frame, drafting_scene(canvas, placed, frame))
    target_scene(canvas, placed, frame)
    feeding_scene(canvas, placed, frame)
    answers_scene(canvas, placed, frame, options.detail)
    verdicts_scene(canvas, placed, frame)
    extra_scene(canvas, placed, frame)
    caches_scene(canvas, placed, frame)
    if placed.mask:
        mask_scene(canvas, placed.mask, frame)
    if options.text:
        sources = _leaving_for_the_text(placed, frame)
        size = _TEXT_SIZE - 3 * placed.narrow
        text_scene(canvas, bands.text, frame, size, _TEXT_LINE, sources=sources, clickable=options.clickable)
    for key in [key for key in canvas.scene if key.partition("/")[0] in options.omit] if options.omit else ():
        del canvas.scene[key]


def _key(canvas: Canvas, rect: Rect, frame: Frame) -> None:
    names = {"accepted": "accepted guess", "correction": "correction", "bonus": "bonus"}
    x = rect.x
    for fate, name in names.items() if frame.replay.header.draft else ():
        text = f"{MARKS[fate]} {name}"
        box = rect._replace(x=x, w=canvas.measure(text, 14, False) + 14)
        canvas.text(
            f"key/{fate}", box, text, "text", 14, fill=f"{fate}/24", radius=3, term=fate * (fate == name)
        )
        x = box.right + 6


def _leaving_for_the_text(placed: Grid, frame: Frame) -> dict[int, Rect]:
    sources = {}
    for depth, token in enumerate(frame.round.committed, 1):
        lead = frame.round.columns[token.place.column].lead
        if token.fate == "accepted" and lead and prefix_after(lead.node) in placed.chips:
            sources[token.place.column] = placed.chips[prefix_after(lead.node)]
        elif token.fate != "accepted" and depth in placed.shown:
            sources[token.place.column] = placed.cell("extra" if placed.card_rows else "answers", depth)
    return sources


def _title(frame: Frame) -> str:
    if frame.round.index is None:
        return "Reading the prompt" if isinstance(frame.event, Prefilled) else "Before round 1"
    if isinstance(frame.event, Stopped) and not frame.chosen:
        return "The end"
    return f"Round {frame.round.index + 1}{', looking back' * frame.looking_back}"


def _heading(canvas: Canvas, rect: Rect, frame: Frame, caption: str) -> None:
    row, now, width = rect.below(rect.bottom - _HEADING).row(0, 21), current_phase(frame), 68
    left = row.x if rect.w < NARROW else row.right - width * len(PHASES)
    pills = {
        phase: Rect(left + number * width, row.y, width, row.h)
        for number, phase in enumerate(PHASES.values())
    }
    if now:
        canvas.box("heading/phase", pills[now], "text", radius=10, when=(0, 0.2))
    for phase, pill in pills.items():
        ink = "panel" if phase == now else "muted"
        canvas.text(f"heading/{phase}", pill, phase.capitalize(), ink, 13, bold=phase == now, when=(0, 0.2))
    x, end = rect.x, rect.right if rect.w < NARROW else left - 8
    alarm = " · ".join(warnings(frame.replay.header))
    for key, text, ink in (
        ("title", _title(frame), "text"),
        ("alarm", alarm, "rejected/ink"),
        ("caption", caption, "muted"),
    ):
        if text and x < end:
            bold = key != "caption"
            canvas.text(
                f"heading/{key}", Rect(x, rect.y, end - x, 21), text, ink, 13, LEFT, bold=bold, when=(0, 0.2)
            )
            x += canvas.measure(text, 13, bold) + 12
