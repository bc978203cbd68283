"""Paints one round: the draft's passes, the target's one pass, the verdicts and the caches."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QRegion

from specviz.replay.chart import Row, prefix_text, top_tokens
from specviz.replay.copies import excerpt
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import counted, probability_text, visible
from specviz.replay.rounds import Cache, Column
from specviz.trace.events import BlockEvidence
from specviz_app.views.ink import LEFT, RIGHT, Ink, inset
from specviz_app.views.round_layout import Band, Cell, RoundLayout
from specviz_app.views.theme import FATE_NAMES, MARKS


def copies(frame: Frame) -> bool:
    """Whether the draft is a lookup, whose source is shown in place of a draft's cache."""
    draft = frame.replay.header.draft
    return draft is not None and draft.kind == "lookup"


def changed_areas(before: Frame, after: Frame, layout: RoundLayout) -> list[QRectF]:
    """Most steps change a column or two, and the cards are the dearest part to paint."""

    def outline(frame: Frame) -> object:
        state = frame.round
        return state.index, state.scored, len(state.columns), bool(state.committed)

    def look(frame: Frame, index: int) -> object:
        latest = frame.round.phase == "draft" and index == frame.round.focus
        return frame.round.columns[index], index == frame.selected, latest

    if outline(before) != outline(after):
        return [QRectF(0, 0, 1e5, 1e5)]
    cells = [cell for index, cell in enumerate(layout.cells) if look(before, index) != look(after, index)]
    areas = [cell.whole.united(cell.card).adjusted(-1, -1, 1, 1) for cell in cells]
    if before.round.caches != after.round.caches or copies(after):
        areas.append(QRectF(0, layout.caches[0].top() - 4, 1e5, 1e5))
    return areas


