"""The text as it grows, and the reasons for it to end."""

from collections.abc import Collection, Sequence

from specviz.decoding.interfaces import Vocabulary
from specviz.errors import SpecvizError
from specviz.trace.events import StopReason
from specviz.trace.settings import Settings

_UNFINISHED = "\ufffd"


def check_fits(prompt_length: int, context: int | None) -> None:
    if context is not None and prompt_length >= context:
        raise SpecvizError(
            f"The prompt is too long: it has {prompt_length:,} tokens, and the target's context holds "
            f"{context:,}, new tokens included. Shorten it, or choose a target with a longer context."
        )


class Text:
    def __init__(
        self,
        prompt_ids: Sequence[int],
        settings: Settings,
        vocabulary: Vocabulary,
        end_tokens: Collection[int],
        context: int | None,
    ) -> None:
        check_fits(len(prompt_ids), context)
        self.tokens = list(prompt_ids)
        self.ending: tuple[StopReason, str] | None = None
        self._settings = settings
        self._vocabulary = vocabulary
        self._end_tokens = end_tokens
        self._context = context
        self._start = len(prompt_ids)
        self._written = ""
        self._window = self._settled = self._start
        self._shown_of_window = 0

    @property
    def room(self) -> int:
        """Tokens still allowed."""
        allowed = self._start + self._settings.max_new_tokens
        return min(allowed, self._context or allowed) - len(self.tokens)

    def commit(self, tokens: Sequence[int]) -> list[str]:
        """Add tokens until one ends the text. Returns the piece of text that each added token brought."""
        pieces = []
        for token in tokens:
            self.tokens.append(token)
            pieces.append("" if token in self._end_tokens else self._new_piece())
            self._written += pieces[-1]
            self.ending = self._ending(token, pieces[-1])
            if self.ending:
                break
        return pieces

    def final(self) -> str:
        """One whole decode of the new tokens, up to the first stop string."""
        text = self._vocabulary.decode([t for t in self.tokens[self._start :] if t not in self._end_tokens])
        return text[: min((text.find(s) for s in self._settings.stop if s in text), default=None)]

    def _new_piece(self) -> str:
        # A token's text depends on its neighbours (leading spaces, split characters), so decode a short
        # window that starts at an earlier whole character, and hold back what is still unfinished.
        decoded = self._vocabulary.decode(self.tokens[self._window :])
        finished = decoded.rstrip(_UNFINISHED)
        piece = finished[self._shown_of_window :]
        self._shown_of_window += len(piece)
        if piece and finished == decoded:
            self._window, self._settled = self._settled, len(self.tokens)
            self._shown_of_window = len(self._vocabulary.decode(self.tokens[self._window :]))
        return piece

    def _ending(self, token: int, piece: str) -> tuple[StopReason, str] | None:
        if token in self._end_tokens:
            return "eos", "The target ended the text with its end token."
        for stop in self._settings.stop:
            if stop in self._written[-(len(piece) + len(stop)) :]:
                return "stop", f"The text reached the stop string {stop!r}."
        if len(self.tokens) - self._start == self._settings.max_new_tokens:
            return "length", f"The run reached its limit on new tokens, {self._settings.max_new_tokens}."
        if self.room == 0:
            return "context", f"The target's context of {self._context} positions is full."
        return None
