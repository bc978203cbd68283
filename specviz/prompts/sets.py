"""A set of prompts, from a file in any of the formats."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from specviz.errors import SpecvizError
from specviz.prompts.from_json import json_records, looks_like_json
from specviz.prompts.from_parquet import is_parquet, parquet_records
from specviz.prompts.from_table import FENCE, find_header, table_records
from specviz.prompts.prompt import Prompt
from specviz.prompts.records import BadLine, PromptRecord
from specviz.prompts.shapes import conversation_in, prompts_of
from specviz.prompts.text import decoded, lines_of, read_bytes
from specviz_resources import SWEEP_PROMPTS

MAX_FILE_BYTES = 2**30
MAX_IN_FILE = 1_000_000
# A published dataset has a few empty or broken records, which its user cannot be asked to mend.
_RECORDS_IN_A_DATASET = 100
_MOST_FAULTY_SHARE = 0.05
_FILLED_LINE = re.compile(r"\S.*")


@dataclass(frozen=True)
class PromptSet:
    prompts: tuple[Prompt, ...]
    notes: tuple[str, ...] = ()
    """What was guessed or left out in reading it."""


def bundled_prompts() -> PromptSet:
    return read_prompts(SWEEP_PROMPTS)


def read_prompts(path: Path, *, key: str | None = None, all_turns: bool = False) -> PromptSet:
    """Reads the prompts in the file's order. `key` names the field or column that holds the prompt."""
    notes: set[str] = set()
    try:
        prompts = _prompts(_records(path, key, notes), path, key, all_turns, notes)
    except BadLine as error:
        raise SpecvizError(f"“{path.name}”, {error}") from None
    except MemoryError:
        raise SpecvizError(f"“{path.name}” does not fit in memory. Choose a shorter file.") from None
    if not prompts:
        raise SpecvizError(f"“{path.name}” holds no prompts. Write one on each line.")
    return PromptSet(tuple(prompts), tuple(sorted(notes)))


def _prompts(
    records: Iterable[PromptRecord], path: Path, key: str | None, all_turns: bool, notes: set[str]
) -> list[Prompt]:
    prompts: list[Prompt] = []
    first_spellings: dict[str, str] = {}
    count = 0
    faults = 0
    first_fault = ""
    for record in records:
        count += 1
        if max(count, len(prompts)) > MAX_IN_FILE:
            raise _too_many(path)
        try:
            found = conversation_in(record.value, key, notes)
        except ValueError as error:
            faults += 1
            if not first_fault:
                first_fault = f"{record.place}: this record {error}."
            # No file that is short enough could make up for so many.
            if faults > MAX_IN_FILE * _MOST_FAULTY_SHARE:
                break
            continue
        category = first_spellings.setdefault(found.category.casefold(), found.category)
        found = replace(found, category=category)
        prompts += prompts_of(found, record.line, all_turns, notes)
    if faults and (count < _RECORDS_IN_A_DATASET or faults > count * _MOST_FAULTY_SHARE):
        raise SpecvizError(f"“{path.name}”, {first_fault}")
    if faults:
        left_out = f"{faults:,} of the {count:,} records in “{path.name}”"
        notes.add(f"Left out: {left_out}. The first is at {first_fault}")
    return prompts


def _too_many(path: Path) -> SpecvizError:
    return SpecvizError(f"“{path.name}” holds over {MAX_IN_FILE:,} prompts. Choose a shorter file.")


def _records(path: Path, key: str | None, notes: set[str]) -> Iterable[PromptRecord]:
    """Works out the file's format from its name and its content, and returns its records."""
    data = read_bytes(path, MAX_FILE_BYTES)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if is_parquet(data, suffix):
        return parquet_records(data, path, key, MAX_IN_FILE, MAX_FILE_BYTES)
    content = decoded(data, path)
    if content.note:
        notes.add(content.note)
    text = _without_copying_marks(content.text)
    named_as_table = suffix in (".csv", ".tsv", ".tab")
    if suffix in (".json", ".jsonl", ".ndjson") or (not named_as_table and looks_like_json(text)):
        return json_records(text, key)
    header = find_header(text, key)
    must_be_table = named_as_table or bool(key)
    # A spreadsheet saves tab-separated text as .txt.
    if header and (must_be_table or header.unmistakable):
        return table_records(text, header, MAX_IN_FILE)
    lines = _lines(text)
    if must_be_table and (first := next(lines, None)):
        raise BadLine(
            first.line or 1,
            f"no column is named “{key or 'prompt'}”. Name the prompts' column with --prompt-key; "
            "or, for one prompt a line, save the file as .txt and give no key.",
        )
    # One more line than the limit is allowed here, since the first may be a heading.
    lines_over_limit = islice(_FILLED_LINE.finditer(text), MAX_IN_FILE + 1, None)
    if next(lines_over_limit, None):
        raise _too_many(path)
    if header and header.line == 1 and len(header.names) == 1:
        notes.add(f"The first line, “{header.names[0]}”, is taken for a heading.")
        next(lines)
    return lines


def _without_copying_marks(text: str) -> str:
    """Removes the byte order marks of joined files, DOS's end mark, and a chat's code fence."""
    if "\ufeff" in text:
        text = re.sub("(?m)^\ufeff+", "", text)
    text = text.rstrip("\x1a")
    fenced = re.fullmatch(r"(?s)(\s*)```\w* *(\n.*\n) *```\s*", text)
    return fenced[1] + fenced[2] if fenced else text


def _lines(text: str) -> Iterator[PromptRecord]:
    for number, line in enumerate(map(str.strip, lines_of(text)), 1):
        if FENCE.fullmatch(line):
            raise BadLine(
                number,
                "this is a code fence, but each line of a text file is a prompt. Remove it; "
                "or, for prompts of several lines, use JSON or CSV.",
            )
        if line:
            yield PromptRecord(line, number)
