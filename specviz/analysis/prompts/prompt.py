"""A prompt of a set, and how a fault in its file is worded."""

from dataclasses import dataclass

from msgspec.structs import replace

from specviz.trace.settings import Settings

MAX_PROMPTS = 10_000
NO_CATEGORY = "uncategorised"


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    category: str = NO_CATEGORY
    line: int | None = None
    """Where it starts in its file."""

    def asked_with(self, settings: Settings) -> Settings:
        return replace(settings, prompt=self.text)


class BadLine(Exception):
    """A reader's complaint, which its caller completes with the file's name."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def category_of(text: str) -> str:
    return " ".join(text.split()) or NO_CATEGORY


def field_name(text: str) -> str:
    """A key or a column's heading, without the differences that mean nothing."""
    return text.strip().removesuffix(":").strip().casefold()
