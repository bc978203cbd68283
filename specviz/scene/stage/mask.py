"""A tree's attention mask: a row for each token of the pass, filled where it can see another."""

from specviz.replay.frame import Frame
from specviz.replay.prose.wording import visible
from specviz.replay.replay import Place, prefix_after
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect

_NAMES, _LEGIBLE, _MOST = 52, 11, 65


def mask_scene(canvas: Canvas, rect: Rect, frame: Frame) -> None:
    state = frame.round
    assert state.index is not None
    title = "Mask: who sees whom"
    canvas.text("mask/title", rect.row(0, 18), title, "text", 14, LEFT, bold=True, smallest=11, term="mask")
    count, area = min(_MOST, len(state.nodes) + 1), rect.below(rect.y + 22)
    names = _NAMES if min(area.w - _NAMES, area.h) / count >= _LEGIBLE else 0
    step = min(22, (area.w - names) / count, area.h / count)
    square, gap = Rect(area.x + names, area.y, step * count, step * count), min(2, step / 6)
    canvas.box("mask/back", square, "muted/8", term="mask")
    lead = frame.column.lead
    focus = prefix_after(lead.node) if lead and not frame.column.extra else frame.selected
    for row in range(count):
        key, line = f"mask/{state.index}/{row}", square.row(row * step, step)
        fill = "draft" if row == focus else "target/70"
        canvas.box(key, line, "draft/22" * (row == focus), place=Place(state.index, row))
        for seen in (0, *(prefix_after(guess.node) for guess in state.path_to(row))):
            canvas.box(f"{key}/{seen}", Rect(line.x + seen * step, line.y, step - gap, step - gap), fill)
        if names:
            label = visible(frame.replay.label(state.nodes[row - 1].token.id)) if row else "text"
            name = Rect(area.x, line.y, names - 4, step)
            canvas.text(f"{key}/name", name, label, "text", min(13, int(step)), RIGHT, smallest=9)
