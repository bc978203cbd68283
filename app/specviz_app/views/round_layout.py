"""Where each part of a round goes. Many columns wrap into bands, so that tokens stay readable."""

from dataclasses import dataclass
from math import ceil

from PySide6.QtCore import QRectF

_GUTTER, _NARROWEST, _WIDEST = 96, 76, 200
_CACHE, _CACHE_GAP = 23, 4


@dataclass(frozen=True)
class Cell:
    draft: QRectF
    card: QRectF
    verdict: QRectF
    extra: QRectF | None
    """Where the correction goes; in a wrapped layout it shows in the card instead."""

    @property
    def whole(self) -> QRectF:
        return self.draft.united(self.extra or self.verdict)


@dataclass(frozen=True)
class Band:
    cells: list[Cell]
    frame: QRectF
    """The target's pass, around this band's cards."""


class RoundLayout:
    def __init__(self, width: float, height: float, columns: int, caches: int, scale: float) -> None:
        self.gutter = _GUTTER * scale
        room = width - self.gutter - 5 * scale
        bands = ceil(columns / max(1, int(room / (_NARROWEST * scale))))
        across = ceil(columns / bands)
        self.wrapped = bands > 1
        step = min(room / across, _WIDEST * scale * (2 if columns == 1 else 1))
        pad = (7 if step > 110 * scale else 2.5) * scale

        # Heights from the top of a band down, before scaling: all but the rows of the cards are fixed.
        draft, gap, heading, context, verdict, extra = (
            (22, 3, 3, 1, 19, 0) if self.wrapped else (28, 6, 20, 19, 22, 25)
        )
        row = 17 if self.wrapped else 19
        fixed = draft + gap + heading + context + 7 + gap + verdict + extra + 7
        caches_height = caches * (_CACHE + _CACHE_GAP) + 2
        spare = (height / scale - caches_height) / bands - fixed
        self.rows = max(1 if self.wrapped else 2, min(6, int(spare / row)))
        self.row_height, self.context_height = row * scale, context * scale
        self.minimum_height = (caches_height + bands * (fixed + row * (1 if self.wrapped else 2))) * scale
        slack = max(0.0, min(8.0, (spare - self.rows * row) / 3))

        self.bands: list[Band] = []
        y = 1.0
        for first in range(0, columns, across):
            frame_top = y + (draft + gap + slack) * scale
            card = QRectF(0, frame_top + heading * scale, 0, (context + self.rows * row + 3) * scale)
            verdict_top = card.bottom() + (4 + gap + slack) * scale
            cells = []
            for offset in range(min(across, columns - first)):
                x, w = self.gutter + offset * step + pad, step - 2 * pad
                below = QRectF(x, verdict_top + (verdict + 3) * scale, w, (extra - 3) * scale)
                cells.append(
                    Cell(
                        draft=QRectF(x, y, w, draft * scale),
                        card=QRectF(x - pad + 2 * scale, card.top(), step - 4 * scale, card.height()),
                        verdict=QRectF(x, verdict_top, w, verdict * scale),
                        extra=below if extra else None,
                    )
                )
            frame_height = card.bottom() + 4 * scale - frame_top
            self.bands.append(
                Band(
                    cells,
                    QRectF(self.gutter - 2 * scale, frame_top, len(cells) * step + 4 * scale, frame_height),
                )
            )
            y = verdict_top + (verdict + extra + 7 + slack) * scale

        self.cells = [cell for band in self.bands for cell in band.cells]
        self.caches = [
            QRectF(self.gutter, y + i * (_CACHE + _CACHE_GAP) * scale, room, _CACHE * scale)
            for i in range(caches)
        ]
