"""A prompt of a set."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from specviz.trace.settings import Message, Settings

MAX_PROMPTS = 10_000
"""The most in one sweep. A file may hold more."""
NO_CATEGORY = "uncategorised"
_MOST_LISTED = 30


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    category: str = NO_CATEGORY
    line: int | None = None
    """Where it starts in its file. Parquet and the items of a JSON list have none."""
    system: str | None = None
    messages: tuple[Message, ...] = ()
    """What was said before it."""
    follows: bool = False
    """It continues the prompt just before it in the set, with the target's own answer to that."""

    def asked_with(self, settings: Settings) -> Settings:
        """A system prompt in the settings wins over the file's, and their messages come first."""
        system = self.system if settings.system is None else settings.system
        messages = (*settings.messages, *self.messages)
        return replace(settings, prompt=self.text, system=system, messages=messages)

    def as_one_text(self) -> "Prompt":
        """For a target that takes no messages."""
        parts = [self.system, *(message.content for message in self.messages), self.text]
        return Prompt("\n\n".join(filter(None, parts)), self.category, self.line)


def category_of(text: str) -> str:
    return " ".join(text.split()) or NO_CATEGORY


def listed(names: Collection[str]) -> str:
    """For a message. A column of ids, taken for names, must not fill the screen."""
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(f"“{name[:40]}”" for name in islice(names, _MOST_LISTED)) + more
