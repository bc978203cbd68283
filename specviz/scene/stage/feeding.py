"""Which of the target's layers feed a head."""

from specviz.replay.frame import Frame
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.stage.grid import Grid
from specviz.scene.stage.parts import current_phase


def feeding_scene(canvas: Canvas, grid: Grid, frame: Frame) -> None:
    header, state = frame.replay.header, frame.round
    if not (header.draft and header.draft.reads and (depth := header.target.layers)) or grid.shown.start:
        return
    reads = sorted(layer % (depth + 1) for layer in header.draft.reads[:16])
    drafting = current_phase(frame) == "draft"
    # In a chain, only the first guess reads them.
    lit = drafting and (header.in_blocks or state.nodes[-1].depth == 1)
    line, block, tap = (
        "target" if lit else "target/35",
        grid.across("target", 0, grid.depths - 2),
        grid.cell("target", 0),
    )
    ys, x = [block.y + 2 + (block.h - 8) * layer / depth for layer in reads], tap.x - 5
    for layer, y in zip(reads, ys, strict=True):
        canvas.box(
            f"pass/feed/{layer}", Rect(x, y - 2, tap.w / 2, 4), line, tip=f"The state after layer {layer}"
        )
    top = grid.rows["drafting"].y + 3
    canvas.link("pass/feed/up", (x, ys[-1]), (x, top), line, "vv", weight=3 if lit else 1.2)
    reach = grid.cell("drafting", 1).x - (0 if header.in_blocks else min(24, grid.pitch / 4))
    canvas.link("pass/feed/over", (x, top), (reach, top), line, "hh", weight=3 if lit else 1.2)
    if drafting:
        which = "the last layer" if reads == [depth] else f"layers {', '.join(map(str, reads))} of {depth}"
        text = f"← the head reads {which}"
        room = Rect(tap.middle + 4, block.y + block.h / 2 - 11, block.right - tap.middle, 22)
        room = room._replace(w=min(grid.rows["target"].right - room.x, canvas.measure(text, 14, True) + 6))
        ink = "target/ink" if lit else "muted"
        canvas.text(
            "pass/feed/name", room, text, ink, 14, LEFT, bold=True, smallest=10, fill="panel", radius=4
        )
