"""Fills a lesson's text in. A placeholder is a key of a flat table, and nothing is ever evaluated."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from specviz.errors import SpecvizError
from specviz.lessons.format import unknown

Facts = Mapping[str, str]

_PIECES = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|\*\*|[{}])")
_ROLES = ("target", "draft", "accepted", "rejected", "correction", "bonus", "residual")
_ROLE_WORDS = re.compile(rf"\b({'|'.join(_ROLES)})\b", re.IGNORECASE)


@dataclass(frozen=True)
class Span:
    text: str
    bold: bool = False
    role: str = "text"
    filled: bool = False
    """Whether it came from a placeholder."""


Wording = tuple[Span, ...]


def plain(wording: Wording) -> str:
    return "".join(span.text for span in wording)


def fill(template: str, facts: Facts, longest: int) -> Wording:
    """Facts and **starred** words are bold, and a role's name takes its colour in the pictures."""
    spans: list[Span] = []
    bold = False
    for index, piece in enumerate(_PIECES.split(" ".join(template.split()))):
        if index % 2 == 0:
            for turn, words in enumerate(_ROLE_WORDS.split(piece)):
                role = words.lower() if turn % 2 and words.lower() in _ROLES else "text"
                spans.append(Span(words, bold or role != "text", role))
        elif piece == "**":
            bold = not bold
        elif piece in ("{{", "}}"):
            spans.append(Span(piece[0], bold))
        elif len(piece) == 1:
            raise SpecvizError(f"a “{piece}” has no partner. Close the placeholder, or write “{piece * 2}”.")
        elif (name := piece[1:-1].strip()) in facts:
            spans.append(Span(facts[name], bold=True, filled=True))
        else:
            raise unknown("placeholder", name, (key for key in facts if ("." in key) == ("." in name)))
    wording = tuple(span for span in spans if span.text)
    if len(text := plain(wording)) > longest:
        raise SpecvizError(
            f"“{text[:30]}…” comes to {len(text)} characters, and {longest} fit on screen. Shorten it."
        )
    return wording
