"""What shows a token's fate in a text: its chip, its mark, and a bar if it was moved from p."""

from specviz.replay.frame import Frame
from specviz.replay.replay import Token
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.core.colours import MARKS

_MARK_WIDTH, _MARK_HEIGHT = 20, 11
_SHIFT_HEIGHT = 3
_UNDERLINE = 2.5
_RADIUS = 2


def fate_chip(canvas: Canvas, key: str, chip: Rect, token: Token, frame: Frame, *, copied: bool) -> None:
    """Draws what lies behind a token whose letters something else draws.

    `copied` is whether a lookup took this round's guesses from the token.
    """
    fill = {"unjudged": "", "rejected": "rejected/12"}.get(token.fate, f"{token.fate}/22")
    if token.piece is None:
        # It is a guess that is not in the text, or not yet.
        dashed = token.fate in ("pending", "unjudged")
        canvas.box(key, chip, fill, token.fate, radius=_RADIUS, dashed=dashed)
    elif copied:
        canvas.box(key, chip, "draft/40", "draft", weight=2, radius=_RADIUS)
    else:
        canvas.box(key, chip, fill)
    if token.piece is not None:
        shift_bar(canvas, key, chip, frame.replay.shifted.get(token.place, 0))
    if token.place == frame.place:
        canvas.box(f"{key}/chosen", chip.inset(1).row(chip.h, _UNDERLINE), "text")


def fate_mark(canvas: Canvas, key: str, chip: Rect, token: Token) -> None:
    above = Rect(chip.middle - _MARK_WIDTH / 2, chip.y - _MARK_HEIGHT, _MARK_WIDTH, _MARK_HEIGHT)
    canvas.text(f"{key}/mark", above, MARKS[token.fate], f"{token.fate}/ink", 11, bold=True)


def shift_bar(canvas: Canvas, key: str, chip: Rect, shift: float) -> None:
    """The bar goes as far along the chip as a lossy rule moved this position's odds from p."""
    if shift:
        canvas.box(
            f"{key}/shift", chip._replace(w=chip.w * shift, h=_SHIFT_HEIGHT), "rejected", when=(0.9, 1)
        )
