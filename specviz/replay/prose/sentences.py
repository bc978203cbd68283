"""The parts that narration is made of."""

from dataclasses import dataclass

from specviz.replay.prose.wording import quoted
from specviz.replay.replay import Fate, Replay, Token
from specviz.trace.events import Model


@dataclass(frozen=True)
class Phrase:
    """Words that take the colour of their role in the pictures."""

    text: str
    role: Model | Fate


Sentence = tuple[str | Phrase, ...]
TARGET, DRAFT = Phrase("target", "target"), Phrase("draft", "draft")


def token_phrase(replay: Replay, token: Token) -> Phrase:
    return Phrase(quoted(replay.label(token.id)), token.fate)
