"""For each of a few runs, the exact chance of each token that it writes, beside the target's p."""

from specviz.lessons.figures.board import Board, columns, lanes
from specviz.lessons.figures.words import words
from specviz.lessons.written import Written, WrittenBy
from specviz.replay.prose.wording import probability_text
from specviz.scene.core.canvas import LEFT, Rect

_KEY = (("draft", "the draft guesses (q)"), ("target", "the target alone (p)"), ("text", "the run writes"))


def written_scene(board: Board, rect: Rect, picture: Written) -> None:
    runs, top = picture.runs, 56 if board.narrow else 68
    tallest = max(max(*run.models.target, *run.models.draft, *run.written) for run in runs)
    area = rect.below(board.legend("key", rect if board.narrow else rect.inset(12), _KEY, 19) + 6)
    cards = lanes(board, area, len(runs), 250)
    bodies = [card.below(card.y + top) for card in cards]
    board.part("first", cards[0])
    board.part("others", *bodies[1:])
    board.part("last", bodies[-1])
    for number, (card, body, run) in enumerate(zip(cards, bodies, runs, strict=True)):
        board.frame(str(number), card)
        lane_title(board, str(number), card, run.title, run.caption)
        _chart(board, str(number), body.inset(12), run, tallest)


def lane_title(board: Board, key: str, card: Rect, title: str, caption: str, role: str = "muted") -> float:
    """Returns where it ends."""
    size, inner = 18 if board.narrow else 25, card.inset(12, 6)
    board.label(f"{key}/title", inner.row(0, size + 8), title, "text", size, LEFT, bold=True)
    caption, small = caption if len(caption) <= 160 else f"{caption[:158]}…”", round(size * 0.72)
    return words(
        board,
        f"{key}/caption",
        inner.row(size + 8, small * (5.3 if board.narrow else 2.7)),
        caption,
        small,
        role,
    )


def _chart(board: Board, key: str, rect: Rect, run: WrittenBy, tallest: float) -> None:
    models, size = run.models, 15 if board.narrow else 22
    base = rect.bottom - 2 * size - 28
    unit = (base - rect.y - size - 4) / tallest
    for token, slot in enumerate(columns(rect._replace(y=base, h=0), len(models.labels), size - 4)):
        values = {"draft": models.draft[token], "target": models.target[token], "text": run.written[token]}
        for foot, (role, value) in zip(columns(slot, 3, 2), values.items(), strict=True):
            name, bar = f"{key}/{token}/{role}", foot.row(-value * unit, value * unit)
            board.box(name, bar, role, source=foot)
            text = probability_text(value).removeprefix("0" * (foot.w < 28 and value > 0))
            board.label(f"{name}/text", bar.row(-size - 2, size).inset(-2), text, role, size - 2)
        board.label(f"{key}/{token}", slot.row(3, size + 6), models.labels[token], "text", size)
    board.box(f"{key}/axis", Rect(rect.x, base, rect.w, 1.5), "muted")
    verdict, role = f"✕ lossy: {run.distance:.0%} of the probability has moved", "rejected"
    if run.lossless:
        verdict, role = "✓ exactly p" if run.exact else "✓ no loss found in a sample", "accepted"
    board.label(
        f"{key}/verdict", rect.below(base + size + 12).inset(0, 2), verdict, role, size + 2, bold=True
    )
