"""The parts that narration is made of."""

from dataclasses import dataclass

from specviz.replay.prose.wording import spoken
from specviz.replay.replay import Fate, Replay, Token
from specviz.trace.events import Model


@dataclass(frozen=True)
class Phrase:
    """Words that take the colour of their role in the pictures."""

    text: str
    role: Model | Fate


Sentence = tuple[str | Phrase, ...]
TARGET = Phrase("target", "target")
DRAFT = Phrase("draft", "draft")


def token_phrase(replay: Replay, token: Token) -> Phrase:
    return Phrase(spoken(replay.label(token.id)), token.fate)


def plain_text(sentence: Sentence) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in sentence)
