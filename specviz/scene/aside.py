"""Beside the stage: the answer to the step's question, and the evidence for a verdict."""

from specviz.replay.frame import Frame
from specviz.replay.prose.answers import answer
from specviz.replay.prose.evidence import Meter, Reasoning, reasoning
from specviz.replay.prose.reply import Amount
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect
from specviz.scene.core.colours import MARKS
from specviz.scene.core.text import paragraph

EVIDENCE_HEIGHT = 78
_AMOUNT = 38


def answer_scene(canvas: Canvas, rect: Rect, frame: Frame, detail: bool) -> None:
    found, reasons = answer(frame), reasoning(frame.replay, frame.column)
    # At temperature 0 the stage already shows the two tokens. Under sampling it shows only the likeliest.
    on_stage = reasons.own and not frame.replay.header.settings.temperature
    wanted = detail or (reasons.fate and not on_stage)
    evidence = bool(wanted and reasons.headline and not found.amounts)
    canvas.text(
        "answer/question",
        rect.row(0, 24),
        found.question,
        "text",
        18,
        LEFT,
        bold=True,
        smallest=13,
        when=(0, 0.2),
    )
    step = min(_AMOUNT + 6, max(30, (rect.h - 90) / 3))
    needed = EVIDENCE_HEIGHT + 4 if evidence else step * len(found.amounts)
    end = paragraph(
        canvas,
        "answer/text",
        rect.row(27, rect.h - 29 - needed),
        (found.text,),
        15 if found.amounts or evidence else 18,
    )
    if evidence:
        evidence_scene(canvas, rect.below(rect.bottom - EVIDENCE_HEIGHT), reasons)
    longest = max((sum(length for _, length in amount.parts) for amount in found.amounts), default=0)
    for number, amount in enumerate(found.amounts):
        row = Rect(rect.x, min(end + 6, rect.bottom - needed) + number * step, rect.w, step - 4)
        _amount(canvas, f"answer/{found.question}/{number}", row, amount, rect.w / (longest or 1))


def _amount(canvas: Canvas, key: str, rect: Rect, amount: Amount, unit: float) -> None:
    words, x = rect.row(0, 18), rect.x
    name = words._replace(w=words.w - canvas.measure(amount.value, 14, True) - 6)
    canvas.text(f"{key}/name", name, amount.name, "text", 14, LEFT, smallest=11, when=(0.1, 0.3))
    canvas.text(f"{key}/value", words, amount.value, "text", 14, RIGHT, bold=True, when=(0.1, 0.3))
    for number, (role, length) in enumerate(amount.parts):
        bar = Rect(x, words.bottom, max(1, length * unit - 1.5), rect.h - 18)
        fill = "muted/45" if role == "muted" else role
        canvas.box(f"{key}/{number}", bar, fill, source=bar._replace(w=0), when=(0.2, 0.8))
        x += length * unit


def evidence_scene(canvas: Canvas, rect: Rect, shown: Reasoning) -> None:
    if not shown.headline:
        return
    quickly = (0, 0.3)
    canvas.box("evidence/rule", rect.row(0, 1), "line")
    canvas.text(
        "evidence/headline", rect.row(3, 18), shown.headline, "text", 14, LEFT, smallest=11, when=quickly
    )
    if shown.meter:
        canvas.text(
            "evidence/sum",
            rect.row(21, 18),
            shown.detail,
            "text",
            14,
            LEFT,
            bold=True,
            smallest=10,
            when=quickly,
        )
        _meter(canvas, rect.row(42, 19), shown.meter)
    elif shown.guess is not None and shown.own is not None and shown.fate:
        side = (rect.w - 44) / 2
        for role, name, token, x in (
            ("draft", "draft's guess", shown.guess, rect.x),
            ("target", "target's token", shown.own, rect.right - side),
        ):
            canvas.text(f"evidence/{role}/name", Rect(x, rect.y + 25, side, 17), name, f"{role}/ink", 12)
            box = Rect(x, rect.y + 44, side, 28)
            canvas.text(
                f"evidence/{role}",
                box,
                token,
                "text",
                15,
                smallest=11,
                fill=f"{role}/18",
                line=role,
                radius=5,
            )
        sign = "=" if shown.fate == "accepted" else "≠"
        canvas.text("evidence/sign", rect.row(44, 28), sign, f"{shown.fate}/ink", 24, bold=True)
    elif shown.detail:
        ink = "text" if shown.fate else "muted"
        paragraph(canvas, "evidence/detail", rect.below(rect.y + 23), (shown.detail,), 14, ink=ink)


def _meter(canvas: Canvas, scale: Rect, meter: Meter) -> None:
    needle, split = scale.x + 1.5 + (scale.w - 3) * meter.needle, scale.x + scale.w * meter.split
    for (fate, name), left, right in ((meter.left, scale.x, split), (meter.right, split, scale.right)):
        canvas.box(
            f"evidence/{name}", Rect(left, scale.y, right - left, scale.h), f"{fate}/35", when=(0, 0.4)
        )
        if left < needle < right:
            # The name goes on the roomier side of the needle.
            left, right = (left, needle) if needle - left > right - needle else (needle, right)
        if right - left > 60:
            box = Rect(left, scale.y, right - left, scale.h)
            canvas.text(f"evidence/{name}/name", box, f"{MARKS[fate]} {name}", "text", 12)
    pin = Rect(needle - 1.5, scale.y - 2, 3, scale.h + 3)
    canvas.box("evidence/needle", pin, "text", source=pin._replace(x=scale.x))
    below, room = scale.row(scale.h + 2, 15), canvas.measure(meter.needle_text, 13, True) + 2
    canvas.text("evidence/0", below, "0", "muted", 12, LEFT)
    canvas.text("evidence/1", below, "1", "muted", 12, RIGHT)
    x = min(max(needle - room / 2, scale.x + 14), scale.right - room - 14)
    canvas.text("evidence/drawn", Rect(x, below.y, room, below.h), meter.needle_text, "text", 13, bold=True)
