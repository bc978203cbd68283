"""A prompt of a set."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from specviz.trace.settings import Message, Settings

MAX_PROMPTS = 10_000
"""The most prompts in one sweep. A file may hold more."""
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
    """The messages that come before it."""
    follows: bool = False
    """Whether it continues the prompt just before it in the set, after the target's own answer to that."""

    def asked_with(self, settings: Settings) -> Settings:
        """Puts this prompt in the settings. Their own system prompt wins, and their messages come first."""
        system = self.system if settings.system is None else settings.system
        messages = (*settings.messages, *self.messages)
        return replace(settings, prompt=self.text, system=system, messages=messages)

    def as_one_text(self) -> "Prompt":
        """Joins the conversation into one text, for a target that has no chat template."""
        parts = [self.system, *(message.content for message in self.messages), self.text]
        return Prompt("\n\n".join(filter(None, parts)), self.category, self.line)


def category_of(text: str) -> str:
    return " ".join(text.split()) or NO_CATEGORY


def listed(names: Collection[str]) -> str:
    """Lists names in a message. It stops early, since a column of ids must not fill the screen."""
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(f"“{name[:40]}”" for name in islice(names, _MOST_LISTED)) + more
