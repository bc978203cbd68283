"""How tokens and numbers are spelt on screen."""

import re
import unicodedata
from functools import lru_cache
from itertools import takewhile

from specviz.trace.events import RatioEvidence
from specviz.trace.header import Header
from specviz.trace.labels import split_at_bytes

_SIGNS = {" ": "·", "\n": "↵", "\t": "⇥", "\r": "␍"}
_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp", "Zs")
_DIRECTING = re.compile("[\u202a-\u202e\u2066-\u2069]")
_COMBINING = ("Mn", "Me")


def _code_point(char: str) -> str:
    return f"⟨U+{ord(char):04X}⟩"


@lru_cache(maxsize=4096)
def visible(text: str, *, spaces: bool = True) -> str:
    """The text on one line, with a sign for each character that would not show."""

    def sign(char: str) -> str:
        if char in _SIGNS:
            return _SIGNS[char] if spaces or char != " " else char
        return _code_point(char) if unicodedata.category(char) in _INVISIBLE else char

    # With no letter to sit on, a mark has no width, and some have no shape either.
    marks = list(takewhile(lambda char: unicodedata.category(char) in _COMBINING, text))
    # The spaces within a label such as ⟨E2 80⟩ are ours, not the token's.
    parts = split_at_bytes(text[len(marks) :])
    rest = (part if index % 2 else "".join(map(sign, part)) for index, part in enumerate(parts))
    return "".join([*map(_code_point, marks), *rest])


def undirected(text: str) -> str:
    """Spell out the characters that would mirror or reorder all the text that follows them."""
    return text if text.isascii() else _DIRECTING.sub(lambda match: _code_point(match[0]), text)


def isolated(text: str) -> str:
    """Keep right-to-left text from reordering the words and numbers around it."""
    right_to_left = not text.isascii() and any(
        unicodedata.bidirectional(char) in ("R", "AL") for char in text
    )
    return f"\u2068{text}\u2069" if right_to_left else text


def quoted(label: str) -> str:
    """A token in a sentence. A leading space shows as a dot, as it does in the pictures."""
    return f"“{isolated(visible(label))}”"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}{'es' if noun.endswith('s') else 's'}"


def probability_text(probability: float) -> str:
    """Only an impossible token reads 0."""
    if probability == 0:
        return "0"
    return "<.01" if probability < 0.005 else f"{probability:.2f}"


def duration_text(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.01 else f"{seconds * 1000:.1f} ms"


def ratio_texts(evidence: RatioEvidence) -> tuple[str, str, str, str]:
    """p, q, the chance to keep and the draw, with enough digits to tell each pair apart."""
    p, q = evidence.target_prob, evidence.draft_prob
    chance = min(1.0, p / q)

    def spelt(value: float, digits: int) -> str:
        return "0" if value == 0 else f"{value:#.{digits}g}" if value < 0.1 else f"{value:.{digits}f}"

    for digits in range(2, 9):
        texts = (spelt(p, digits), spelt(q, digits), spelt(chance, digits), spelt(evidence.draw, digits))
        if chance == 1 or (texts[0] != texts[1] and texts[2] != texts[3]):
            break
    return texts


def short_name(model: str) -> str:
    return model.replace("\\", "/").rstrip("/").rpartition("/")[2]


def brief_name(model: str) -> str:
    """For the tightest places."""
    return short_name(model).removesuffix("-Instruct")


def describe_run(header: Header) -> str:
    """The models and the temperature, in one line, after any warning."""
    models = [model for model in (header.target, header.draft) if model]
    names = " with ".join(brief_name(model.name) for model in models)
    if any(model.table_driven for model in models):
        names = f"table-driven, not real models: {names}"
    lossy = "" if header.rule.lossless else "LOSSY · "
    return f"{lossy}{names}{'' if header.draft else ' alone'} · temp. {header.settings.temperature:g}"
