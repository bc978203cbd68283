"""Prompts in JSON or JSON Lines: under `prompt`, in chat `messages`, or in Spec-Bench's `turns`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from specviz.analysis.prompts.prompt import BadLine, Prompt, category_of, field_name

_SOURCES = ("prompt", "messages", "turns")
_SPACE = re.compile(r"\s*")
_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*"[^\n]*"\s*[,\]]')


class _Fields(dict[str, Any]):
    """An object whose keys have lost their letter case. It remembers those that came twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        self.repeated: set[str] = set()
        for key, value in pairs:
            if self.setdefault(field_name(key), value) is not value:
                self.repeated.add(field_name(key))


def looks_like_json(text: str) -> bool:
    return bool(_OPENING.match(text))


def json_prompts(text: str, notes: set[str]) -> Iterator[Prompt]:
    for line, value in _Scanner(text).records():
        wraps = isinstance(value, _Fields) and not value.keys() & _SOURCES
        if wraps and isinstance(value.get("prompts"), list):
            for number, item in enumerate(value["prompts"], 1):
                yield _prompt(item, line, f"item {number} of “prompts”", notes)
        else:
            yield _prompt(value, line, "this record", notes)


class _Scanner:
    """Walks values that follow one another, or the items of an array, to know the line of each."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._line = text, 0, 1
        self._decoder = json.JSONDecoder(object_pairs_hook=_Fields)

    def records(self) -> Iterator[tuple[int, Any]]:
        while self._next():
            if not self._take("["):
                yield self._value()
                self._take(",")
                continue
            opened = self._line
            while not self._take("]"):
                if not self._next():
                    raise BadLine(opened, "the list that opens here is never closed. Add a “]”.")
                yield self._value()
                if not self._take(",") and self._next() not in ("]", ""):
                    raise BadLine(self._line, "a comma is missing before this record. Add it.")

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _next(self) -> str:
        if space := _SPACE.match(self._text, self._at):
            self._move(space.end())
        return self._text[self._at : self._at + 1]

    def _take(self, mark: str) -> bool:
        found = self._next() == mark
        self._at += found
        return found

    def _value(self) -> tuple[int, Any]:
        line = self._line
        try:
            value, end = self._decoder.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            problem = f"{error.msg.removesuffix(' at')} at {where}"
            raise BadLine(line, f"this record is not valid JSON ({problem}). Mend or remove it.") from None
        except (RecursionError, ValueError):
            raise BadLine(line, "this record is nested too deeply, or holds a huge number.") from None
        self._move(end)
        return line, value


def _prompt(record: Any, line: int, name: str, notes: set[str]) -> Prompt:
    fields = record if isinstance(record, _Fields) else _Fields([("prompt", record)])
    if twice := sorted(fields.repeated & {*_SOURCES, "category"}):
        raise BadLine(line, f"{name} has “{twice[0]}” twice. Keep one.")
    found = {key: _first_turn(fields[key], notes) for key in _SOURCES if fields.get(key) is not None}
    if not found:
        raise BadLine(line, f"{name} has no “prompt”, “messages” or “turns”. Put its text under “prompt”.")
    for key, text in found.items():
        if text is None or not text.strip():
            raise BadLine(line, f"{name} has no text from the user in “{key}”. Fill it in, or remove it.")
    if len(set(found.values())) > 1:
        raise BadLine(line, f"{name} has different prompts in “{'” and “'.join(found)}”. Keep one.")
    category = fields.get("category")
    if isinstance(category, dict | list):
        raise BadLine(line, f"{name} has a “category” that is not a name. Give it one name.")
    prompt = Prompt(str(found.popitem()[1]), category_of("" if category is None else str(category)), line)
    if re.search("[\ud800-\udfff]", prompt.text + prompt.category):
        raise BadLine(line, f"{name} holds half of a \\u surrogate pair. Mend or remove it.")
    return prompt


def _first_turn(value: Any, notes: set[str]) -> str | None:
    if not isinstance(value, list):
        return value if isinstance(value, str) else None
    for index, turn in enumerate(value):
        if isinstance(turn, dict) and field_name(str(turn.get("role"))) != "user":
            notes.add("Messages before the user's first, such as a system prompt, are left out.")
            continue
        if index + 1 < len(value):
            notes.add("Only the first turn of each conversation is used.")
        return _content(turn.get("content") if isinstance(turn, dict) else turn)
    return None


def _content(content: Any) -> str | None:
    """A string, or a list of parts that are all text."""
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "\n".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else None