class RoundPainter:
    def __init__(self, ink: Ink, frame: Frame, layout: RoundLayout) -> None:
        self._ink, self._theme, self._px = ink, ink.theme, ink.theme.px
        self._frame, self._state, self._layout = frame, frame.round, layout
        self._guessing = len(frame.round.columns) > 1

    def paint(self, region: QRegion) -> None:
        for number, band in enumerate(self._layout.bands):
            self._band(band, first=number == 0)
        for index, (cell, column) in enumerate(zip(self._layout.cells, self._state.columns, strict=True)):
            self._guess(cell.draft, column, index)
            if region.intersects(cell.card.toRect()):
                self._card(cell.card, column, selected=index == self._frame.selected)
            self._verdict(cell, column)
        # The draft's cache goes above the target's, as its passes do.
        if copies(self._frame):
            self._source(self._layout.caches[0])
        for rect, cache in zip(reversed(self._layout.caches), self._state.caches, strict=False):
            if region.intersects(rect.adjusted(-rect.left(), -3, 0, 3).toRect()):
                self._cache(rect, cache)

    def _label(self, token: int) -> str:
        return visible(self._frame.replay.label(token))

    def _row_name(self, beside: QRectF, name: str, role: str, note: str = "") -> None:
        rect = QRectF(0, beside.top(), self._layout.gutter - self._px(4), beside.height())
        shift = self._px(7) if note else 0
        self._ink.text(rect.translated(0, -shift), name, role, 13, LEFT, bold=True, smallest=11)
        self._ink.text(rect.translated(0, shift), note, "muted", 11, LEFT)

    def _band(self, band: Band, *, first: bool) -> None:
        ink, theme, scored = self._ink, self._theme, self._state.scored
        wrapped, count = self._layout.wrapped, len(self._state.columns)
        self._row_name(band.cells[0].draft, "Draft", "draft")
        note = ("one pass" if first else "the same pass") if wrapped else ""
        self._row_name(band.frame, "Target", "target", note)
        self._row_name(band.cells[0].verdict, "Verdict", "text")
        fill = theme.tint("target", 0.08) if scored else None
        ink.box(band.frame, fill, theme.colour("target" if scored else "line"), dashed=not scored, radius=7)
        if not wrapped:
            what = f"all {count} prefixes at once" if self._guessing else "the next token"
            heading = QRectF(band.frame.left(), band.frame.top(), band.frame.width(), self._px(20))
            text = f"one pass {'scores' if scored else 'will score'} {what}"
            ink.text(inset(heading, self._px(8)), text, "target" if scored else "muted", 12, LEFT, bold=True)

    def _guess(self, rect: QRectF, column: Column, index: int) -> None:
        ink, theme = self._ink, self._theme
        if index == len(self._state.columns) - 1:
            if not self._guessing:
                ink.text(rect, "no guess", "muted", 12)
            return
        roomy = rect.width() > self._px(100)
        if index and roomy:
            between = QRectF(rect.left() - self._px(14), rect.top(), self._px(14), rect.height())
            ink.text(between, "or" if column.branches else "→", "draft", 12, smallest=10)
        if column.guess is None:
            ink.box(rect, None, theme.colour("line"), dashed=True)
            by_model = "draft" in self._frame.replay.caches
            ink.text(rect, f"{'pass' if by_model else 'guess'} {index + 1}", "muted", 12)
            return
        latest = self._state.phase == "draft" and index == self._state.focus
        ink.box(rect, theme.tint("draft"), theme.colour("draft"), width=3 if latest else 1)
        label, size = self._label(column.guess.id), 13 if self._layout.wrapped else 15
        if roomy:
            ink.text(inset(rect, self._px(5)), str(index + 1), "draft", 11, LEFT)
            rect = rect.adjusted(self._px(12), 0, 0, 0)
        ink.text(inset(rect, 2), label, "text", size, mono=True, smallest=10)

    def _card(self, rect: QRectF, column: Column, *, selected: bool) -> None:
        ink, theme, layout = self._ink, self._theme, self._layout
        selected = selected and self._state.index is not None
        outline = theme.colour("text" if selected else "line")
        ink.box(rect, theme.colour("panel"), outline, width=2 if selected else 1)
        inner = inset(rect, self._px(3 if rect.width() < self._px(110) else 5))
        if not layout.wrapped and column.context:
            heading = QRectF(inner.left(), rect.top() + 1, inner.width(), layout.context_height)
            for start in range(len(column.context)):
                prefix = prefix_text(self._frame.replay, column.context[start:])
                if ink.width(prefix, 12) < inner.width():
                    break
            ink.text(heading, prefix, "muted", 12, LEFT, keep_end=True)
        for number, row in enumerate(top_tokens(self._frame.replay, column, layout.rows)):
            top = rect.top() + layout.context_height + number * layout.row_height
            self._score(
                QRectF(inner.left(), top + 1, inner.width(), layout.row_height - 2), row, column.reached
            )

    def _score(self, rect: QRectF, row: Row, reached: bool) -> None:
        ink, probability = self._ink, row.target or 0
        number_width = ink.width("0.00", 12) + self._px(4)
        numbered = rect.width() > self._px(100)
        bar = QRectF(
            rect.left(), rect.top(), (rect.width() - numbered * number_width) * probability, rect.height()
        )
        ink.fill(bar, self._theme.tint("target", 0.3 if reached else 0.13))
        role, label = "text" if reached else "muted", row.label
        if row.fate in ("correction", "bonus", "plain"):
            role = row.fate
            label = MARKS[row.fate] + label if self._layout.wrapped else label
        if numbered:
            ink.text(rect, probability_text(probability), "muted", 12, RIGHT)
            rect = rect.adjusted(0, 0, -number_width, 0)
        size = 13 if rect.width() > self._px(75) else 12
        ink.text(rect, label, role, size, LEFT, mono=True, bold=row.fate is not None, smallest=10)

    def _verdict(self, cell: Cell, column: Column) -> None:
        fate = column.guess.fate if column.guess else None
        if fate and fate != "pending":
            # Block verification does look at the guesses after a rejection.
            jointly = fate == "unjudged" and any(
                isinstance(c.evidence, BlockEvidence) for c in self._state.columns
            )
            self._pill(cell.verdict, fate, "dropped" if jointly else FATE_NAMES[fate])
        elif column.extra:
            self._pill(cell.verdict, column.extra.fate, "bonus" if self._guessing else "target alone")
        elif not column.reached:
            self._pill(cell.verdict, "unjudged", "no bonus")
        else:
            self._ink.box(cell.verdict, None, self._theme.colour("line"), dashed=True, radius=10)
        if column.extra and cell.extra:
            role = column.extra.fate
            self._row_name(
                cell.extra, {"correction": "Correction", "bonus": "Bonus"}.get(role, "Token"), role
            )
            self._ink.box(cell.extra, self._theme.tint(role), self._theme.colour(role), width=2)
            text = f"{MARKS[role]} {self._label(column.extra.id)}"
            self._ink.text(inset(cell.extra, 2), text, "text", 14, mono=True, smallest=10)

    def _pill(self, rect: QRectF, fate: str, name: str) -> None:
        ink, faint = self._ink, fate == "unjudged"
        fill, outline = (None, "line") if faint else (self._theme.tint(fate, 0.14), fate)
        ink.box(rect, fill, self._theme.colour(outline), dashed=faint, radius=10)
        short = {"accepted": "kept", "never judged": "unjudged"}.get(name, name)
        texts = [f"{MARKS[fate]} {name}", short if faint else f"{MARKS[fate]} {short}", MARKS[fate]]
        text = next((t for t in texts if ink.width(t, 11, bold=not faint) < rect.width() - 2), texts[-1])
        ink.text(inset(rect, 1), text, fate, 13, bold=not faint, smallest=11)

    def _source(self, rect: QRectF) -> None:
        ink, theme, x = self._ink, self._theme, rect.left()
        self._row_name(rect, "Copied from", "draft")
        tokens = [(visible(label), part) for label, part in excerpt(self._frame.replay, self._state)]
        if not tokens and self._state.index is not None:
            ink.text(rect, "nothing was copied in this round", "muted", 12, LEFT)
        widths = [ink.width(label, 13, mono=True) + self._px(6) for label, _ in tokens]
        squeeze = min(1, rect.width() / (sum(widths) or 1))
        for (label, part), width in zip(tokens, widths, strict=True):
            box = QRectF(x, rect.top(), width * squeeze - 1, rect.height())
            if part == "copied":
                ink.box(box, theme.tint("draft", 0.3), theme.colour("draft"), radius=3)
            elif part == "matched":
                ink.line(box.left(), box.bottom() - 1, box.right() + 1, box.bottom() - 1, "text", 2)
            ink.text(box, label, "muted" if part == "around" else "text", 13, mono=True, smallest=9)
            x += width * squeeze

    def _cache(self, rect: QRectF, cache: Cache) -> None:
        ink, theme, px = self._ink, self._theme, self._px
        self._row_name(rect, f"{cache.model.capitalize()} cache", cache.model)
        dropped = cache.dropped
        if dropped:
            ink.text(
                rect, f"{cache.before_rewind} → {cache.length} (−{dropped})", "rejected", 13, RIGHT, bold=True
            )
        else:
            ink.text(rect, counted(cache.length, "position"), cache.model, 13, RIGHT, bold=True)

        longest = max(c.earlier for c in self._state.caches)
        room, slots = rect.width() - px(102 + 16 * len(str(longest))), len(self._state.columns) - 1
        step = min(px(104), (room - px(84)) / max(1, slots))
        earlier = QRectF(rect.left(), rect.top(), room - step * slots - 2, rect.height())
        if cache.earlier:
            # Not to scale, but a cache that lags behind the other is visibly shorter.
            earlier.setWidth(earlier.width() - px(5) * min(2, longest - cache.earlier) * (not cache.guesses))
            ink.fill(earlier, theme.tint(cache.model, 0.25))
            wordy = earlier.width() > px(160)
            text = counted(cache.earlier, "earlier position") if wordy else f"{cache.earlier} earlier"
            ink.text(inset(earlier, px(5)), text, "text", 12, LEFT, smallest=10)
        else:
            ink.box(earlier, None, theme.colour("line"), dashed=True, radius=3)
            ink.text(inset(earlier, px(5)), "empty", "muted", 12, LEFT)

        for index, token in enumerate(cache.guesses):
            box = QRectF(earlier.right() + 3 + index * step, rect.top(), step - 3, rect.height())
            cut = cache.earlier + index >= cache.length
            if cut:
                ink.box(box, None, theme.colour("rejected"), dashed=True, radius=3)
            else:
                ink.fill(box, theme.tint(cache.model, 0.25))
            # Cells too narrow for a token carry the number of the pass that drafted it.
            text = self._label(token) if step > px(58) else str(index + 1)
            ink.text(
                inset(box, 1), text, "rejected" if cut else "text", 12, mono=True, struck=cut, smallest=10
            )
        if dropped:
            x = earlier.right() + 1.5 + (cache.length - cache.earlier) * step
            ink.line(x, rect.top() - 2, x, rect.bottom() + 2, "rejected", 3)
