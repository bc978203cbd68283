"""Records in JSON or JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from specviz.prompts.records import BadLine, Fields, PromptRecord, fields_of
from specviz.prompts.shapes import has_prompt, is_message

_WRAPPERS = ("prompts", "questions", "data")
_FILLED = re.compile(r"\S")
_OPENING = re.compile(r'[\s\[]*+\{\s*+"[^"\n]*+"\s*+:|\s*+\[\s*+"[^\n]*"\s*+[,\]]')


def looks_like_json(text: str) -> bool:
    return bool(_OPENING.match(text))


def json_values(text: str) -> Iterator[PromptRecord]:
    """One value, or several in a row: a line each, or indented as jq writes them."""
    decoder, line, counted, end = json.JSONDecoder(object_pairs_hook=Fields), 1, 0, 0
    while start := _FILLED.search(text, end):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise BadLine(line, f"what starts here is not valid JSON ({_fault(error)}). Mend it.") from None
        except (RecursionError, ValueError):
            raise BadLine(line, "this record is nested too deeply, or holds a huge number.") from None
        yield PromptRecord(value, line)


def _fault(error: json.JSONDecodeError) -> str:
    where = f"line {error.lineno} column {error.colno}"
    if re.search(r",\s*[,\]}]\Z|[\]}]\s*,\Z", error.doc[max(0, error.pos - 200) : error.pos + 1]):
        return f"a spare comma at or just before {where}"
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        return f"a comment at {where}"
    if error.pos >= len(error.doc.rstrip()):
        return "it is never closed"
    return f"{error.msg.removesuffix(' at')} at {where}"


def json_records(text: str, key: str | None) -> Iterator[PromptRecord]:
    """Each is parsed only when it is asked for, so that a file of the wrong kind is given up early."""
    values = json_values(text)
    # Enough of them to tell a single value from several, and a message on each line from records.
    opening: list[PromptRecord] = []
    only_messages = not key
    for record in values:
        opening.append(record)
        only_messages = only_messages and is_message(record.value)
        if len(opening) > 1 and not only_messages:
            break
    if opening and only_messages:
        opening = [PromptRecord([record.value for record in opening], opening[0].line)]
    for record in chain(opening, values):
        items = _items(record.value, key)
        if items is None:
            yield record
        else:
            line = record.line if len(opening) > 1 else None
            yield from (PromptRecord(item, line, number) for number, item in enumerate(items, 1))


def _items(value: Any, key: str | None) -> list[Any] | None:
    """Those of a list of records, bare or in a wrapper. A list of messages is one record."""
    if isinstance(value, list):
        return None if value and is_message(value[0]) and not key else value
    fields = fields_of(value)
    lists = (fields[name] for name in _WRAPPERS if isinstance(fields.get(name), list))
    return None if has_prompt(fields, key) else next(lists, None)
