"""Fills a lesson's text in. A placeholder is a key of a flat table, and nothing is ever evaluated."""

import re
from collections.abc import Mapping

from specviz.errors import SpecvizError
from specviz.lessons.format import unknown
from specviz.scene.core.text import Span, Wording, plain

Facts = Mapping[str, str]

_MARKUP = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|\*\*|[{}])")
_ESCAPED_BRACES = ("{{", "}}")
_ROLES = ("target", "draft", "accepted", "rejected", "correction", "bonus", "residual")
_ROLE_WORDS = re.compile(rf"\b({'|'.join(_ROLES)})\b", re.IGNORECASE)


def fill(template: str, facts: Facts, longest: int) -> Wording:
    """Facts and **starred** words are bold, and a role's name takes its colour in the pictures."""
    spans: list[Span] = []
    bold = False
    # Splitting on a group gives plain text and markup by turns.
    for index, piece in enumerate(_MARKUP.split(" ".join(template.split()))):
        if index % 2 == 0:
            spans += _coloured(piece, bold)
        elif piece == "**":
            bold = not bold
        elif piece in _ESCAPED_BRACES:
            spans.append(Span(piece[0], bold))
        elif piece in ("{", "}"):
            raise SpecvizError(
                f"a “{piece}” has no partner. Close the placeholder, or write “{piece}{piece}”."
            )
        else:
            spans.append(Span(_fact(piece[1:-1].strip(), facts), bold=True))
    wording = tuple(span for span in spans if span.text)
    if len(text := plain(wording)) > longest:
        raise SpecvizError(
            f"“{text[:30]}…” comes to {len(text)} characters, and {longest} fit on screen. Shorten it."
        )
    return wording


def has_placeholder(template: str) -> bool:
    return any(piece[0] == "{" and piece[-1] == "}" for piece in _MARKUP.findall(template))


def _coloured(text: str, bold: bool) -> list[Span]:
    return [
        Span(piece, bold=True, role=piece.lower()) if piece.lower() in _ROLES else Span(piece, bold)
        for piece in _ROLE_WORDS.split(text)
    ]


def _fact(name: str, facts: Facts) -> str:
    if name not in facts:
        similar = (key for key in facts if ("." in key) == ("." in name))
        raise unknown("placeholder", name, similar)
    return facts[name]
