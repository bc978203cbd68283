"""A machine, a model and a load to choose; where a pass's time then goes; and the speed-up at each batch."""

from specviz.lessons.figures.board import Board, Control, columns, left_of, right_of, rows
from specviz.lessons.figures.controls import options, slider, speedup_chart
from specviz.lessons.figures.words import words
from specviz.lessons.format import MAX_K
from specviz.lessons.roofline import BANDWIDTHS, BATCHES, BITS, CONTEXTS, MACHINES, TERAFLOPS, Roofline
from specviz.roofline.checks import error_sentence
from specviz.scene.core.canvas import LEFT, RIGHT, Rect

_SEGMENTS = (
    ("target", "reading weights"),
    ("residual", "reading the KV cache"),
    ("muted/60", "further arithmetic"),
    ("draft", "drafting"),
)
_ROUND = (
    ("alpha", "α", "accepted", 0, 100),
    ("k", "k", "draft", 1, MAX_K),
    ("draft_cost", "Draft cost", "draft", 0, 100),
)


def roofline_scene(board: Board, rect: Rect, picture: Roofline) -> None:
    charted = "chart" not in board.omitted
    if board.narrow:
        # What is moved most often is nearest to what it changes.
        foot, times, load, machine = (
            rect.row(0, 50),
            rect.row(56, 180),
            rect.row(244, 120),
            rect.row(372, 176),
        )
        speculation, chart = rect.row(552, 60), rect.row(620, 170)
    else:
        body, foot = rect.row(0, rect.h - 28), rect.below(rect.bottom - 24)
        controls, results, unit = left_of(body, body.w * 0.38), right_of(body, body.w * 0.405), body.h / 100
        machine, load = controls.row(0, 50 * unit), controls.row(53 * unit, 31 * unit)
        speculation = controls.row(86 * unit, 14 * unit)
        times, chart = results.row(0, 48 * unit), results.row(51 * unit, 49 * unit)
        times = times if charted else results.inset(0, 14 * unit)
    size = 15 if board.narrow else 19
    _machine(board, machine, picture, size)
    for band, name, title, values in zip(
        rows(load, 2, 6),
        ("batch", "context"),
        ("Batch: users at once", "Context: tokens each"),
        (BATCHES, CONTEXTS),
        strict=True,
    ):
        board.part(name, band)
        slider(board, band, name, title, "target", 0, len(values) - 1, size + 1)
    board.part("round", speculation)
    x = speculation.x
    for share, (name, title, role, low, high) in zip((0.29, 0.25, 0.46), _ROUND, strict=True):
        cell = speculation._replace(x=x, w=speculation.w * share)
        slider(board, cell.inset(3), name, title, role, low, high, size - 1)
        x = cell.right
    _times(board, times, size)
    if charted:
        speedup_chart(board, chart, "Speed-up at each batch (grey: out of memory)", "batch", BATCHES)
    words(board, "error", foot, error_sentence(), 13 if board.narrow else 18, "text", middle=True)


def _machine(board: Board, rect: Rect, picture: Roofline, size: float) -> None:
    unit = rect.h / 100
    choice, typed, model = (
        rect.row(0, 21 * unit),
        rect.row(24 * unit, 21 * unit),
        rect.row(50 * unit, 21 * unit),
    )
    board.part("hardware", rect.row(0, 45 * unit))
    board.part("model", rect.below(model.y))
    options(board, choice, "hardware", "Hardware", list(MACHINES), size)
    fields = (
        ("bandwidth", "GB/s", "Memory bandwidth", BANDWIDTHS),
        ("flops", "TFLOP/s", "Arithmetic", TERAFLOPS),
    )
    for cell, (name, unit_name, title, ends) in zip(columns(typed, 2, 8), fields, strict=True):
        box = left_of(cell, cell.w * 0.56)
        board.label(name, box, "", "text", size, bold=True, fill="muted/7", line="muted", radius=3)
        board.bind(name, text=f"{name} text")
        board.label(f"{name}/unit", right_of(cell, box.w + 6), unit_name, "text", size, LEFT)
        board.controls.append(Control("number", name, f"{title}, in {unit_name}", box, *ends))
    sizes, bits = columns(model, 2, 14)
    billions = (each.parameters / 1e9 for each in picture.sizes)
    options(board, sizes, "size", "Model size", [f"{int(b) or round(b, 1):g}B" for b in billions], size)
    options(board, bits, "bits", "Precision", [f"{each}-bit" for each in BITS], size)
    for line, name in zip(rows(rect.below(model.bottom + 4), 2), ("machine", "memory"), strict=True):
        board.label(name, line, "", "muted", size - 2, LEFT)
        board.bind(name, text=name)
    board.bind("memory", text="memory", ink="memory ink")


def _times(board: Board, rect: Rect, size: float) -> None:
    board.part("times", rect)
    inner = rect.inset(6, 2)
    heading = inner.row(0, size * 2)
    board.label(
        "times/title",
        left_of(heading, heading.w / 2),
        "Where the time goes",
        "text",
        size + 2,
        LEFT,
        bold=True,
    )
    speedup = right_of(heading, heading.w / 2)
    board.reading(
        "times/speedup", speedup, "speedup", "text", 17 if board.narrow else 30, RIGHT, ink="verdict ink"
    )
    key = inner.below(inner.bottom - (46 if board.narrow else 26))
    bands = rows(Rect(inner.x, heading.bottom, inner.w, key.y - heading.bottom - 4), 2, 4)
    for band, name in zip(bands, ("plain", "round"), strict=True):
        board.label(f"times/{name}", band.row(0, size + 9), "", "text", size + 1, LEFT)
        board.bind(f"times/{name}", text=f"{name} text")
        bar = band.below(band.y + size + 11)
        for index, (fill, _) in enumerate(_SEGMENTS):
            earlier = {f"{name}{before}": Rect(bar.w, 0, 0, 0) for before in range(index)}
            board.box(f"times/{name}/{index}", bar._replace(w=0), fill)
            board.bind(f"times/{name}/{index}", {**earlier, f"{name}{index}": Rect(0, 0, bar.w, 0)})
    board.legend("times/key", key, _SEGMENTS, 16)
