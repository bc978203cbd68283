"""Watches a growing text for stop strings, which may spell out special tokens such as `<|im_end|>`."""

from collections.abc import Sequence


class Stops:
    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = stops
        self._shown = ""
        """The text without its special tokens."""
        self._spelt = ""
        """The text with its special tokens spelt out."""
        self._specials: list[tuple[int, int]] = []
        """Where each special token begins and ends in `_spelt`."""
        self._end: int | None = None

    def add(self, text: str, special: bool) -> str | None:
        """Take one token's text. Returns the stop string that it completes."""
        if special:
            self._specials.append((len(self._spelt), len(self._spelt) + len(text)))
        else:
            self._shown += text
        self._spelt += text
        for stop in self._stops:
            reach = len(text) + len(stop)
            if stop in self._shown[-reach:]:
                return stop
            at = self._spelt.find(stop, max(0, len(self._spelt) - reach))
            # A stop string must hold a whole special token. Matching a part of its name does not count.
            if at >= 0 and any(at <= start and end <= at + len(stop) for start, end in self._specials):
                self._end = at - sum(max(0, min(end, at) - start) for start, end in self._specials)
                return stop
        return None

    def cut(self, text: str) -> str:
        """The text up to its first stop string."""
        text = text[: self._end]
        starts = [text.find(stop) for stop in self._stops if stop in text]
        return text[: min(starts)] if starts else text
